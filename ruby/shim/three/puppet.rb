# frozen_string_literal: true

# What differs in Puppet 3's API, apart from scopes and templates.
module Puppet
  def self.newtype(name, options = {}, &block)
    Type.newtype(name, options, &block)
  end

  def self.future_parser?(*)
    false
  end

  # The general helpers.
  module Util
    def self.execute(*arguments)
      Execution.execute(*arguments)
    end

    def self.symbolize(name)
      name.respond_to?(:intern) ? name.intern : name
    end

    # Tags, which are a set and not an array.
    def self.kukla_tags(names)
      unless const_defined?(:TagSet, false)
        const_set(:TagSet, Class.new(Set) { define_method(:join) { |*separator| to_a.join(*separator) } })
      end
      const_get(:TagSet).new(names)
    end
  end
end

module Kukla
  # The changes to the shim's own classes.
  module Three
    # Functions give what their Ruby code gives.
    module Functions
      def function(name, _environment = nil)
        (!kukla_find(name).nil? || Channel.ask('has_function', name.to_s)) && "function_#{name}"
      end

      def kukla_result(_type, value)
        value
      end
    end

    # A reference is a resource.
    module Rich
      private

      def load_handle(*)
        Puppet::Parser::Functions::Values.with_references(super)
      end
    end

    # A parameter that is `undef` has that symbol.
    module Resource
      def tags
        Puppet::Util.kukla_tags(super)
      end

      def inspect
        namevar = Puppet::Type.type(type)&.key_attributes&.first unless class?
        "#{ref}#{to_hash.transform_keys { |key| key == :name ? namevar || key : key }.inspect}"
      end

      private

      def values
        @values ||= super.transform_values { |value| with_undef(value) }
      end

      def with_undef(value)
        case value
        when Array then value.map { |item| with_undef(item) }
        when Hash then value.transform_values { |item| with_undef(item) }
        else value.nil? ? :undef : value
        end
      end
    end

    # The catalog so far.
    module Catalog
      def resource(type, title = nil)
        super if Puppet::Resource.type_and_title(type, title).last
      end

      def tags
        Puppet::Util.kukla_tags(super)
      end
    end

    # The parts that load at first need.
    module Preloaded
      def parts_for(constant)
        { PSON: 'three/pson', TemplateWrapper: %w[template three/template] }.fetch(constant) { super }
      end
    end

    Puppet::Parser::Functions.singleton_class.prepend(Functions)
    Kukla::Rich.singleton_class.prepend(Rich)
    Kukla::Preloaded.singleton_class.prepend(Preloaded)
    Puppet::Resource.prepend(Resource)
    Puppet::Resource::Catalog.prepend(Catalog)
  end
end

# Every object can be written as PSON.
class Object
  def to_pson(*)
    PSON.generate(self)
  end
end
