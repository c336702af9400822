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
        Kukla::Frame.current.write_back
        result = nil
        ask('with_variables', variables, proc { (result = yield(self)).then { nil } })
        result
      end

      private

      # Ruby code may catch an unknown variable. Only if it does not, do the settings say what follows.
      def require_variable(name)
        found = ask('variable', name)
        return found&.first if found || ALWAYS_DEFINED.include?(name)

        throw :undefined_variable
      rescue UncaughtThrowError
        ask('require_variable', name)
      end
    end
  end
end
