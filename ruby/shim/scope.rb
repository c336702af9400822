# frozen_string_literal: true

module Puppet
  module Parser
    # A scope of the running compile: that of the call, the node's or the top one. Legacy functions are its methods.
    class Scope
      include Kukla::Partial
      include Logging
      include Util

      # What a scope belongs to.
      Source = Struct.new(:type, :name, :module_name)
      TEMPLATE_FUNCTIONS = %w[template inline_template].freeze
      # Nothing can assign or hide these, so each crosses to Ruby once in a compile.
      FIXED = %w[facts ::facts trusted ::trusted].freeze

      def initialize(place = nil)
        @place = place
      end

      def lookupvar(name, _options = nil)
        raise ParseError, "a variable's name must be a String, not #{name.class}" unless name.is_a?(String)

        return Kukla::Session[:facts][name] ||= Kukla::Frame.deep_freeze(require_variable(name)) if FIXED.include?(name)

        Kukla::Frame.current.read(self, name) { require_variable(name) }
      end
      alias [] lookupvar

      def exist?(name)
        !ask('variable', name.to_s).nil?
      end

      def include?(name)
        !ask('variable', name.to_s)&.first.nil?
      end

      def setvar(name, value, _options = nil)
        ask('set_variable', name, value)
        Kukla::Frame.current.watch(self, name, value)
      end
      alias []= setvar

      def to_hash(*)
        Kukla::Frame.current.write_back
        ask('variables')
      end

      def call_function(name, arguments, &block)
        frame = Kukla::Frame.current
        frame.write_back
        # A block may run a lambda, which must see the variables of the call.
        return CALLER.ask('call_with_block', name.to_s, arguments, block, block.arity) if block

        ask('call_function', name.to_s, arguments).tap { frame.refresh if TEMPLATE_FUNCTIONS.include?(name.to_s) }
      end

      def resource
        Resource.kukla_from(ask('own_resource'))
      end

      def source
        type, *names = ask('source')
        Source.new(type.to_sym, *names)
      end

      %w[class node].each { |kind| define_method("is_#{kind}scope?") { resource.type == kind.capitalize } }

      def find_hostclass(name)
        Source.new(:hostclass, name.delete_prefix('::')) if ask('has_class', name)
      end

      def lookupdefaults(type)
        ask('defaults', type).to_h { |name, value| [name.to_sym, Resource::Param.new(name.to_sym, value)] }
      end

      def compiler
        Compiler::CURRENT
      end

      def catalog
        compiler.catalog
      end

      def environment
        compiler.environment
      end

      def findresource(*reference)
        catalog.resource(*reference)
      end

      def find_global_scope
        equal?(TOP) ? TOP : GLOBAL
      end

      def facts
        TOP['facts']
      end

      def host
        compiler.node.name
      end

      def fail(*arguments)
        raise(*arguments) if arguments.first.is_a?(Class) || arguments.first.is_a?(Exception)

        raise Puppet::Error, arguments.join(' ')
      end

      # Asks the compiler a question about this scope.
      def ask(*question)
        Kukla::Channel.ask(*@place, *question)
      end

      def to_s
        "Scope(#{resource})"
      end
      alias inspect to_s

      def kukla_dump
        Kukla::Rich.keep(self, 'Scope')
      end

      CALLER = new
      GLOBAL = new('at_global')
      TOP = new('at_top')

      private

      # With `strict_variables`, Ruby code may catch an unknown variable instead of failing.
      def require_variable(name)
        ask('require_variable', name)
      rescue ParseError => e
        begin
          throw :undefined_variable
        rescue UncaughtThrowError
          raise e
        end
      end
    end

    # The running compile.
    class Compiler
      include Kukla::Partial

      def node
        Node.new
      end

      def catalog
        Resource::Catalog.new
      end

      def environment
        Node::Environment::CURRENT
      end

      def loaders
        Kukla::Functions::Loader
      end

      def topscope
        Scope::TOP
      end

      def findresource(*reference)
        catalog.resource(*reference)
      end

      def resources
        catalog.resources
      end

      CURRENT = new
    end

    # Files in modules.
    module Files
      def self.find_template(name, _environment = nil)
        Kukla::Channel.ask('find_template', name)
      end

      def self.find_file(name, _environment = nil)
        Kukla::Channel.ask('find_file', name)
      end
    end
  end
end
