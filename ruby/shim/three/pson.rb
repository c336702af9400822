# frozen_string_literal: true

require 'json'

# Puppet 3's dialect of JSON. It reads as JSON does, and differs in the layout of what it writes.
module PSON
  extend Kukla::Partial
  PSONError = JSON::JSONError
  ParserError = JSON::ParserError
  PRETTY = { indent: '  ', space: ' ', object_nl: "\n", array_nl: "\n" }.freeze

  class << self
    def parse(text, _options = nil)
      value = JSON.parse(text)
      value.is_a?(Enumerable) ? value : raise(ParserError, 'a PSON document must be an array or a hash')
    end

    def load(source)
      parse(source.respond_to?(:read) ? source.read : source)
    end

    def generate(value, layout = nil)
      write(value, Hash.new('').merge(layout || {}), 0)
    end
    alias dump generate

    def pretty_generate(value, layout = nil)
      generate(value, PRETTY.merge(layout || {}))
    end

    private

    def write(value, layout, depth)
      case value
      when Hash then enclose('{}', value.map { |pair| entry(*pair, layout, depth + 1) }, :object_nl, layout, depth)
      when Array, Set then enclose('[]', value.map { |item| write(item, layout, depth + 1) }, :array_nl, layout, depth)
      when Puppet::Resource then raise Kukla::Unsupported, 'Writing a reference as PSON'
      when Integer, Float, true, false, nil then value.to_json
      else value.to_s.to_json
      end
    end

    def entry(key, item, layout, depth)
      "#{key.to_s.to_json}#{layout[:space_before]}:#{layout[:space]}#{write(item, layout, depth)}"
    end

    def enclose(brackets, items, line_end, layout, depth)
      newline = layout[line_end]
      indent = newline.empty? ? '' : layout[:indent]
      inside = items.map { |item| (indent * (depth + 1)) + item }.join(",#{newline}")
      [brackets[0], newline, inside, newline, indent * depth, brackets[1]].join
    end
  end
end
