# frozen_string_literal: true

module Puppet
  # An attribute of a custom type. A compile neither checks nor changes values, so only its name matters, and
  # whether it identifies the resource. Everything else that its block declares is accepted and dropped.
  class Parameter
    class << self
      attr_accessor :name, :doc
      alias desc doc=

      def isnamevar
        @namevar = true
      end

      def isnamevar?
        @namevar
      end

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

  class Property < Parameter; end

  # A custom type, as far as a compile needs it.
  class Type
    METAPARAMETERS = Kukla::SETUP['metaparameters'].map(&:to_sym).freeze
    # Declarations that matter only to an agent.
    IGNORED = %i[apply_to_all apply_to_device apply_to_host autobefore autonotify autorequire autosubscribe
                 defaultprovider= feature features initvars paramdoc self_refresh= validate].freeze
    @types = {}

    class << self
      include Kukla::Partial
      include Util
      include Logging
      attr_reader :name
      attr_accessor :doc
      alias desc doc=

      IGNORED.each { |declaration| define_method(declaration) { |*| nil } }

      def newtype(name, _options = nil, &block)
        type = Type.kukla_types[name.to_sym] = Class.new(Type)
        constant = name.to_s.capitalize
        Type.__send__(:remove_const, constant) if Type.const_defined?(constant, false)
        Type.const_set(constant, type).instance_variable_set(:@name, name.to_sym)
        type.class_eval(&block) if block
        type.ensurable if type.ensurable? && !type.validproperty?(:ensure)
        type
      end

      def type(name)
        name = name.to_s.downcase
        path = Kukla::Loading.find("puppet/type/#{name}")
        path ? kukla_load(name, path) : Type.kukla_types[name.to_sym] || kukla_builtin(name)
      end

      def newparam(name, options = {}, &block)
        kukla_attribute(name, options[:parent] || Parameter, block).tap do |parameter|
          parameter.isnamevar if options[:namevar]
          kukla_parameters[name.to_sym] = parameter
        end
      end

      def newproperty(name, options = {}, &block)
        kukla_properties[name.to_sym] = kukla_attribute(name, options[:parent] || Property, block)
      end

      def ensurable(&block)
        newproperty(:ensure, &block)
      end

      def ensurable?
        %i[exists? create destroy].all? { |method| public_method_defined?(method) }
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

      def parameters
        kukla_parameters.keys
      end

      def properties
        kukla_properties.values
      end

      def validproperties
        kukla_properties.keys
      end

      def validproperty?(name)
        kukla_properties[name.to_sym]
      end

      def validparameter?(name)
        kukla_parameters.key?(name.to_sym) || metaparam?(name)
      end

      def attrclass(name)
        kukla_properties[name.to_sym] || kukla_parameters[name.to_sym]
      end
      alias paramclass attrclass
      alias propertybyname attrclass

      def allattrs
        key_attributes | validproperties | parameters | metaparams
      end

      def validattr?(name)
        (allattrs | [:name]).include?(name.to_sym)
      end
      alias valid_parameter? validattr?

      def key_attributes
        kukla_parameters.select { |name, parameter| name == :name || parameter.isnamevar? }.keys
      end

      def isomorphic?
        defined?(@isomorphic) ? @isomorphic : true
      end

      def title_patterns
        raise DevError, 'a type with several key attributes needs title patterns' if key_attributes.size > 1

        key_attributes.map { |key| [/(.*)/m, [[key]]] }
      end
    end
  end
end
