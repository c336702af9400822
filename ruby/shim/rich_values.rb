# frozen_string_literal: true

module Kukla
  # The parts of types, versions and times, and their YAML, which shows the fields of Puppet's own objects.
  module RichValues
    # For a value with `kukla_fields`.
    module AsYaml
      def encode_with(coder)
        fields = kukla_fields or raise Unsupported, "The YAML of #{self}"
        coder.represent_map("!ruby/object:#{kukla_class_name}", fields)
      end

      private

      def kukla_class_name
        self.class.name
      end

      def kukla_fields; end
    end

    # What a type has, from the compiler's description of it.
    module TypeParts
      # The fields of each kind of type whose YAML is known, in their order.
      FIELDS = {
        %w[Any Undef Default Scalar ScalarData Binary] => [], %w[Boolean] => %w[value], %w[Variant] => %w[types],
        %w[Integer Float Numeric] => %w[from to], %w[String] => %w[size_type_or_value],
        %w[Enum] => %w[values case_insensitive], %w[Optional NotUndef] => %w[type],
        %w[Array] => %w[size_type element_type], %w[Hash] => %w[size_type key_type value_type]
      }.flat_map { |kinds, fields| kinds.product([fields]) }.to_h.freeze
      DEFAULTS = { 'from' => -Float::INFINITY, 'to' => Float::INFINITY, 'case_insensitive' => false }.freeze
      ANY_BY_DEFAULT = %w[element_type key_type value_type].freeze

      def method_missing(name, *arguments, &block)
        return kukla_attribute(name.to_s) if kukla_attributes.key?(name.to_s)

        target = kukla_attributes['resolved_type']
        target ? target.public_send(name, *arguments, &block) : super
      end

      def respond_to_missing?(name, *)
        target = kukla_attributes['resolved_type']
        kukla_attributes.key?(name.to_s) || (!target.nil? && target.respond_to?(name))
      end

      private

      def kukla_attributes
        @kukla_attributes ||= Channel.ask('type_attributes', self)
      end

      def kukla_attribute(name)
        value = kukla_attributes[name]
        return value unless value.nil?

        ANY_BY_DEFAULT.include?(name) ? Puppet::Pops::Types::PAnyType::DEFAULT : DEFAULTS[name]
      end

      def kukla_fields
        return if instance_of?(Puppet::Pops::Types::PAnyType) && to_s != 'Any'

        FIELDS[self.class.name[/P(\w+)Type\z/, 1]]&.to_h do |name|
          [name, %w[from to].include?(name) ? public_send("numeric_#{name}") : kukla_attribute(name)]
        end
      end
    end

    # `Integer`, `Float` and `Numeric`.
    module Bounds
      def from
        kukla_attributes['from']
      end

      def to
        kukla_attributes['to']
      end

      def numeric_from
        kukla_attribute('from')
      end

      def numeric_to
        kukla_attribute('to')
      end
    end

    # A `SemVer`, for a Ruby that lacks the gem `semantic_puppet`.
    class Version < Handle
      include Comparable
      attr_reader :major, :minor, :patch, :prerelease, :build

      def initialize(*)
        super
        *numbers, @prerelease, @build = /\A(\d+)\.(\d+)\.(\d+)(?:-([^+]+))?(?:\+(.+))?\z/.match(@text).captures
        @major, @minor, @patch = numbers.map(&:to_i)
      end

      def stable?
        prerelease.nil?
      end

      def <=>(other)
        Puppet::Parser::Scope.kukla_top.call_function('compare', [self, other])
      end
    end

    # Puppet's own form of a value, where that is one of Ruby's libraries.
    def self.from_library(id, type_name, text, wire)
      case type_name
      when 'URI' then URI.parse(text)
      when 'SemVer' then SemanticPuppet::Version.parse(text)
      else SemanticPuppet::VersionRange.parse(text)
      end
    rescue LoadError
      (type_name == 'SemVer' ? Version : Handle).new(id, type_name, text, wire)
    end

    Handle.include(AsYaml)
  end

  # It prints as Puppet's object does, not as a struct.
  class Deferred
    include RichValues::AsYaml
    undef_method :to_a

    def to_s
      Puppet::Pops::Types.kukla_new('String', self)
    end
  end
end

module Puppet
  module Pops
    # What each kind of type adds.
    module Types
      PAnyType.include(Kukla::RichValues::TypeParts)
      [PIntegerType, PFloatType, PNumericType].each { |type| type.include(Kukla::RichValues::Bounds) }

      # A range of whole numbers.
      class PIntegerType
        def each(&block)
          Iterable.on(self).each(&block)
        end
      end

      # A choice of strings.
      class PEnumType
        def each(&block)
          values.each(&block)
        end

        def case_insensitive?
          case_insensitive
        end
      end

      # A choice of types.
      class PVariantType
        include Enumerable

        def each(&block)
          types.each(&block)
        end
      end

      # A hash with named entries.
      class PStructType
        include Enumerable

        def each(&block)
          elements.each(&block)
        end
      end

      # A type or `undef`.
      class POptionalType
        def optional_type
          type
        end
      end

      # Bytes.
      class PBinaryType::Binary # rubocop:disable Style/ClassAndModuleChildren -- its owner is a class
        include Kukla::RichValues::AsYaml
        undef_method :to_a

        private

        def kukla_fields
          { 'binary_buffer' => binary_buffer }
        end
      end
    end

    module Time
      NANOSECONDS = { days: 86_400 * (10**9), hours: 3600 * (10**9), minutes: 60 * (10**9), seconds: 10**9,
                      milliseconds: 10**6, microseconds: 1000, nanoseconds: 1 }.freeze

      # Arithmetic, in nanoseconds.
      class TimeData
        def +(other)
          (other.is_a?(Timestamp) ? other : self).class.kukla_of(nsecs + kukla_nanoseconds(other))
        end

        def -(other)
          (other.is_a?(Timestamp) ? Timespan : self.class).kukla_of(nsecs - kukla_nanoseconds(other))
        end

        private

        def kukla_nanoseconds(other)
          other.is_a?(TimeData) ? other.nsecs : (other * NANOSECONDS[:seconds]).to_i
        end

        def kukla_fields
          { 'nsecs' => nsecs }
        end
      end

      # A moment.
      class Timestamp
        def self.kukla_of(nsecs)
          parse(::Time.at(0, nsecs, :nsec).utc.strftime('%FT%T.%N'))
        end

        def nsecs
          (to_time.to_r * NANOSECONDS[:seconds]).to_i
        end
      end

      # A duration.
      class Timespan
        def self.kukla_of(nsecs)
          parse(0, 0, 0, 0, 0, 0, nsecs)
        end

        def nsecs
          sign, *parts = /\A(-?)(\d+)-(\d+):(\d+):([\d.]+)\z/.match(to_s).captures
          parts.zip(NANOSECONDS.values).sum { |count, unit| count.to_r * unit }.to_i * (sign.empty? ? 1 : -1)
        end

        NANOSECONDS.each { |name, unit| define_method("total_#{name}") { nsecs / unit } }
        { hours: 24, minutes: 60, seconds: 60, milliseconds: 1000 }.each do |name, limit|
          define_method(name) { nsecs / NANOSECONDS[name] % limit }
        end
        alias days total_days
      end
    end
  end
end
