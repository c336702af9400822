# frozen_string_literal: true

module Kukla
  # Functions of the modern API. The compiler matches arguments to signatures, so here types are only text.
  module Functions
    @classes = {}

    # One `dispatch` block. `slots` lists what the method takes: arguments, and things to inject.
    class Signature
      attr_reader :method_name

      def initialize(method_name, mismatch: false)
        @method_name = method_name
        @description = { 'parameters' => [], 'required' => 0, 'repeats' => false, 'needs_block' => false }
        @mismatch = mismatch
        @slots = []
      end

      def to_h
        @description
      end

      def optional_param(type, name)
        @description['parameters'] << [name.to_s, type.to_s]
        @slots << :argument
      end

      def param(type, name)
        optional_param(type, name)
        @description['required'] += 1
      end
      alias required_param param

      def repeated_param(type, name)
        optional_param(type, name)
        @description['repeats'] = true
      end
      alias optional_repeated_param repeated_param

      def required_repeated_param(type, name)
        repeated_param(type, name)
        @description['required'] += 1
      end

      def block_param(*type_and_name)
        @description['block'] = type_and_name.size == 2 ? type_and_name.first.to_s : 'Callable'
        @description['needs_block'] = true
      end
      alias required_block_param block_param

      def optional_block_param(*type_and_name)
        block_param(*type_and_name)
        @description['needs_block'] = false
      end

      def return_type(type)
        @description['returns'] = type.to_s
      end

      def scope_param
        @slots << :scope
      end

      def cache_param
        @slots << :cache
      end

      def invoke(function, scope, arguments, &block)
        arguments = inject(scope, arguments.dup) unless @slots.all?(:argument)
        result = catch(:next) { function.__send__(method_name, *arguments, &block) }
        raise ArgumentError, result if @mismatch

        result
      end

      def inject(scope, arguments)
        injected = { scope: [scope], cache: [Cache] }
        @slots.flat_map { |slot| injected[slot] || arguments.shift(1) } + arguments
      end

      include Partial
    end

    # What `cache_param` injects.
    module Cache
      def self.retrieve(owner)
        Session[:function_caches][owner.__id__] ||= {}
      end
    end

    # Finds functions for code that asks whether one exists.
    module Loader
      extend Partial

      def self.load(kind, name)
        raise Unsupported, "Loading a #{kind}" unless kind == :function

        ->(scope, *all, &block) { scope.call_function(name, all, &block) } if Channel.ask('has_function', name.to_s)
      end

      def self.private_environment_loader
        self
      end
    end

    # The `local_types` block.
    LocalTypes = Struct.new(:definitions) do
      def type(definition)
        definitions << definition
      end
    end

    # A function's signatures. Only a function that overrides `call` dispatches through it.
    Dispatcher = Struct.new(:signatures) do
      def dispatch(function, scope, arguments, &block)
        name = function.class.name
        choice = Channel.ask('choose_signature', name, arguments)
        result = signatures[choice].invoke(function, scope, arguments, &block)
        Channel.ask('check_result', name, choice, result) if signatures[choice].to_h['returns']
        result
      end
    end

    class << self
      def load(name, path, source = nil)
        @classes[path] ||= Loading.evaluate(path, *source).tap do |created|
          unless created.is_a?(Class) && created < Puppet::Functions::Function
            raise ArgumentError, "#{path} does not end with a call of Puppet::Functions.create_function"
          end
          raise ArgumentError, "#{path} defines `#{created.name}`, not `#{name}`" unless created.name == name
        end
      end

      # A function object keeps its state for one compile.
      def instance(name, path)
        Session[:functions][path] ||= load(name, path).new(Puppet::Parser::Scope.kukla_top, Loader)
      end

      # A Ruby block that runs the lambda of the call.
      def puppet_block(min, max)
        block = proc do |*arguments|
          Frame.current.write_back
          Channel.ask('call_block', arguments)
        end
        optional = max ? [%i[opt value]] * (max - min) : [%i[rest values]]
        block.define_singleton_method(:parameters) { ([%i[req value]] * min) + optional }
        block.define_singleton_method(:parameter_count) { parameters.size }
        block.define_singleton_method(:arity) { min == max ? min : -min - 1 }
        block
      end
    end
  end
end

module Puppet
  # The modern function API.
  module Functions
    # The base of every function.
    class Function
      include Kukla::Loading::CatchingUp
      attr_reader :closure_scope, :loader

      class << self
        def dispatcher
          @dispatcher ||= Kukla::Functions::Dispatcher.new([])
        end

        def dispatch(method_name, mismatch: false, &block)
          signature = Kukla::Functions::Signature.new(method_name, mismatch: mismatch)
          signature.instance_eval(&block)
          dispatcher.signatures << signature
        end

        def argument_mismatch(method_name, &block)
          dispatch(method_name, mismatch: true, &block)
        end

        def local_types(&block)
          Kukla::Functions::LocalTypes.new(@local_types = []).instance_eval(&block)
        end

        def kukla_description
          { 'signatures' => dispatcher.signatures.map(&:to_h), 'local_types' => @local_types || [],
            'dispatches_itself' => instance_method(:call).owner != Function }
        end

        # Without a `dispatch`, the method that is named like the function takes values of any type.
        def kukla_dispatch_by_name
          method_name = name.split('::').last
          raise ArgumentError, "function `#{name}` has no method `#{method_name}`" unless method_defined?(method_name)

          parameters = instance_method(method_name).parameters
          kinds = { req: :param, opt: :optional_param, rest: :repeated_param }
          dispatch(method_name) do
            parameters.each { |kind, parameter| public_send(kinds[kind], 'Any', parameter) if kinds.key?(kind) }
          end
        end
      end

      def initialize(closure_scope, loader)
        @closure_scope = closure_scope
        @loader = loader
      end

      def call(scope, *arguments, &block)
        self.class.dispatcher.dispatch(self, scope, arguments, &block)
      end

      def call_function(name, *arguments, &block)
        closure_scope.call_function(name, arguments, &block)
      end

      def kukla_call(scope_number, choice, arguments, &block)
        scope = Parser::Scope.kukla_numbered(scope_number)
        return call(scope, *arguments, &block) unless choice

        self.class.dispatcher.signatures[choice].invoke(self, scope, arguments, &block)
      end
    end

    # A function that may see the scope of its call.
    class InternalFunction < Function
      def call_function_with_scope(scope, name, *arguments, &block)
        scope.call_function(name, arguments, &block)
      end
    end

    def self.create_function(name, base = Function, &block)
      Class.new(base).tap do |function|
        function.define_singleton_method(:name) { name.to_s }
        function.class_eval(&block)
        function.kukla_dispatch_by_name if function.dispatcher.signatures.empty?
      end
    end
  end
end
