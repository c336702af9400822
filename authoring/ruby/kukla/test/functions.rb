# frozen_string_literal: true

require 'kukla/test/open_compile'
require 'kukla/test/matchers/run'

module Kukla
  module Test
    # The subject of a function's examples.
    class FunctionSubject
      attr_reader :func_name, :func

      def initialize(name, scope)
        @func_name = name
        @scope = scope
        @func = OpenCompile.ruby_function(name) || ->(from, *all, &block) { from.call_function(name, all, &block) }
      end

      # The arguments are frozen, as many of a manifest's values are.
      def execute(*arguments, &block)
        Test.unsupported!('it calls a function after it has looked at the catalog') unless OpenCompile.leading?
        func.call(@scope, *frozen(arguments), &block)
      end

      def call(_scope, *arguments)
        execute(*arguments)
      end

      private

      def frozen(value)
        value.each { |part| frozen(part) } if value.is_a?(Array) || value.is_a?(Hash)
        value.is_a?(Array) || value.is_a?(Hash) || value.is_a?(String) ? value.freeze : value
      end
    end

    # The catalog that an example's calls have added to.
    class CalledCatalog < Catalog
      private

      def kukla_compile
        answer = OpenCompile.close(keep: true) or Test.unsupported!('the catalog of its calls is no longer kept')
        raise Errors.from(answer['error']) if answer.key?('error')

        @id = Catalog.latest = answer['id']
      end
    end

    # In spec/functions.
    module FunctionExample
      include Example

      def self.included(group)
        group.after { OpenCompile.close }
      end

      def subject
        @subject ||= find_function
      end

      def find_function(name = self.class.top_level_description)
        from = scope
        FunctionSubject.new(name, from) if OpenCompile.function?(name)
      end

      def scope
        @scope ||= begin
          Settings.values['ruby_mode'] = 'worker' # So that all Ruby sees the example's mocks.
          OpenCompile.open(@kukla_scenario = kukla_scenario)
          Puppet::Parser::Scope.kukla_top
        end
      end

      def call_function(name, *arguments)
        scope.call_function(name, arguments)
      end

      def catalogue
        @catalogue ||= scope.then { CalledCatalog.new([@kukla_scenario]) }
      end

      def run
        Run.new
      end

      # Whatever of Puppet's a Ruby function calls is an object of this process.
      def kukla_sees_mocks?
        name = self.class.top_level_description
        %W[puppet/functions/#{name.gsub('::', '/')} puppet/parser/functions/#{name}].any? { |file| Loading.find(file) }
      end

      private

      def kukla_start
        @subject = @scope = @catalogue = nil
        super
      end

      Mocks.faithful do
        example = RSpec.current_example&.example_group_instance
        example.is_a?(FunctionExample) && example.kukla_sees_mocks?
      end
    end
  end
end
