# frozen_string_literal: true

module Kukla
  module Test
    # Passes if a type takes all the values.
    class AllowValue
      def initialize(values)
        @values = values
      end

      def matches?(subject)
        @faults = @values.filter_map do |value|
          subject.call(value)
          nil
        rescue Puppet::Error => e
          e.message
        end
        @faults.empty?
      end

      def description
        "match #{@values.size == 1 ? 'value' : 'values'} #{@values.map(&:inspect).join(', ')}"
      end

      def failure_message
        ["expected the type to #{description}, but:", *@faults].join("\n")
      end

      def failure_message_when_negated
        "expected the type not to #{description}"
      end

      def supports_block_expectations?
        true
      end

      def supports_value_expectations?
        true
      end
    end

    # In spec/type_aliases.
    module TypeAliasExample
      include Example

      def subject
        ->(value) { catalogue(value) }
      end

      def catalogue(value)
        code = "$test = #{Literal.of(value)}\nassert_type(#{self.class.top_level_description}, $test)"
        Catalog.of(kukla_scenario(code), 'catalog', class_name.split('::').first)
      end

      def allow_value(*values)
        AllowValue.new(values)
      end
      alias allow_values allow_value

      private

      def kukla_node
        respond_to?(:node) ? node : class_name
      end
    end
  end
end
