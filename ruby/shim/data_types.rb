# frozen_string_literal: true

module Puppet
  module Pops
    # Data types. Each is a handle on the compiler's type, which answers every question about it.
    module Types
      # The base of all types.
      class PAnyType < Kukla::Handle
        def instance?(value, _guard = nil)
          Kukla::Channel.ask('type_mismatch', self, value).nil?
        end
        alias === instance?

        def assignable?(other, _guard = nil)
          Kukla::Channel.ask('type_assignable', self, other)
        end

        def name
          to_s[/[\w:]+/]
        end

        def create(*arguments)
          Kukla::Channel.ask('call_function', 'new', [self, *arguments])
        end

        def self.const_missing(constant)
          constant == :DEFAULT ? TypeParser.singleton.parse(name[/P(\w+)Type\z/, 1]) : super
        end
      end

      %w[Array Binary Boolean Callable CatalogEntry Collection Default Enum Float Hash Integer Iterable NotUndef Numeric
         Object Optional Pattern Regexp Scalar ScalarData SemVer SemVerRange Sensitive String Struct Timespan Timestamp
         Tuple Type TypeAlias Undef URI Variant].each { |name| const_set("P#{name}Type", Class.new(PAnyType)) }

      # A resource type, or a reference to a resource.
      class PResourceType < PCatalogEntryType
        def type_name
          @wire[0]
        end

        def title
          @wire[1]
        end
      end

      # A reference to a class.
      class PClassType < PCatalogEntryType
        def class_name
          @wire[1]
        end
      end

      # Marks the classes of data types' instances.
      module PuppetObject; end

      # A secret.
      PSensitiveType::Sensitive = Class.new do
        def initialize(value)
          @value = value
        end

        def unwrap
          @value
        end

        def to_s
          +'Sensitive [value redacted]'
        end

        def inspect
          "#<#{self}>"
        end

        def ==(other)
          other.is_a?(self.class) && other.unwrap == unwrap
        end
        alias_method :eql?, :==

        def hash
          unwrap.hash
        end

        def kukla_dump
          ['sensitive', unwrap]
        end
      end

      # Bytes.
      PBinaryType::Binary = Struct.new(:binary_buffer) do
        singleton_class.alias_method :from_binary_string, :new
        singleton_class.alias_method :from_string, :new

        def self.from_base64(text)
          new(text.unpack1('m'))
        end

        def self.from_base64_strict(text)
          new(text.unpack1('m0'))
        end

        def to_s
          [binary_buffer].pack('m0')
        end

        def length
          binary_buffer.bytesize
        end

        def kukla_dump
          ['binary', binary_buffer.b]
        end
      end

      # Gives a stateless class's methods to the class itself and to its `singleton`.
      module Stateless
        def self.included(owner)
          owner.include(Kukla::Partial)
          owner.define_singleton_method(:singleton) { new }
          owner.define_singleton_method(:method_missing) { |name, *all, &block| new.public_send(name, *all, &block) }
          owner.define_singleton_method(:respond_to_missing?) { |name, _| method_defined?(name) }
        end
      end

      # Types from text.
      class TypeParser
        include Stateless

        def parse(text, _context = nil)
          Kukla::Session[:parsed_types][text] ||= Kukla::Channel.ask('parse_type', text)
        end
      end

      # Types by name: `TypeFactory.deferred`.
      module TypeFactory
        extend Kukla::Partial

        %w[any binary boolean data default deferred float integer numeric scalar sensitive string timespan timestamp
           undef].each { |name| define_singleton_method(name) { TypeParser.parse(name.capitalize) } }

        def self.resource(type, title = nil)
          Kukla::Channel.ask('reference', *Resource.type_and_title(type, title))
        end

        def self.host_class(name = nil)
          resource('Class', name.to_s)
        end

        def self.array_of(type)
          TypeParser.parse("Array[#{type}]")
        end
      end

      # Types from values.
      class TypeCalculator
        include Stateless

        def instance?(type, value)
          type.instance?(value)
        end

        def assignable?(type, other)
          type.assignable?(other)
        end

        def infer(value)
          Puppet::Parser::Scope.kukla_top.call_function('type', [value, 'reduced'])
        end

        def infer_set(value)
          Puppet::Parser::Scope.kukla_top.call_function('type', [value, 'detailed'])
        end
      end

      # Messages about values of the wrong type.
      class TypeMismatchDescriber
        include Stateless

        def describe_mismatch(subject, expected, actual)
          "#{subject} expects a value of type #{expected}, got #{actual}"
        end
      end

      # Checks that raise.
      class TypeAsserter
        include Stateless

        def assert_instance_of(subject, type, value, nil_ok = nil)
          fault = Kukla::Channel.ask('type_mismatch', type, value) unless nil_ok && value.nil?
          raise ParseError, "#{block_given? ? yield(subject) : subject} #{fault}" if fault

          value
        end
      end

      # Values as text.
      class StringConverter
        include Stateless

        def convert(*value_and_formats)
          Types.kukla_new('String', *value_and_formats)
        end
      end

      # Iteration over whatever Puppet can iterate over.
      module Iterable
        def self.on(value)
          items = value.is_a?(Enumerable) ? value : Kukla::Channel.ask('iterate', value)
          items.each.tap { |enumerator| enumerator.define_singleton_method(:hash_style?) { value.is_a?(Hash) } }
        end

        def self.asserted_iterable(_caller, value, *)
          on(value)
        end
      end

      def self.kukla_type(id, text)
        kind, *parts = Kukla::Channel.ask('type_parts', Kukla::Handle.new(id, 'Type', text))
        name = "P#{kind}Type"
        (const_defined?(name) ? const_get(name) : PAnyType).new(id, 'Type', text, parts)
      end

      def self.kukla_new(type, *arguments)
        TypeParser.parse(type).create(*arguments)
      end
    end
  end
end
