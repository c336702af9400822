# frozen_string_literal: true

module Kukla
  # An instance of an `Object` type. Its attributes are its methods.
  class ObjectValue
    include Partial
    include Puppet::Pops::Types::PuppetObject

    # The compiler checks the values, and adds the defaults.
    def self.new(*arguments)
      Puppet::Pops::Types.kukla_new(DataTypes.type_name(self), *arguments)
    end
    singleton_class.alias_method :from_hash, :new

    def self.kukla_make(attributes, handle = nil)
      allocate.tap do |object|
        object.instance_variable_set(:@kukla_attributes, attributes)
        object.instance_variable_set(:@kukla_handle, handle)
        object.__send__(:initialize, *attributes.values)
      end
    end

    def initialize(*values)
      @kukla_attributes.keys.zip(values) { |name, value| instance_variable_set("@#{name}", value) }
    end

    def to_s
      (@kukla_handle || Session[:instances][__id__])&.to_s || super
    end
    alias inspect to_s

    def to_json(*options)
      to_s.to_json(*options)
    end

    def ==(other)
      other.instance_of?(self.class) && other.to_s == to_s
    end
    alias eql? ==

    def hash
      @kukla_attributes.hash
    end

    def kukla_dump
      @kukla_handle ? @kukla_handle.kukla_dump : DataTypes.dump(self)
    end

    def method_missing(name, *)
      respond_to_missing?(name) ? instance_variable_get("@#{name}") : super
    end

    def respond_to_missing?(name, *)
      @kukla_attributes.key?(name.to_s)
    end
  end

  # The data types that modules define in Ruby. The compiler holds each type, and Ruby only its instances.
  module DataTypes
    # The block of `create_type`.
    class Definition
      include Partial
      attr_reader :name, :kukla_interface, :kukla_class

      def initialize(name)
        @name = name.to_s
      end

      def interface(text)
        @kukla_interface = text
      end

      def implementation(&methods)
        implementation_class(Class.new(ObjectValue, &methods))
      end

      def implementation_class(ruby_class)
        raise ArgumentError, 'a data type has only one implementation' if @kukla_class

        @kukla_class = DataTypes.register(ruby_class, name)
      end

      def load_file(name)
        Loading.find(name)&.then { |path| require path }
      end
    end

    # Takes an instance to the compiler by its number.
    Kept = Struct.new(:instance) do
      def kukla_dump
        Rich.keep(instance, '')
      end
    end

    @definitions = {}
    @names = {}

    class << self
      def load(name, path)
        found = @definitions[path] ||= Loading.evaluate(path)
        return found if found.is_a?(Definition) && found.name.casecmp?(name) && found.kukla_interface

        raise ArgumentError, "#{path} does not end by creating the data type `#{name}` with an interface"
      end

      def register(ruby_class, name)
        @names[ruby_class] = name
        ruby_class
      end

      def instantiate(name, path, attributes)
        ruby_class = load(name, path).kukla_class
        return ruby_class.kukla_make(attributes) if ruby_class < ObjectValue
        return ruby_class.from_asserted_hash(attributes) if ruby_class.respond_to?(:from_asserted_hash)
        return ruby_class.from_asserted_args(*attributes.values) if ruby_class.respond_to?(:from_asserted_args)

        ruby_class.new(*attributes.values)
      end

      # What an object of the compiler's is in Ruby.
      def revive(handle)
        instance, attributes = Channel.ask('object_parts', handle)
        Session[:instances][instance.__id__] = handle
        instance || (attributes ? ObjectValue.kukla_make(attributes, handle) : handle)
      end

      # Nil for a value that is no instance of a data type.
      def dump(value)
        name = type_name(value.class) or return
        attributes = Channel.ask('attribute_names', name).to_h { |attribute| [attribute, value.__send__(attribute)] }
        text = value.to_s unless [Kernel, ObjectValue].include?(value.method(:to_s).owner)
        Channel.ask('object', name, attributes, Kept.new(value), text)
        Session[:instances].fetch(value.__id__).kukla_dump
      end

      # The type whose class this is may have been read by another worker.
      def type_name(ruby_class)
        load_all unless @names.key?(ruby_class)
        @names.values_at(*ruby_class.ancestors).compact.first
      end

      private

      def load_all
        @load_all ||= Loading::LIBS.each do |lib|
          Dir.glob('puppet/datatypes/**/*.rb', base: lib).map { |file| File.join(lib, file) }.each do |path|
            @definitions[path] ||= Loading.evaluate(path)
          rescue StandardError, ScriptError
            next # Using that type will say what is wrong with it.
          end
        end
      end
    end
  end
end

module Puppet
  # Defines data types.
  module DataTypes
    def self.create_type(name, &block)
      Kukla::DataTypes::Definition.new(name).tap { |definition| definition.instance_eval(&block) }
    end
  end
end
