# frozen_string_literal: true

module Kukla
  # Describes a custom type in the form of the compiler's `Schema`. The interpreter runs this file too.
  module TypeDescription
    def kukla_description
      schema = { 'name' => name.to_s, 'properties' => validproperties.map(&:to_s), 'isomorphic' => true & isomorphic?,
                 'parameters' => parameters.map(&:to_s), 'key_attributes' => key_attributes.map(&:to_s).sort }
      { 'schema' => schema.merge('title' => kukla_title_rule), 'takes_providers' => !@resource_api }
    end

    def kukla_parse_title(title)
      title_patterns.each do |pattern, fields|
        match = pattern.match(title) or next
        return fields.zip(match.captures).to_h { |(key, munge), text| [key.to_s, munge ? munge.call(text) : text] }
      end
      nil
    end

    # How the interpreter calls one of those.
    def self.ask(name, path, question, *arguments)
      require path
      Puppet::Type.kukla_types.fetch(name.to_sym).public_send(question, *arguments)
    end

    private

    def kukla_title_rule
      patterns = title_patterns
      return 'whole' if patterns.nil? || (key_attributes.one? && patterns == [[/(.*)/m, [key_attributes]]])

      kukla_pattern_rule(patterns)
    rescue Puppet::DevError
      'missing'
    end

    def kukla_pattern_rule(patterns)
      return 'ruby' if patterns.any? { |_, fields| fields.any? { |_, convert| convert } }

      rules = patterns.map do |pattern, fields|
        { 'source' => pattern.to_s, 'attributes' => fields.map { |key, _| key.to_s } }
      end
      { 'patterns' => rules }
    end

    Puppet::Type.extend(self)
  end
end
