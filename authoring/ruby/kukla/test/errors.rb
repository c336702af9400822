# frozen_string_literal: true

module Kukla
  module Test
    # The compiler's errors, as Puppet's exceptions.
    module Errors
      def self.from(details)
        Puppet::PreformattedError.new(details['message'])
      end
    end

    # The subject is a lambda, which `is_expected.to raise_error` must call.
    class RaiseError < RSpec::Matchers::BuiltIn::RaiseError
      def supports_value_expectations?
        true
      end
    end

    # What examples call.
    module Matchers
      def raise_error(error = RaiseError::UndefinedValue, message = nil, &block)
        RaiseError.new(error, message, &block)
      end
    end
  end
end
