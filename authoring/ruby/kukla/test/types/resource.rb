# frozen_string_literal: true

module Kukla
  module Test
    # A resource on its way to its type's `initialize`, which may change it first.
    class Declared < Resource
      attr_reader :catalog

      def initialize(resource, catalog)
        super(resource.__send__(:details))
        @catalog = catalog
      end

      def []=(attribute, value)
        parameters[kukla_attribute(attribute)] = value
      end
    end

    # What a neighbour can learn of a resource of one of Puppet's own types.
    module Unchecked
      def kukla_stand_for(title, catalog, given)
        @title = title
        @catalog = catalog
        @given = given
        self
      end

      def original_parameters
        @original_parameters ||= @given.call
      end
      alias to_hash original_parameters

      def [](name)
        value = original_parameters[kukla_attribute(name)]
        name.to_sym == :ensure && value.to_s.match?(/\A[a-z]+\z/) ? value.to_s.to_sym : value
      end
      alias should []
      alias value []

      def parameters
        Test.unsupported!("a module's type looks at the attributes of #{ref} as objects")
      end

      def parameter(_name)
        parameters
      end
    end

    # The agent's own code validates these.
    class Metaparameter < Puppet::Parameter
      attr_accessor :name

      def unsafe_munge(value)
        return value unless TypeDeclarations::RELATIONS.include?(name.to_s)

        [value].flatten.map { |other| other.is_a?(Puppet::Resource) ? other : Puppet::Resource.new(other.to_s) }
      end
    end

    # How a resource's attributes get their values.
    module Assignment
      def []=(name, value)
        raise Puppet::Error, "no parameter named '#{name}'" unless self.class.validattr?(name)
        raise Puppet::Error, "Got nil value for #{name}" if value.nil?

        name = kukla_attribute(name)
        kukla_blaming("Parameter #{name} failed on #{ref}") { newattr(name)&.value = value }
      end

      # An attribute that the provider cannot manage is passed over.
      def newattr(name)
        kind = self.class.attrclass(name)
        return @parameters[name] ||= Metaparameter.new(resource: self).tap { _1.name = name } unless kind

        @parameters[name] ||= kind.new(resource: self) if provider.nil? || provider.class.supports_parameter?(kind)
      end

      def set_default(name) # rubocop:disable Naming/AccessorMethodName -- Puppet's name for it
        return if @parameters.key?(name) || !self.class.attrclass(name)&.method_defined?(:default)

        attribute = newattr(name) or return
        delete(name) unless attribute.kukla_take_default
      end

      def delete(name)
        @parameters.delete(name.to_sym)
      end

      def provider=(name)
        @provider = self.class.provider(name).new(self)
      end

      private

      def kukla_assign(given)
        self[name_var] = given.delete(name_var) if name_var
        set_default(:provider)
        kukla_assign_rest(given)
      end

      def kukla_assign_rest(given)
        set, unset = (self.class.allattrs | given.keys).partition { |name| given.key?(name) }
        set.each { |name| kukla_set(name, given[name]) }
        unset.each { |name| set_default(name) }
      end

      def kukla_set(name, value)
        self[name] = value
      rescue ArgumentError, Puppet::Error, TypeError
        raise
      rescue StandardError => e
        devfail "Could not set #{name} on #{type}: #{e.message}"
      end

      def kukla_blaming(what)
        yield
      rescue Puppet::Error, ArgumentError => e
        place = { file: file, line: line }.compact.map { |part| part.join(': ') }.join(', ')
        raise Puppet::ResourceError, "#{what}: #{e.message}#{" (#{place})" unless place.empty?}"
      end
    end

    # What the agent's own code needs to know of a resource that Ruby has validated.
    module Summary
      def kukla_name
        name.to_s if isomorphic? && name_var
      end

      def kukla_automatic
        self.class.kukla_automatic.flat_map do |(relation, type), block|
          next [] unless catalog.kukla_job('has_type', type.to_s)

          others = [instance_eval(&block) || []].flatten(1).compact
          others.map { |it| [relation, it.is_a?(Puppet::Type) ? it.ref : "#{Test.capitalize(type)}[#{it}]"] }
        end
      end

      # Some types give themselves relationships as they are made.
      def kukla_added
        TypeDeclarations::RELATIONS.flat_map do |relation|
          (self[relation].to_a.map(&:ref) - [*original_parameters[relation.to_sym]]).map { |other| [relation, other] }
        end
      end
    end
  end
end

module Puppet
  # An instance is a valid resource.
  class Type
    include Kukla::Test::Complaining
    include Kukla::Test::Assignment
    include Kukla::Test::Summary
    attr_reader :original_parameters, :provider
    attr_accessor :title, :catalog, :file, :line, :tags

    def initialize(declared)
      raise Kukla::Unsupported, "#{self.class}.new" unless declared.is_a?(Kukla::Test::Declared)

      %i[title catalog file line tags].each { |field| public_send(:"#{field}=", declared.public_send(field)) }
      @parameters = {}
      kukla_assign(@original_parameters = declared.to_hash)
      kukla_blaming("Validation of #{ref} failed") { validate } if respond_to?(:validate)
    end

    def [](name)
      raise Error, "Invalid parameter #{name}(#{name.to_sym.inspect})" unless self.class.validattr?(name)

      parameter(kukla_attribute(name))&.value
    end

    def value(name)
      parameter(name)&.value
    end

    def should(name)
      property(name)&.should
    end

    def parameter(name)
      @parameters[name.to_sym]
    end

    def property(name)
      parameter(name).then { |found| found if found.is_a?(Property) }
    end

    def parameters
      @parameters.dup
    end

    def properties
      self.class.validproperties.filter_map { |name| @parameters[name] }
    end

    def eachparameter(&block)
      self.class.allattrs.filter_map { |name| @parameters[name] }.each(&block)
    end

    def propertydefined?(name)
      !parameter(name).nil?
    end

    def to_hash
      @parameters.transform_values(&:value)
    end

    def managed?
      properties.any? { |property| property.should && !property.class.unmanaged }
    end

    def deleting?
      should(:ensure) == :absent
    end

    def isomorphic?
      self.class.isomorphic?
    end

    def name_var
      self.class.key_attributes.then { |keys| keys.one? && keys.first }
    end

    def uniqueness_key
      self.class.key_attributes.sort.map { |key| self[key] }
    end

    def name
      self[:name]
    end

    def type
      self.class.name
    end

    def ref
      "#{type.to_s.capitalize}[#{title}]"
    end
    alias to_s ref
    alias inspect ref

    private

    def kukla_attribute(name)
      (name.to_sym == :name && name_var) || name.to_sym
    end
  end
end
