# frozen_string_literal: true

module Puppet
  Resource::Catalog::DuplicateResourceError = Class.new(Error)
  Pops::Types::TypeAssertionError = Class.new(Error)
end

module Kukla
  module Test
    # The compiler's errors, as Puppet's exceptions.
    module Errors
      # Marks an error that Puppet would raise too, but in words that kukla does not know.
      module Unworded
        # All that is known of its class.
        attr_accessor :kukla_ancestor
      end

      class << self
        def from(details, ancestor = Puppet::Error)
          return Refusal.new(details['unsupported']) if details.key?('unsupported')
          return Object.const_get(details['class']).new(details['message']) if details.key?('class')

          Puppet::Error.new(details['message']).extend(Unworded).tap { |error| error.kukla_ancestor = ancestor }
        end

        # The shim makes the errors that answer a function's questions with this.
        def new(json)
          from(JSON.parse(json), StandardError)
        end

        # An example that asks more of an error than is known gets no verdict.
        def check_known(error, kind, message)
          return if !error.is_a?(Unworded) || (message.nil? && error.kukla_ancestor <= kind)

          Test.unsupported!("it depends on how Puppet puts this error: #{error.message}")
        end
      end
    end

    # The subject is a lambda, which `is_expected.to raise_error` must call.
    class RaiseError < RSpec::Matchers::BuiltIn::RaiseError
      def supports_value_expectations?
        true
      end

      def matches?(*)
        super.tap { Errors.check_known(@actual_error, @expected_error, @expected_message || @block) }
      end
    end

    # What examples call.
    module Matchers
      def raise_error(error = RaiseError::UndefinedValue, message = nil, &block)
        RaiseError.new(error, message, &block)
      end
      alias raise_exception raise_error
    end
  end
end
