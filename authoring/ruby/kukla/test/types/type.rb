# frozen_string_literal: true

require 'kukla/test/types/attribute'
require 'kukla/test/types/provider'
require 'kukla/test/types/resource'
require 'kukla/test/types/resource_api'

module Kukla
  module Test
    # The declarations of a type that a compile drops, and an agent needs to validate and order its resources.
    module TypeDeclarations
      RELATIONS = %w[require subscribe before notify].freeze

      RELATIONS.each do |relation|
        define_method(:"auto#{relation}") { |type, &block| kukla_automatic[[relation, type]] = block }
      end

      def kukla_automatic
        @kukla_automatic ||= {}
      end

      def validate(&block)
        define_method(:validate, &block)
      end

      def newparam(name, options = {}, &block)
        define_method(:"#{name}?") { true if [true, :true].include?(self[name]) } if options[:boolean] # rubocop:disable Lint/BooleanSymbol
        super(name, options) { kukla_declare(options, &block) }
      end

      def newproperty(name, options = {}, &block)
        super(name, options) { kukla_declare(options, &block) }
      end

      def ensurable(&block)
        newproperty(:ensure, parent: Puppet::Property::Ensure, &(block || proc { defaultvalues }))
      end

      # In the order in which they are set.
      def allattrs
        key_attributes | (parameters & [:provider]) | (validproperties & [:ensure]) | super
      end

      def attrtype(name)
        return :property if validproperty?(name)

        attrclass(name) ? :param : (:meta if metaparam?(name))
      end

      def kukla_validated(declared, catalog)
        kukla_load_providers
        new(Declared.new(declared, catalog))
      end

      # Stands for a resource that the agent's own code validates. The block gives its parameters.
      def kukla_unchecked(title, catalog, &parameters)
        allocate.extend(Unchecked).kukla_stand_for(title, catalog, parameters)
      end

      # What modules' providers inherit from Puppet's is a provider too.
      def kukla_placeholder(owner)
        owner.is_a?(ProviderDeclarations) ? Class.new(Puppet::Provider) : super
      end

      def const_missing(constant)
        return type(:file) if constant == :File && equal?(Puppet::Type)

        name == :file && FileProperties.const_defined?(constant, false) ? FileProperties.const_get(constant) : super
      end

      Puppet::Type.singleton_class.prepend(self, Providers)
    end
  end
end
