# frozen_string_literal: true

module Kukla
  module Test
    # Calls a function, and looks at what it returns or raises.
    class Run
      def initialize
        @arguments = []
      end

      def with_params(*arguments)
        @arguments = arguments
        @shown = arguments.inspect[1..-2]
        self
      end

      def with_lambda(&block)
        @block = block
        self
      end

      def and_return(value)
        @result = [value]
        @outcome = "#{value.is_a?(Regexp) ? 'match' : 'return'} #{value.inspect}"
        self
      end

      def and_raise_error(kind, message = nil)
        @kind, @message = kind.is_a?(Module) ? [kind, message] : [Exception, kind]
        words = @message.is_a?(Regexp) ? ' with the message matching ' : 'with the message '
        @outcome = "raise an #{@kind}#{words + @message.inspect if @message}"
        self
      end

      def matches?(function)
        @name = function&.func_name
        returned = call(function)
        return expected_error? if @kind

        @error.nil? && (@result.nil? || expected_result?(returned, @result.first))
      end

      # The names of examples are made from this, and filters and reports know them by those.
      def description
        "run #{@name}(#{@shown}) #{@outcome ? "and #{@outcome}" : 'without error'}"
      end

      def failure_message
        "expected to #{description}, but it #{@actual}"
      end

      def failure_message_when_negated
        "expected not to #{description}"
      end

      private

      def call(function)
        raise NameError, 'there is no such function' unless function

        function.execute(*@arguments, &@block).tap { |returned| @actual = "returned #{returned.inspect}" }
      rescue Exception => e # rubocop:disable Lint/RescueException -- a spec may expect any
        @error = e
        @actual = "raised #{e.class}: #{e.message}\n#{e.backtrace.take_while { !_1.start_with?(__FILE__) }.join("\n")}"
      end

      def expected_result?(returned, expected)
        return !(returned =~ expected).nil? if expected.is_a?(Regexp)

        matcher?(expected) ? expected === returned : returned == expected # rubocop:disable Style/CaseEquality
      end

      def matcher?(expected)
        kinds = %w[RSpec::Mocks::ArgumentMatchers::KindOf RSpec::Matchers::AliasedMatcher]
        !Releases.old?('rspec-puppet') && expected.class.ancestors.any? { |kind| kinds.include?(kind.name) }
      end

      def expected_error?
        Errors.check_known(@error, @kind, @message)
        return true if @error.is_a?(@kind) && (@message.nil? || @message === @error.message) # rubocop:disable Style/CaseEquality

        Test.unsupported!("it depends on how Puppet puts this error: #{@error.message}") if from_shim?
        false
      end

      def from_shim?
        @error && !@error.is_a?(FromCompiler) && @error.backtrace.first.to_s.match?(/\A<kukla>(?!.*fail'\z)/)
      end
    end
  end
end
