# frozen_string_literal: true

Kukla.part('type_declarations', 'type_description')

# The rest of what custom types use while they load, which only a worker has.
module Puppet
  # Whatever else an attribute's block declares is accepted and dropped.
  class Parameter
    class << self
      def method_missing(*)
        Type.kukla_placeholder(Puppet)
      end

      def respond_to_missing?(*)
        false
      end

      def const_missing(constant)
        Kukla::Preloaded.provide(constant) ? Object.const_get(constant) : const_set(constant, Class.new(Parameter))
      end
    end
  end

  # Constants, providers and metaparameters.
  class Type
    METAPARAMETERS = Kukla::SETUP['metaparameters'].map(&:to_sym).freeze

    class << self
      include Kukla::Partial
      include Util
      include Logging

      alias kukla_register kukla_add
      def kukla_add(type)
        constant = type.name.to_s.capitalize
        remove_const(constant) if const_defined?(constant, false)
        const_set(constant, kukla_register(type))
      end

      def provide(*, &block)
        newparam(:provider)
        kukla_provider(&block)
      end
      alias providify provide

      def newmetaparam(name, *)
        raise Kukla::Unsupported, "Adding the metaparameter `#{name}`"
      end

      def metaparams
        METAPARAMETERS.dup
      end

      def metaparam?(name)
        METAPARAMETERS.include?(name.to_sym)
      end

      def validparameter?(name)
        kukla_parameters.key?(name.to_sym) || metaparam?(name)
      end

      def allattrs
        key_attributes | validproperties | parameters | metaparams
      end

      def validattr?(name)
        (allattrs | [:name]).include?(name.to_sym)
      end
      alias valid_parameter? validattr?

      private

      def kukla_require(name)
        path = Kukla::Loading.find("puppet/type/#{name}")
        kukla_load(name, path) if path
      end
    end
  end
end
