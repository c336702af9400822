# frozen_string_literal: true

module Puppet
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

    def metadata_file
      File.join(path, 'metadata.json')
    end

    def metadata
      File.exist?(metadata_file) ? JSON.parse(File.read(metadata_file)) : {}
    end

    def has_metadata? # rubocop:disable Naming/PredicateName -- Puppet's name for it
      !metadata.empty?
    end

    def plugin_directory
      File.join(path, 'lib')
    end

    { file: 'files', template: 'templates', manifest: 'manifests', plugin: 'lib' }.each do |kind, folder|
      define_method(kind) { |name| File.join(path, folder, *name).then { |found| found if File.exist?(found) } }
      define_method("#{kind}s") { File.join(path, folder) }
      define_method("#{kind}s?") { File.exist?(File.join(path, folder)) }
    end

    def forge_name
      metadata['name']&.tr('-', '/')
    end

    %w[author dependencies license source summary version].each { |field| define_method(field) { metadata[field] } }
  end

  # The node that is being compiled.
  class Node
    include Kukla::Partial

    Facts = Struct.new(:name, :values) do # rubocop:disable Lint/StructNewOverride -- Puppet's name for it
      extend Kukla::Partial
      singleton_class.alias_method :indirection, :itself

      # Those of the node that is being compiled, or that a report is from.
      def self.find(name, _options = nil)
        raise Kukla::Unsupported, "Finding another node's facts" unless name == Node.new.name

        Kukla::Channel.ask('node_facts')&.then { |values| new(name, values) }
      end
    end

    # The environment that the worker belongs to.
    class Environment
      include Kukla::Probed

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

      def modulepath
        Kukla::Channel.ask('modulepath')
      end
      alias full_modulepath modulepath

      def known_resource_types
        Parser::Definitions
      end

      def self.get(name)
        name.to_s == CURRENT.to_s ? CURRENT : raise(Kukla::Unsupported, 'Another environment')
      end
      singleton_class.alias_method :get!, :get

      CURRENT = new
    end

    def name
      Kukla::Channel.ask('node_name')
    end

    def classes
      Kukla::Channel.ask('node_classes')
    end

    def trusted_data
      Kukla::Frame.deep_freeze(Kukla::Channel.ask('node_trusted'))
    end

    def facts
      Facts.new(name, Parser::Scope.kukla_top.facts)
    end

    def parameters
      Parser::Scope.kukla_top.facts.merge(Kukla::Channel.ask('node_parameters'))
    end

    def environment
      Environment::CURRENT
    end
  end
end
