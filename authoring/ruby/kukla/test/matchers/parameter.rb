# frozen_string_literal: true

module Kukla
  module Test
    # One thing that `with` or `without` says of a parameter. Values are compared as text, and nil means unset.
    class Parameter
      attr_reader :expected, :actual

      def initialize(name, expected, is_wanted)
        @name = name.to_sym
        @expected = expected
        @is_wanted = is_wanted
      end

      def holds?(values)
        @actual = values[@name]
        expected.nil? ? actual.nil? : fits?(expected, @actual = comparable(actual))
      end

      def diffable?
        @is_wanted && expected.is_a?(String) && actual.is_a?(String) && actual.include?("\n")
      end

      def fault
        return "with #{@name} undefined but it is set to #{actual.inspect}" if expected.nil?
        return "with #{@name} set to the supplied string" if diffable?

        "with #{@name} #{'not ' unless @is_wanted}set to #{expected.inspect} but it is set to #{actual.inspect}"
      end

      # For an example's description, which tools match against that of rspec-puppet.
      def to_s
        return "#{@name} #{'un' unless @is_wanted}defined" if expected.nil?
        return "content #{'not ' unless @is_wanted} supplied string" if @name == :content && expected.is_a?(String)

        "#{@name} #{operator} #{expected.inspect}"
      end

      private

      def comparable(value)
        return [value] if expected.is_a?(Array) && !value.is_a?(Array)

        value.is_a?(Sensitive.superclass) && !Releases.old?('rspec-puppet') ? Sensitive.new(value.unwrap) : value
      end

      def operator
        "#{@is_wanted ? '=' : '!'}#{expected.is_a?(Regexp) ? '~' : '>'}"
      end

      def fits?(expected, actual)
        return expected.call(actual) == @is_wanted if expected.is_a?(Proc)
        return false if actual.nil? && !expected.nil?

        case expected
        when Regexp then expected.match?(actual.to_s) == @is_wanted
        when Hash, Array then parts_fit?(expected, actual)
        when Sensitive then expected == actual
        else (expected.to_s == actual.to_s) == @is_wanted
        end
      end

      # In rspec-puppet, `without` of an array or a hash never holds.
      def parts_fit?(expected, actual)
        return false unless @is_wanted && actual.instance_of?(expected.class) && actual.size == expected.size

        (expected.is_a?(Hash) ? expected.keys : expected.each_index).all? { |key| fits?(expected[key], actual[key]) }
      end
    end
  end
end
