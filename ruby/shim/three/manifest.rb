# frozen_string_literal: true

module Puppet
  # Manifests in Ruby.
  module DSL
    # What `self` is at the top of a manifest. The compiler has read the names and parameters, so it keeps the bodies.
    class ResourceTypeAPI
      def self.kukla_bodies(path)
        (@bodies ||= {})[path] ||= new.kukla_load(path)
      end

      def kukla_load(path)
        @kukla_bodies = []
        instance_eval(Kukla::Channel.ask('read', path), path)
        @kukla_bodies
      end

      def hostclass(*, &body)
        @kukla_bodies << body
      end
      alias define hostclass
    end

    # What `self` is in the body of a class or a defined type.
    class ResourceAPI
      # The value of a declaration, which Ruby code cannot look into.
      Declared = Class.new { include Kukla::Partial }

      attr_reader :scope

      def initialize(scope)
        @scope = scope
      end

      def kukla_run(path, index, variables)
        variables.each { |name, value| instance_variable_set("@#{name}", value) }
        body = ResourceTypeAPI.kukla_bodies(path).fetch(index)
        instance_eval(&body) if body
        nil
      end

      def resource
        scope.resource
      end

      def environment
        scope.environment
      end

      def create_resource(type, titles, attributes = nil)
        Kukla::Frame.current.write_back
        scope.ask('declare', "#{@kukla_form}#{type}", titles, attributes || {})
        [titles].flatten(1).map { Declared.new }
      end

      def call_function(name, arguments)
        Parser::Functions.function(name) && scope.__send__("function_#{name}", *arguments)
      end

      { virtual: '@', export: '@@' }.each do |name, form|
        define_method(name) do |resources = nil, &body|
          raise Kukla::Unsupported, "`#{name}` with resources rather than a block" if resources

          kukla_declaring(form, &body)
        end
      end

      # Ruby's own `exec` would hide the resource type, and replace the worker.
      def exec(*)
        raise Kukla::Unsupported, '`exec` in a manifest, other than through `create_resource`,'
      end

      def method_missing(name, *arguments)
        is_type = %i[class node].include?(name) || scope.ask('has_resource_type', name.to_s)
        return create_resource(name, arguments[0], arguments[1]) if is_type

        name = :include if name == :acquire
        Parser::Functions.function(name) ? call_function(name, arguments) : super
      end

      def respond_to_missing?(*)
        false
      end

      private

      def kukla_declaring(form, &body)
        outer = @kukla_form
        @kukla_form = [outer.to_s, form].max
        instance_eval(&body)
      ensure
        @kukla_form = outer
      end
    end
  end
end
