# frozen_string_literal: true

module Puppet
  module Parser
    # A scope's variables.
    class Scope
      ALWAYS_DEFINED = %w[module_name caller_module_name].freeze
      # Nothing can assign or hide these, so each crosses to Ruby once in a compile.
      FIXED = %w[facts ::facts trusted ::trusted].freeze

      def lookupvar(name, _options = nil)
        raise ParseError, "a variable's name must be a String, not #{name.class}" unless name.is_a?(String)

        return Kukla::Session[:facts][name] ||= Kukla::Frame.deep_freeze(require_variable(name)) if FIXED.include?(name)

        Kukla::Frame.current.read(self, name) { require_variable(name) }
      end
      alias [] lookupvar

      def exist?(name)
        !ask('variable', name.to_s).empty?
      end

      def include?(name)
        !ask('variable', name.to_s).first.nil?
      end

      def setvar(name, value, _options = nil)
        ask('set_variable', name, value)
        kukla_locals.last&.last&.push(name)
        Kukla::Frame.current.watch(self, name, value)
      end
      alias []= setvar

      def to_hash(recursive = true, with_undef = false) # rubocop:disable Style/OptionalBooleanParameter -- Puppet's
        Kukla::Frame.current.write_back
        return ask('variables') if recursive && !with_undef

        all = (recursive ? ask('variables') : {}).merge(ask('own_variables'))
        with_undef ? all : all.compact
      end

      def bound?(name)
        ask('own_variables').key?(name)
      end

      def with_local_scope(variables)
        with_guarded_scope do
          ephemeral_from(variables)
          yield self
        end
      end

      def with_guarded_scope
        level = ephemeral_level
        yield
      ensure
        pop_ephemerals(level)
      end

      def ephemeral_level
        kukla_locals.size
      end

      def new_ephemeral(is_local = nil)
        raise Kukla::Unsupported, 'A scope for match variables' unless is_local

        kukla_locals.push([ask('open_locals'), []])
      end

      def ephemeral_from(variables, *)
        raise Kukla::Unsupported, 'Setting match variables' unless variables.is_a?(Hash)

        new_ephemeral(true)
        variables.each { |name, value| setvar(name, value) }
      end

      def pop_ephemerals(level)
        kukla_locals.pop([ephemeral_level - level, 0].max).reverse_each do |mark, names|
          Kukla::Frame.current.forget(self, names)
          ask('close_locals', *mark)
        end
      end

      private

      # For each set of local variables that Ruby code has opened: how to close it, and its names.
      def kukla_locals
        @kukla_locals ||= []
      end

      # Ruby code may catch an unknown variable. Only if it does not, do the settings say what follows.
      def require_variable(name)
        found = ask('variable', name)
        return found.first if !found.empty? || ALWAYS_DEFINED.include?(name)

        throw :undefined_variable
      rescue UncaughtThrowError
        ask('require_variable', name)
      end
    end
  end
end
