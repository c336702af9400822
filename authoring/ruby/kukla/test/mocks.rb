# frozen_string_literal: true

module Kukla
  module Test
    # Watches what an example mocks. The compiler would never call a mock of Puppet's own objects, so such an example
    # is unsupported. Any other mock takes effect, because modules' Ruby then runs in this process.
    module Mocks
      PUPPETS_NAME = /\A(?:::)?(?:Puppet|Hiera|HieraPuppet|Kukla)(?:::|\z)/.freeze
      NAME_OF = Module.instance_method(:name)
      CLASS_OF = Kernel.instance_method(:class)
      @faithful = []

      class << self
        # Takes a test for the mocks of Puppet's objects that do here what they do there.
        def faithful(&test)
          @faithful << test
        end

        def any?
          @any
        end

        def reset
          @any = false
        end

        def note(object, method)
          return if (Puppet::Features === object && method.to_sym == :root?) || double?(object) # rubocop:disable Style/CaseEquality

          @any = true
          name = puppets_name(object)
          return if !name || @faithful.any? { |test| test.call(object, method.to_sym) }

          Test.unsupported("it mocks `#{method}` of #{name}")
        end

        def note_constant(name)
          @any = true
          Test.unsupported("it replaces the constant #{name}") if PUPPETS_NAME.match?(name)
        end

        # The library is known only once the suite is configured.
        def watch
          Mocha::Mockery.prepend(InMocha) if defined?(Mocha::Mockery)
          return unless defined?(RSpec::Mocks::MethodDouble)

          RSpec::Mocks::MethodDouble.prepend(InRSpec)
          RSpec::Mocks::AnyInstance::Recorder.prepend(OnAnyInstance)
          RSpec::Mocks::ConstantMutator.singleton_class.prepend(OnConstants)
        end

        private

        def double?(object)
          NAME_OF.bind_call(CLASS_OF.bind_call(object))&.start_with?('RSpec::Mocks::', 'Mocha::Mock')
        end

        # Modules keep their own helpers in Puppet's namespace too.
        def puppets_name(object)
          owner = Module === object ? object : CLASS_OF.bind_call(object) # rubocop:disable Style/CaseEquality
          (owner.ancestors - Object.ancestors).filter_map { |ancestor| NAME_OF.bind_call(ancestor) }.find do |name|
            PUPPETS_NAME.match?(name) && Object.const_source_location(name).first&.start_with?('<kukla>', __dir__)
          end
        end
      end

      # `allow(object).to receive(:method)` and its kin.
      module InRSpec
        def define_proxy_method
          Mocks.note(object, method_name)
          super
        end
      end

      # `allow_any_instance_of(class)`
      module OnAnyInstance
        private

        def observe!(method_name)
          Mocks.note(klass, method_name)
          super
        end
      end

      # `stub_const` and `hide_const`.
      module OnConstants
        def mutate(mutator)
          Mocks.note_constant(mutator.full_constant_name)
          super
        end
      end

      # `object.stubs(:method)` and `object.expects(:method)`.
      module InMocha
        def on_stubbing(object, method)
          Mocks.note(object.stubba_object, method)
          super
        end
      end

      # The compiler finds functions in modules' files, and would not hear of one that a spec defines.
      module Definitions
        SPEC_FILE = %r{\A#{Regexp.escape(Dir.pwd)}/spec/(?!fixtures/modules/)}.freeze

        { Puppet::Parser::Functions => :newfunction, Puppet::Functions => :create_function }.each do |owner, method|
          owner.singleton_class.prepend(Module.new do
            define_method(method) do |name, *arguments, &block|
              is_mock = SPEC_FILE.match?(File.expand_path(caller_locations(1, 1).first.path))
              Test.unsupported("it defines the function `#{name}` in Ruby") if is_mock
              super(name, *arguments, &block)
            end
            ruby2_keywords method
          end)
        end
      end
    end
  end
end
