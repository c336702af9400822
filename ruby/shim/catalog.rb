# frozen_string_literal: true

module Puppet
  # A resource of the catalog so far, or a reference to one. Ruby can read it but not change it.
  class Resource
    include Kukla::Partial
    attr_reader :type, :title

    BARE = { 'namevar' => 'name', 'parameters' => {}, 'tags' => [] }.freeze
    Param = Struct.new(:name, :value)

    # The catalog so far.
    class Catalog
      include Kukla::Partial

      def resource(type, title = nil)
        Resource.kukla_from(Kukla::Channel.ask('resource', *Resource.type_and_title(type, title)))
      end

      def resources
        Kukla::Channel.ask('resources').map { |type, title| Resource.new(type, title, nil) }
      end

      def classes
        Kukla::Channel.ask('classes')
      end

      def tags
        Kukla::Channel.ask('catalog_tags')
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
        type, title = Regexp.last_match.captures if title.nil? && /\A([^\[\]]+)\[(.*)\]\z/m =~ type.to_s
        type = capitalize(type)
        [type, type == 'Class' && title != 'main' ? capitalize(title) : title]
      end

      def kukla_from(details)
        new(details['type'], details['title'], details) if details
      end

      private

      def capitalize(name)
        name.to_s.delete_prefix('::').split('::').map(&:capitalize).join('::')
      end
    end

    # With nil for `details`, they are fetched when they are first read.
    def initialize(type, title = nil, details = BARE)
      @type, @title = Resource.type_and_title(type, title)
      @details = details
    end

    def ref
      "#{type}[#{title}]"
    end
    alias to_s ref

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

      values[attribute.to_s == 'name' ? details['namevar'] : attribute.to_s]
    end

    def parameters
      values.to_h { |name, value| [name.to_sym, Param.new(name.to_sym, value)] }
    end

    def keys
      parameters.keys
    end

    def each(&block)
      values.transform_keys(&:to_sym).each(&block)
    end

    def to_hash
      { details['namevar'] => title }.merge(values).transform_keys(&:to_sym)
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

  # A module of the environment.
  class Module
    include Kukla::Partial
    attr_reader :name, :path

    def self.find(name, _environment = nil)
      Node::Environment::CURRENT.module(name)
    end

    def initialize(name, path)
      @name = name
      @path = path
    end

    def metadata
      file = File.join(path, 'metadata.json')
      File.exist?(file) ? JSON.parse(File.read(file)) : {}
    end

    def forge_name
      metadata['name']&.tr('-', '/')
    end

    %w[author dependencies license source summary version].each { |field| define_method(field) { metadata[field] } }
  end

  # The node that is being compiled.
  class Node
    include Kukla::Partial
    Facts = Struct.new(:name, :values) # rubocop:disable Lint/StructNewOverride -- Puppet's name for it

    # The environment that the worker belongs to.
    class Environment
      include Kukla::Partial

      def name
        to_s.to_sym
      end

      def to_s
        Kukla::SETUP['environment'].dup
      end

      def modules
        @modules ||= Kukla::Channel.ask('modules').map { |name, path| Module.new(name, path) }
      end

      def module(name)
        modules.find { |found| found.name == name.to_s }
      end

      def module_by_forge_name(name)
        modules.find { |found| found.forge_name == name }
      end

      CURRENT = new
    end

    def name
      Kukla::Channel.ask('node_name')
    end

    def facts
      Facts.new(name, Parser::Scope::TOP.facts)
    end

    def parameters
      Parser::Scope::TOP.facts.merge(Kukla::Channel.ask('node_parameters'))
    end

    def environment
      Environment::CURRENT
    end
  end

  module Pops
    module Evaluator
      # The one helper of Puppet's evaluator that stdlib uses.
      module Runtime3ResourceSupport
        extend Kukla::Partial

        def self.find_resource_type_or_class(_scope, name)
          name
        end
      end
    end
  end
end
