# frozen_string_literal: true

module Puppet
  module Parser
    # The running compile.
    class Compiler
      include Kukla::Probed

      def node
        Node.new
      end

      def catalog
        Resource::Catalog.new
      end

      def environment
        Node::Environment::CURRENT
      end

      def loaders
        Kukla::Functions::Loader
      end

      def topscope
        Scope.kukla_top
      end

      def findresource(*reference)
        catalog.resource(*reference)
      end

      def resources
        catalog.resources
      end

      def classlist
        catalog.classes
      end

      def add_resource(scope, resource)
        resource.kukla_declare(scope)
      end

      CURRENT = new
    end

    # A class, a defined type or a node, as it is written.
    class Definition
      include Kukla::Partial
      attr_reader :type, :name

      # Stands for a parameter's default, which Ruby code cannot look into.
      Expression = Class.new { include Kukla::Partial }

      def self.kukla_find(type, name)
        new(type, name.to_s.delete_prefix('::').downcase).then { |found| found if found.kukla_details }
      end

      def initialize(type, name, module_name = nil)
        @type = type
        @name = name
        @module_name = module_name
      end

      def module_name
        @module_name || detail('module_name')
      end

      %w[file line].each { |field| define_method(field) { detail(field) } }

      def arguments
        detail('has_default').transform_values { |has_default| Expression.new if has_default }
      end

      def kukla_details
        @kukla_details ||= Kukla::Channel.ask('definition', type.to_s, name)
      end

      private

      def detail(field)
        (kukla_details or raise Kukla::Unsupported, 'The definition of a node or of the main class')[field]
      end
    end

    # Finds what the environment defines.
    module Definitions
      extend Kukla::Partial

      %i[hostclass definition].each do |type|
        define_singleton_method("find_#{type}") { |name| Definition.kukla_find(type, name) }
      end
    end

    # Files in modules.
    module Files
      def self.find_template(name, _environment = nil)
        Kukla::Channel.ask('find_template', name)
      end

      def self.find_file(name, _environment = nil)
        Kukla::Channel.ask('find_file', name)
      end
    end
  end
end
