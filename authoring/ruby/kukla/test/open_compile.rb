# frozen_string_literal: true

module Kukla
  module Test
    # A compile that has run its code, and waits for an example to call functions in it.
    #
    # While the example leads, one Ruby function calls another directly, as in Puppet: mocks, Ruby's own values and the
    # classes of exceptions then pass unchanged. Once Puppet code has been called, all goes through the compiler.
    module OpenCompile
      # The compiler's number for the compile of a guest.
      SESSION = 0

      class << self
        def open(scenario)
          close
          Facter.kukla_scenario = scenario
          Jobs.forget_compile
          Session.enter(SESSION)
          failure = Jobs.run('open', scenario)
          raise Errors.from(failure) if failure

          Frame.instance_variable_set(:@current, @frame = Frame.new)
        end

        # The result is the number of its catalog, if that is to be kept.
        def close(keep: false)
          return unless @frame

          Frame.instance_variable_set(:@current, @frame = nil)
          Jobs.run('close', keep).tap { Jobs.forget_compile }
        end

        def leading?
          @frame && Frame.current.equal?(@frame)
        end

        # It has `call(scope, *arguments)`. One that is not written in Ruby is nil.
        def ruby_function(name)
          api, path = Session[:sources][name] ||= Jobs.run('function', name)
          case api
          when 'modern' then Functions.instance(name, path)
          when 'legacy' then LegacyFunction.new(name, path)
          end
        end

        def function?(name)
          (Session[:sources][name] ||= Jobs.run('function', name)).any?
        end
      end
    end

    # A function of the legacy API, as the modern one calls it.
    LegacyFunction = Struct.new(:name, :path) do
      def call(scope, *arguments)
        Puppet::Parser::Functions.kukla_load(name, path)
        converted = Puppet::Parser::Functions::Values.arguments(arguments)
        scope.__send__(:"function_#{name}", converted.map { |value| thawed(value).then { _1.nil? ? +'' : _1 } })
      end

      private

      def thawed(value)
        case value
        when Array then value.map { |item| thawed(item) }
        when Hash then value.to_h { |key, item| [thawed(key), thawed(item)] }
        when String then +value
        else value unless value == :undef
        end
      end
    end

    # For a scope.
    module DirectCalls
      LOGGING = %w[alert crit debug emerg err info notice warning].freeze

      def call_function(name, arguments, &block)
        function = OpenCompile.ruby_function(name.to_s) if OpenCompile.leading?
        return function.call(self, *arguments, &block) if function

        if @kukla_mocked && !LOGGING.include?(name.to_s)
          Test.unsupported!("`#{name}` would not see the mock of the scope's `#{@kukla_mocked}`")
        end
        super
      end

      # The same object each time, for a mock.
      def source
        OpenCompile.leading? ? @source ||= super : super
      end

      private

      # A function that the example calls directly sees a mock of `lookupvar` and its kin.
      def singleton_method_added(name)
        is_mock = OpenCompile.leading? && Mocks.any? && Puppet::Parser::Scope::USED_BY_PUPPET.include?(name)
        is_mock ? @kukla_mocked = name : super
      end

      Puppet::Parser::Scope.prepend(self)
    end

    # For a function's dispatcher. The compiler chooses, though it has not made the call.
    module DirectDispatch
      def dispatch(function, scope, arguments, &block)
        return super unless OpenCompile.leading?

        name = function.class.name
        choice = kukla_choose(name, arguments, block&.parameters&.map(&:first))
        signatures[choice].invoke(function, scope, arguments, &block).tap do |result|
          Channel.ask('check_result', name, choice, result) if signatures[choice].to_h['returns']
        end
      end

      private

      def kukla_choose(name, arguments, kinds)
        counts = [kinds.count(:req), (kinds.count(:req) + kinds.count(:opt) unless kinds.include?(:rest))] if kinds
        choice = Jobs.run('choose', name, arguments, counts)
        choice.is_a?(Hash) ? raise(Errors.from(choice, StandardError)) : choice
      end

      Functions::Dispatcher.prepend(self)
    end

    # Puppet's words for a legacy function that gets too few or too many arguments.
    module CountWording
      def kukla_check(name, arity, arguments)
        super
      rescue ArgumentError
        raise unless arguments.is_a?(Array)

        wanted = arity.negative? ? "minimum #{-arity - 1}" : arity
        raise ArgumentError, "#{name}(): Wrong number of arguments given (#{arguments.size} for #{wanted})"
      end

      Puppet::Parser::Functions.singleton_class.prepend(self)
    end

    # Puppet's words for what a function's `argument_mismatch` says.
    module MismatchWording
      def invoke(function, *)
        super
      rescue ArgumentError => e
        raise @mismatch ? ArgumentError.new("'#{function.class.name}' #{e.message}") : e
      end

      Functions::Signature.prepend(self)
    end

    # Puppet's words for a type that is not the expected one.
    module TypeWording
      def describe_mismatch(subject, expected, actual)
        OpenCompile.leading? ? Jobs.run('mismatch', subject, expected, actual) : super
      end

      Puppet::Pops::Types::TypeMismatchDescriber.prepend(self)
    end
  end
end
