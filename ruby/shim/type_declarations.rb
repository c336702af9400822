# frozen_string_literal: true

# What most custom types declare themselves with. The interpreter runs this file too, so it holds only plain Ruby.
module Puppet
  # An attribute of a custom type. A compile neither checks nor changes values, so only its name matters, and
  # whether it identifies the resource.
  class Parameter
    # Declarations that matter only to an agent.
    module Ignored
      %i[aliasvalue defaultto defaultvalues isrequired munge newvalue newvalues nodefault sensitive unmunge
         validate].each { |declaration| define_method(declaration) { |*| nil } }
    end
    extend Ignored

    class << self
      attr_accessor :name, :doc
      alias desc doc=

      def isnamevar
        @namevar = true
      end

      def isnamevar?
        @namevar
      end
    end

    Boolean = Class.new(Parameter)
    Path = Class.new(Parameter)
  end

  # An attribute whose value the agent enforces.
  class Property < Parameter
    Boolean = Class.new(Property)
    Ensure = Class.new(Property)
    KeyValue = Class.new(Property)
    List = Class.new(Property)
    OrderedList = Class.new(List)
  end

  # A custom type, as far as a compile needs it.
  class Type
    # Declarations that matter only to an agent.
    IGNORED = %i[apply_to_all apply_to_device apply_to_host autobefore autonotify autorequire autosubscribe
                 defaultprovider= feature features initvars paramdoc self_refresh= validate].freeze
    @types = {}

    class << self
      attr_reader :name
      attr_accessor :doc
      alias desc doc=

      IGNORED.each { |declaration| define_method(declaration) { |*| nil } }

      def newtype(name, _options = nil, &block)
        type = Class.new(Type)
        type.instance_variable_set(:@name, name.to_sym)
        Type.kukla_add(type)
        type.class_eval(&block) if block
        type.ensurable if type.ensurable? && !type.validproperty?(:ensure)
        type
      end

      def type(name)
        name = name.to_s.downcase
        kukla_require(name)
        Type.kukla_types[name.to_sym] || kukla_builtin(name)
      end

      def newparam(name, options = {}, &block)
        parameter = kukla_attribute(name, options[:parent] || Parameter, block)
        parameter.isnamevar if options[:namevar]
        kukla_parameters[name.to_sym] = parameter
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

      def attrclass(name)
        kukla_properties[name.to_sym] || kukla_parameters[name.to_sym]
      end
      alias paramclass attrclass
      alias propertybyname attrclass

      def key_attributes
        kukla_parameters.select { |name, parameter| name == :name || parameter.isnamevar? }.keys
      end

      def isomorphic?
        defined?(@isomorphic) ? @isomorphic : true
      end

      def title_patterns
        return @kukla_title_patterns if @kukla_title_patterns
        raise Puppet::DevError, 'a type with several key attributes needs title patterns' if key_attributes.size > 1

        key_attributes.map { |key| [/(.*)/m, [[key]]] }
      end

      def kukla_types
        @types
      end

      def kukla_add(type)
        @types[type.name] = type
      end

      private

      def kukla_require(name)
        require "puppet/type/#{name}"
      end

      def kukla_parameters
        @kukla_parameters ||= {}
      end

      def kukla_properties
        @kukla_properties ||= {}
      end

      def kukla_attribute(name, parent, block)
        attribute = Class.new(parent.respond_to?(:isnamevar) ? parent : Parameter)
        attribute.name = name.to_sym
        attribute.class_eval(&block) if block
        attribute
      end
    end
  end

  # The Resource API.
  module ResourceApi
    def self.register_type(definition)
      Type.newtype(definition[:name]) do
        @resource_api = true
        definition[:attributes].each { |name, options| ResourceApi.kukla_attribute(self, name, options) }
        @kukla_title_patterns = ResourceApi.kukla_title_patterns(definition[:title_patterns], key_attributes.first)
      end
    end

    def self.kukla_attribute(type, name, options)
      behaviour = options[:behaviour] || options[:behavior]
      return type.newproperty(name) unless %i[namevar parameter].include?(behaviour)

      type.newparam(name, namevar: behaviour == :namevar)
    end

    def self.kukla_title_patterns(given, key)
      return [[/(.*)/m, [[key]]]] unless given

      given.map { |entry| [entry[:pattern], entry[:pattern].names.map { |name| [name.to_sym] }] }
    end
  end
end
