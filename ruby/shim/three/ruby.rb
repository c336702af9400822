# frozen_string_literal: true

# Puppet 3 runs on Ruby 2.3 at the latest. This gives its answers where today's Ruby has others, or none.
%i[Fixnum Bignum TRUE FALSE NIL].each { |name| Object.__send__(:remove_const, name) if Object.const_defined?(name) }
{ TRUE: true, FALSE: false, NIL: nil }.each { |name, value| Object.const_set(name, value) }

%i[Fixnum Bignum].each do |name|
  Object.const_set(name, Class.new(Integer)).define_singleton_method(:===) { |value| value.instance_of?(self) }
end

module Kukla
  # The changes to Ruby's classes, each in a module that is named after its class.
  module OldRuby
    # Two classes of integers, and floats from rounding them.
    module Integer
      def class
        ::Object.const_get(bit_length < 63 ? :Fixnum : :Bignum)
      end

      def instance_of?(other)
        other.equal?(self.class)
      end

      def is_a?(other)
        instance_of?(other) || super
      end
      alias kind_of? is_a?

      def round(digits = 0, **)
        digits.positive? ? to_f : super
      end
    end

    # Rounding with no correction for the error of the multiplication.
    module Float
      def round(digits = 0, **options)
        return super unless options.empty? && finite? && digits.between?(1, 14) && abs < 10**(15 - digits)

        (self * (10**digits)).round.fdiv(10**digits)
      end
    end

    # `%.2f` rounds the float's exact value, where today's Ruby takes 2.675 for a tie.
    module Kernel
      private

      def format(text, *values)
        super(text, *OldRuby.exactly(text, values))
      end
      alias sprintf format
    end

    # Only ASCII letters have a case.
    module String
      def %(other)
        super(OldRuby.exactly(self, other.is_a?(::Array) ? other : [other]))
      end

      %i[upcase downcase capitalize swapcase upcase! downcase! capitalize! swapcase!].each do |name|
        define_method(name) { |*options| options.empty? ? super(:ascii) : super(*options) }
      end
    end

    # A range of strings matches only its elements.
    module Range
      def ===(other)
        self.begin.is_a?(::String) && self.end ? include?(other) : super
      end
    end

    # The old name of `key`, and no spaces around `=>`.
    module Hash
      def index(value)
        key(value)
      end

      if RUBY_VERSION >= '3.4'
        def inspect
          "{#{map { |key, value| "#{key.inspect}=>#{value.inspect}" }.join(', ')}}"
        end
        alias to_s inspect
      end
    end

    # The values for a format, with rationals for the floats that `%f` would round.
    def self.exactly(text, values)
      return values if values.none?(::Float) || text.match?(/[*$]/)

      directives = text.gsub('%%', '').scan(/%[-+ #\d]*(?:\.(\d+))?([a-zA-Z])/)
      values.zip(directives).map { |value, (places, kind)| kind == 'f' ? exact(value, (places || 6).to_i) : value }
    end

    def self.exact(value, places)
      return value unless value.is_a?(::Float) && value.finite?

      (value.to_r * 2 * (10**places)).denominator == 1 ? value : value.to_r
    end

    constants.each { |name| ::Object.const_get(name).prepend(const_get(name)) }
  end

  # The same for libraries, which are changed as they load.
  module OldLibraries
    CHANGES = {
      URI: lambda do
        { escape: %i[escape encode], unescape: %i[unescape decode] }.each do |action, names|
          names.each { |name| URI.define_singleton_method(name) { |*all| URI::RFC2396_Parser.new.send(action, *all) } }
        end
      end,
      Shellwords: lambda do
        current = Shellwords.method(:shellescape)
        %i[escape shellescape].each do |name|
          Shellwords.define_singleton_method(name) { |text| current.call(text).gsub('+') { '\\+' } }
        end
      end,
      Psych: -> { OldYaml.install }
    }.freeze
    @pending = CHANGES.dup

    # Not while a library is loading, since it may be only partly there.
    def self.after
      @depth = @depth.to_i + 1
      yield
    ensure
      @depth -= 1
      CHANGES.each_key { |name| @pending.delete(name)&.call if @depth.zero? && Object.const_defined?(name) }
    end

    # Comes before the loader's own method.
    module Hook
      private

      def require_library(*)
        OldLibraries.after { super }
      end
    end
    Loading.singleton_class.prepend(Hook)
  end
end

# Methods that every object had.
module Kernel
  define_method(:=~) { |_| nil }
  %i[taint untaint trust untrust].each { |name| define_method(name) { self } }
  %i[tainted? untrusted?].each { |name| define_method(name) { false } }
end

[File, FileTest, Dir].each { |owner| owner.define_singleton_method(:exists?) { |path| exist?(path) } }
