# frozen_string_literal: true

module Puppet
  # A resource of the catalog so far, or a reference to one.
  class Resource
    include Kukla::Partial
    include Enumerable
    attr_reader :type, :title

    BARE = { 'namevar' => 'name', 'parameters' => {}, 'tags' => [] }.freeze

    # An attribute with its value.
    class Param
      include Kukla::Partial
      attr_reader :name, :value

      def initialize(details)
        @name = details[:name].to_sym
        @value = details[:value]
      end
    end

    # The catalog so far.
    class Catalog
      include Kukla::Probed

      def resource(type, title = nil)
        Resource.kukla_from(Kukla::Channel.ask('resource', *Resource.type_and_title(type, title)))
      end

      def resources
        resource_keys.map { |type, title| Parser::Resource.new(type, title).kukla_declared(nil) }
      end
      alias vertices resources

      def resource_keys
        Kukla::Channel.ask('resources')
      end

      def resource_refs
        resources.map(&:ref)
      end

      def classes
        Kukla::Channel.ask('classes')
      end

      def tags
        Kukla::Channel.ask('catalog_tags')
      end

      def tagged?(*names)
        names.any? { |tag| tags.include?(tag.to_s.downcase) }
      end

      def name
        Node.new.name
      end

      def environment
        Node::Environment::CURRENT.to_s
      end
    end

    class << self
      def type_and_title(type, title)
        return type_and_title(title.to_s.end_with?(']') ? title.to_s : "Class[#{title}]", nil) if type.nil?

        type, title = Regexp.last_match.captures if title.nil? && /\A([^\[\]]+)\[(.*)\]\z/m =~ type.to_s
        type = capitalize(type)
        [type, type == 'Class' && title != 'main' ? capitalize(title) : title]
      end

      def kukla_from(details)
        Parser::Resource.new(details['type'], details['title']).kukla_declared(details) if details
      end

      private

      def capitalize(name)
        name.to_s.delete_prefix('::').split('::').map(&:capitalize).join('::')
      end
    end

    def initialize(type, title = nil, options = {})
      @type, @title = Resource.type_and_title(type, title)
      unknown = options.keys - %i[parameters scope source file line]
      raise Kukla::Unsupported, "A resource's option `#{unknown.first}`" if unknown.any?

      given = options.fetch(:parameters, {}).map { |entry| entry.is_a?(Param) ? [entry.name, entry.value] : entry }
      @details = BARE.merge('parameters' => given.to_h.transform_keys(&:to_s))
    end

    # With nil for `details`, they are fetched when they are first read.
    def kukla_declared(details)
      @is_declared = true
      @details = details
      self
    end

    def ref
      "#{type}[#{title}]"
    end
    alias to_s ref
    alias to_ref ref

    def inspect
      "#{ref}#{to_hash.inspect}"
    end

    def ==(other)
      other.is_a?(Resource) && other.ref == ref
    end

    def name
      [type, title].join('/')
    end

    def [](attribute)
      return title if attribute.to_s == 'title'

      values[attribute.to_s]
    end

    def parameters
      values.to_h { |name, value| [name.to_sym, Param.new(name: name, value: value)] }
    end

    def keys
      parameters.keys
    end

    def each(&block)
      parameters.each(&block)
    end

    def include?(attribute)
      values.key?(attribute.to_s)
    end

    def to_hash
      { details['namevar'] => title }.merge(values.compact).transform_keys(&:to_sym)
    end

    %w[tags file line exported virtual].each { |detail| define_method(detail) { details[detail] } }
    alias exported? exported
    alias virtual? virtual

    def tagged?(*names)
      names.any? { |tag| tags.include?(tag.to_s.downcase) }
    end

    def class?
      type == 'Class'
    end

    def kukla_dump
      Kukla::Channel.ask('reference', type, title).kukla_dump
    end

    private

    def values
      @values ||= Parser::Functions::Values.with_references(details['parameters'])
    end

    def details
      @details ||= Kukla::Channel.ask('resource', type, title)
    end
  end

  module Parser
    # A resource that is in the catalog, or that Ruby code makes in order to add it.
    class Resource < Puppet::Resource
      def name
        self[:name] || title
      end
      alias path to_s

      def resource_type
        class? ? Definition.kukla_find(:hostclass, title) : Definition.kukla_find(:definition, type) || Type.type(type)
      end

      def set_parameter(name, value = nil)
        return set_parameter(name.name, name.value) if name.is_a?(Param)

        Kukla::Channel.ask('set_attribute', ref, name.to_s, value) if @is_declared
        values[name.to_s] = value
      end
      alias []= set_parameter

      def tag(*names)
        raise Kukla::Unsupported, 'Tagging a resource before it is added' unless @is_declared

        Kukla::Channel.ask('tag', ref, names)
        @details = nil
      end

      def kukla_declare(scope)
        scope.call_function('create_resources', [type.downcase, { title => values }])
        kukla_declared(nil)
      end
    end
  end

  module Pops
    module Evaluator
      # The helpers of Puppet's evaluator that stdlib uses.
      module Runtime3ResourceSupport
        extend Kukla::Partial

        def self.find_resource_type(_scope, name)
          name if Kukla::Channel.ask('has_resource_type', name.to_s)
        end

        def self.find_resource_type_or_class(scope, name)
          find_resource_type(scope, name) || scope.find_hostclass(name)
        end
      end
    end
  end
end
