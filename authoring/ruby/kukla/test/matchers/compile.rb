# frozen_string_literal: true

module Kukla
  # The `compile` matcher.
  module Test
    # Passes if there is a catalog, and an agent would accept it.
    class Compile
      def with_all_deps
        @with_all_deps = true
        self
      end

      def and_raise_error(message)
        @expected = message
        self
      end

      def matches?(subject)
        catalog = subject.call
        @fault = catalog.kukla_cycle || (catalog.kukla_job('loose_dependency') if @with_all_deps)
        @fault.nil? && @expected.nil?
      rescue Puppet::Error => e
        Errors.check_known(e, Puppet::Error, @expected)
        @fault = "error during compilation: #{e.message}"
        @expected.is_a?(Regexp) ? @expected.match?(e.message) : @expected == e.message
      end

      # The names of examples are made from this, and filters and reports know them by those.
      def description
        return 'compile into a catalogue without dependency cycles' unless @expected

        "fail to compile and raise #{@expected.is_a?(Regexp) ? 'an error matching' : 'the error'} #{@expected.inspect}"
      end

      def failure_message
        @fault || "expected the catalog to #{description}, but it compiles"
      end

      def failure_message_when_negated
        @fault || 'expected an error, but the catalog compiles'
      end

      def supports_block_expectations?
        true
      end

      def supports_value_expectations?
        true
      end
    end

    # What examples call.
    module Matchers
      def compile
        Compile.new
      end
    end

    # What an agent would make of it.
    class Catalog
      %i[kukla_cycle kukla_automatic kukla_validate].each do |question|
        define_method(question) do |*arguments|
          (@rehearsal ||= Rehearsal.new(self, kukla_request.first)).public_send(question, *arguments)
        end
      end
    end

    autoload :Rehearsal, 'kukla/test/rehearsal'

    # Types keep their validation only if that is in place before the first of them is read.
    module WholeTypes
      def part(*names)
        super.tap { require 'kukla/test/types/type' if names.include?('type_reader') }
      end
      Kukla.singleton_class.prepend(self)
    end
  end
end
