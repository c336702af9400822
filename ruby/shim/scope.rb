# frozen_string_literal: true

module Puppet
  module Parser
    # A scope of the running compile: there is one object for each. Legacy functions are its methods.
    class Scope
      include Kukla::Probed
      include Kukla::Loading::CatchingUp
      include Logging
      include Util

      TEMPLATE_FUNCTIONS = %w[template inline_template].freeze

      # What a function stores in a scope must not reach another scope, or another compile.
      def self.kukla_at(*place)
        Kukla::Session[:scopes][place] ||= new(place)
      end

      def self.kukla_numbered(number)
        kukla_at('at_scope', number) if number
      end

      def self.kukla_top
        kukla_at('at_top')
      end

      # With no place, it is whichever scope is running.
      def initialize(place = nil)
        @kukla_place = place
      end

      def with_global_scope
        yield find_global_scope
      end

      def call_function(name, arguments, &block)
        frame = Kukla::Frame.current
        arguments = [*arguments]
        frame.write_back
        # A block may run a lambda, which must see the variables of the call.
        return Kukla::Channel.ask('call_with_block', name.to_s, arguments, block, block.arity) if block

        ask('call_function', name.to_s, arguments).tap { frame.refresh if TEMPLATE_FUNCTIONS.include?(name.to_s) }
      end

      def resource
        Resource.kukla_from(ask('own_resource'))
      end

      def source
        type, *names = ask('source')
        Definition.new(type.to_sym, *names)
      end

      %w[class node].each { |kind| define_method("is_#{kind}scope?") { resource.type == kind.capitalize } }

      def is_topscope? # rubocop:disable Naming/PredicateName -- Puppet's name for it
        parent.nil?
      end

      def parent
        Scope.kukla_numbered(ask('parent_scope'))
      end

      def parent_module_name
        parent&.source&.module_name
      end

      def class_scope(definition)
        Scope.kukla_numbered(ask('class_scope', definition.respond_to?(:name) ? definition.name : definition))
      end

      %i[find_hostclass find_definition].each { |name| define_method(name) { |it| Definitions.public_send(name, it) } }

      def undef_as(substitute, value)
        value.nil? || value == :undef ? substitute : value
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
        equal?(Scope.kukla_top) ? self : Scope.kukla_at('at_global')
      end

      def facts
        Scope.kukla_top['facts']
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
        Kukla::Channel.ask(*@kukla_place, *question)
      end

      def to_s
        "Scope(#{resource})"
      end
      alias inspect to_s

      def kukla_dump
        Kukla::Rich.keep(self, 'Scope')
      end
    end
  end
end
