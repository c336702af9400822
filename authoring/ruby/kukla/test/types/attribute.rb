# frozen_string_literal: true

require 'kukla/test/types/values'

module Kukla
  module Test
    # What the block of a `newparam` or a `newproperty` declares.
    module AttributeDeclarations
      attr_reader :required_features
      attr_accessor :unmanaged, :array_matching

      { validate: :unsafe_validate, munge: :unsafe_munge, unmunge: :unsafe_unmunge }.each do |declaration, method|
        define_method(declaration) { |&block| define_method(method, &block) }
      end

      def kukla_declare(options, &block)
        initvars
        self.array_matching = options[:array_matching]
        self.required_features = options[:required_features] if options[:required_features]
        kukla_lacks('its parent class') if options[:parent] && !options[:parent].is_a?(AttributeDeclarations)
        class_eval(&block) if block
      end

      # For one that is built on a part of Puppet which is not here.
      def kukla_lacks(what)
        define_method(:value=) { |_| Test.unsupported!("only Puppet has #{what} for `#{name}` of #{resource.ref}") }
      end

      def const_missing(constant)
        super.tap { |found| found.kukla_lacks("`#{constant}`") if found.is_a?(AttributeDeclarations) }
      end

      def initvars; end

      def required_features=(features)
        @required_features = [features].flatten.map { |feature| feature.to_s.downcase.to_sym }
      end

      def value_collection
        @value_collection ||= AllowedValues.new
      end

      def newvalues(*names)
        names.each { |name| newvalue(name) }
      end

      def newvalue(name, options = {})
        value_collection.add(name, options[:required_features])
      end

      def aliasvalue(name, other)
        value_collection.add_alias(name, other)
      end

      def defaultto(value = nil, &block)
        define_method(:default, &(block || proc { value }))
      end

      def nodefault
        undef_method(:default) if method_defined?(:default)
      end

      def defaultvalues
        newvalues(:present, :absent)
        defaultto { :present if resource.managed? }
      end
    end

    # What a type, an attribute and a provider call to complain.
    module Complaining
      include Partial
      include Puppet::Util
      include Puppet::Logging

      def fail(*words)
        kind = words.first.is_a?(Class) ? words.shift : Puppet::Error
        raise kind, (words.size > 1 ? words[0..-2] : words).join(' ')
      end

      def devfail(message)
        raise Puppet::DevError, message
      end
    end
  end
end

module Puppet
  # One value of one resource.
  class Parameter
    singleton_class.prepend(Kukla::Test::AttributeDeclarations)
    include Kukla::Test::Complaining
    attr_accessor :resource, :sensitive

    def initialize(resource:)
      @resource = resource
    end

    %i[name isnamevar?].each { |method| define_method(method) { self.class.public_send(method) } }
    %i[provider file line].each { |method| define_method(method) { resource.public_send(method) } }

    def to_s
      name.to_s
    end

    def metaparam?
      Type.metaparam?(name)
    end

    def value
      unmunge(@value) unless @value.nil?
    end

    def value=(given)
      validate(given)
      @value = munge(given)
    end

    # As in Puppet, a default of `false` is none.
    def kukla_take_default
      default.tap { |given| self.value = given if given }
    end

    def validate(given)
      unsafe_validate(given)
    rescue ArgumentError => e
      raise Error, e.message
    rescue Error, TypeError
      raise
    rescue StandardError => e
      devfail "Validate method failed for class #{name}: #{e.message}"
    end

    def munge(given)
      unsafe_munge(given)
    rescue Error
      raise
    rescue StandardError => e
      devfail "Munging failed for value #{given.inspect} in class #{name}: #{e.message}"
    end

    def unmunge(kept)
      unsafe_unmunge(kept)
    end

    def unsafe_validate(given)
      self.class.value_collection.validate(given)
    end

    def unsafe_munge(given)
      self.class.value_collection.munge(given)
    end

    def unsafe_unmunge(kept)
      kept
    end
  end

  # Each item of an array is validated by itself.
  class Property
    attr_reader :shouldorig

    def should
      return unless @should

      match_all? ? @should.map { |item| unmunge(item) } : unmunge(@should.first)
    end

    def should=(given)
      @shouldorig = given.is_a?(Array) ? given : [given]
      @shouldorig.each { |item| validate(item) }
      @should = @shouldorig.map { |item| munge(item) }
    end

    def value
      should
    end

    def value=(given)
      self.should = given
    end

    def match_all?
      self.class.array_matching.to_s == 'all'
    end

    def unsafe_validate(given)
      super
      needed = self.class.value_collection.features_for(given)
      return if needed.empty? || provider.satisfies?(needed)

      raise ArgumentError,
            "Provider #{provider.class.name} must have features '#{needed.join(', ')}' to set '#{name}' to '#{given}'"
    end
  end
end

require 'kukla/test/types/parents'
