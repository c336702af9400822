# frozen_string_literal: true

require 'kukla/test/scenario'
require 'kukla/test/matchers/contain'
require 'kukla/test/matchers/count'
require 'kukla/test/matchers/compile'

module Kukla
  # The kinds of example.
  module Test
    # What every kind of example can call.
    module Example
      include Matchers

      def subject
        -> { catalogue }
      end

      def environment
        'rp_env'
      end

      def class_name
        self.class.top_level_description.downcase
      end

      def ref(type, title)
        RawString.new("#{type}['#{title}']")
      end

      def sensitive(value)
        Sensitive.new(value)
      end

      # RSpec's `respond_to?` is slow to say no.
      def kukla_has?(name)
        singleton_class.public_method_defined?(name)
      end

      private

      # rspec-puppet reads the settings and the facts before any of the example's own hooks runs.
      def kukla_start
        Mocks.reset
        Settings.start(self)
        facts.to_hash if kukla_has?(:facts)
      end

      def kukla_node
        kukla_has?(:node) ? node : Puppet[:certname]
      end

      def kukla_scenario(code = nil)
        Scenario.new(self, kukla_node).dump(code)
      end
    end

    # An example about a catalog.
    module CatalogExample
      include Example

      def catalogue
        @catalogue ||= kukla_catalog('catalog')
      end

      def exported_resources
        -> { kukla_catalog('exports') }
      end

      private

      def kukla_start
        @catalogue = nil
        super
      end

      def kukla_catalog(part)
        Catalog.of(kukla_scenario(kukla_code), part, kukla_module)
      end

      def kukla_module
        class_name.split('::').first
      end
    end

    # In spec/classes.
    module ClassExample
      include CatalogExample

      private

      def kukla_code
        Coverage.add_filter('class', class_name)
        given = params if kukla_has?(:params)
        given.nil? || given == {} ? "include #{class_name}" : "class { '#{class_name}': #{Literal.attributes(given)} }"
      end
    end

    # In spec/defines.
    module DefineExample
      include CatalogExample

      private

      def kukla_code
        Coverage.add_filter(class_name, title)
        "#{class_name} { #{Literal.title(title)}: #{Literal.attributes(params) if kukla_has?(:params)} }"
      end
    end

    # In spec/hosts.
    module HostExample
      include CatalogExample

      private

      def kukla_node
        kukla_has?(:node) ? node : class_name
      end

      def kukla_code; end

      def kukla_module; end
    end

    autoload :FunctionExample, 'kukla/test/functions'
    autoload :TypeAliasExample, 'kukla/test/type_aliases'
  end
end
