# frozen_string_literal: true

module Kukla
  # Loads custom types, and describes them in the form of the compiler's `Schema`.
  module TypeReader
    # Stands for any part of Puppet's library that a type names while it loads, but uses only on an agent.
    module Placeholder
      def method_missing(name, *)
        is_loading = Session[:types][:loading] || (Loading.any? && self <= Puppet::Provider)
        raise Unsupported, "#{self}.#{name}" unless is_loading

        self
      end

      def respond_to_missing?(*)
        false
      end
    end

    def kukla_types
      @types
    end

    def kukla_load(name, path)
      kukla_loading { require path }
      Puppet::Type.kukla_types.fetch(name.to_sym) { raise ArgumentError, "#{path} does not define the type `#{name}`" }
    end

    # A provider that only an agent can load is passed over, as what it would have added is then an error anyway.
    def kukla_attributes_with_providers(name, paths)
      paths.each do |path|
        kukla_loading(:providers) { require path }
      rescue StandardError, ScriptError => e
        Puppet.debug("#{path} was not loaded whole: #{e.message}")
      end
      type(name).allattrs.map(&:to_s)
    end

    def kukla_provider(&block)
      provider = Class.new(Puppet::Provider)
      type = provider.instance_variable_set(:@resource_type, self)
      provider.define_singleton_method(:resource_type) { type }
      provider.class_eval(&block) if block && Session[:types][:loading] == :providers
      provider
    end

    # What Puppet keeps inside its classes is there to inherit from, and what it keeps in modules, to include.
    def kukla_placeholder(owner)
      (owner.is_a?(Class) ? Class : Module).new.extend(Placeholder)
    end

    # One of Puppet's own types, for a custom type that borrows its attributes.
    def kukla_builtin(name)
      schema = Channel.ask('builtin_type', name.to_s) or return
      newtype(name) do
        schema['properties'].each { |property| newproperty(property) }
        schema['parameters'].each { |parameter| newparam(parameter, namevar: schema['keys'].include?(parameter)) }
      end
    end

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

    private

    def kukla_loading(what = :type)
      outer = Session[:types][:loading]
      Session[:types][:loading] = what
      yield
    ensure
      Session[:types][:loading] = outer
    end

    def kukla_parameters
      @kukla_parameters ||= {}
    end

    def kukla_properties
      @kukla_properties ||= {}
    end

    def kukla_attribute(name, parent, block)
      attribute = Class.new(parent.is_a?(Class) && parent <= Puppet::Parameter ? parent : Puppet::Parameter)
      attribute.name = name.to_sym
      attribute.class_eval(&block) if block
      attribute
    end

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

module Puppet
  # Only something for helper code to inherit from or to reopen.
  class Provider
    extend Kukla::TypeReader::Placeholder
  end

  # The Resource API.
  module ResourceApi
    def self.register_type(definition)
      Type.newtype(definition[:name]) do
        @resource_api = true
        definition[:attributes].each { |name, options| ResourceApi.kukla_attribute(self, name, options) }
        patterns = ResourceApi.kukla_title_patterns(definition[:title_patterns], key_attributes.first)
        define_singleton_method(:title_patterns) { patterns }
      end
    end

    def self.kukla_attribute(type, name, options)
      behaviour = options[:behaviour] || options[:behavior]
      return type.newproperty(name) unless %i[namevar parameter].include?(behaviour)

      type.newparam(name, namevar: behaviour == :namevar)
    end

    def self.kukla_title_patterns(given, key)
      return [[/(.*)/m, [[key]]]] unless given

      given.map { |entry| [entry[:pattern], entry[:pattern].names.map { |name| [name.to_sym] }] }
    end
  end
end
