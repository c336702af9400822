# frozen_string_literal: true

module Kukla
  # Values beyond plain data, on their way in and out.
  class Rich
    # The Ruby classes that are Puppet's own form of a value.
    NATIVE = { 'SemanticPuppet::Version' => 'SemVer', 'SemanticPuppet::VersionRange' => 'SemVerRange',
               'URI::Generic' => 'URI' }.freeze
    # The compiler's number for each such value that it has sent.
    HANDLES = ObjectSpace::WeakMap.new

    class << self
      # Marshal calls this for each rich value that kukla sends.
      def _load(bytes)
        kind, *parts = Marshal.load(bytes) # rubocop:disable Security/MarshalLoad -- only kukla writes these
        case kind
        when 'sensitive' then Puppet::Pops::Types::PSensitiveType::Sensitive.new(*parts)
        when 'deferred' then Deferred.new(*parts)
        when 'foreign' then Session[:objects].fetch(*parts)
        else load_handle(*parts)
        end
      end

      # The kind of a value and its parts.
      def dump(value)
        return ['regexp', (value.options & 7).zero? ? value.source : value.to_s] if value.is_a?(Regexp)

        value.respond_to?(:kukla_dump) ? value.kukla_dump : dump_object(value)
      end

      # An object that Puppet has no type for stays here, and kukla gets its number.
      def keep(value, text)
        objects = Session[:objects]
        objects[objects.size] = value
        ['foreign', objects.size - 1, value.class.to_s, text]
      end

      private

      def dump_object(value)
        type = NATIVE.values_at(*value.class.ancestors.map(&:name)).compact.first
        return ['handle', HANDLES[Puppet::Pops::Types.kukla_new(type, value.to_s)]] if type

        Kukla::DataTypes.dump(value) || keep(value, value.to_s)
      end

      # A type without parameters is one object, which YAML shows.
      def load_type(id, text)
        known = text.include?('[') ? {} : Wire::PLAIN_TYPES
        known[text] ||= Puppet::Pops::Types.kukla_type(id, text)
      end

      def load_handle(id, type_name, text, wire)
        case type_name
        when 'Type' then load_type(id, text)
        when *NATIVE.values then RichValues.from_library(id, type_name, text, wire).tap { HANDLES[_1] = id }
        when 'Puppet::LookupContext' then Puppet::Pops::Lookup::Context.new(id, type_name, text, wire)
        when 'Timestamp' then Puppet::Pops::Time::Timestamp.new(id, type_name, text, wire)
        when 'Timespan' then Puppet::Pops::Time::Timespan.new(id, type_name, text, wire)
        else load_other(Handle.new(id, type_name, text, wire), wire)
        end
      end

      def load_other(handle, wire)
        is_object = wire.is_a?(Hash) && wire['__ptype'] == handle.kukla_type_name && !wire.key?('__pvalue')
        is_object ? Kukla::DataTypes.revive(handle) : handle
      end
    end
  end

  # A value that stays in the compiler. Ruby can print it, compare it, read its attributes and hand it back.
  class Handle
    include Partial
    attr_reader :kukla_type_name

    def initialize(id, type_name, text, wire = {})
      @id = id
      @kukla_type_name = type_name
      @text = text
      @wire = wire
    end

    def to_s
      @text.dup
    end
    alias inspect to_s

    def to_json(*options)
      to_s.to_json(*options)
    end

    def ==(other)
      other.instance_of?(self.class) && other.kukla_type_name == kukla_type_name && other.to_s == @text
    end
    alias eql? ==

    def hash
      @text.hash
    end

    def kukla_dump
      ['handle', @id]
    end

    def method_missing(name, *)
      respond_to_missing?(name) ? @wire[name.to_s] : super
    end

    def respond_to_missing?(name, *)
      @wire.is_a?(Hash) && @wire.key?(name.to_s)
    end
  end

  # A call that the agent will make.
  Deferred = Struct.new(:name, :arguments) do
    def kukla_dump
      ['deferred', name, arguments]
    end
  end
end

module Puppet
  module Pops
    module Time
      # What times and durations share. The compiler does the work.
      class TimeData < Kukla::Handle
        include Comparable

        def self.parse(*arguments)
          Types.kukla_new(name.split('::').last, *arguments)
        end

        def to_f
          Types.kukla_new('Float', self)
        end

        def to_i
          Types.kukla_new('Integer', self)
        end

        def <=>(other)
          to_f <=> other.to_f
        end

        def format(*arguments)
          Puppet::Parser::Scope.kukla_top.call_function('strftime', [self, *arguments])
        end
      end

      class Timespan < TimeData; end

      # A moment.
      class Timestamp < TimeData
        def self.now
          parse
        end

        def self.from_time(time)
          parse(time.to_f)
        end

        def to_time
          ::Time.parse(to_s)
        end
      end
    end
  end
end
