# frozen_string_literal: true

require 'erb'

module Puppet
  module Parser
    # What `self` is inside an ERB template.
    class TemplateWrapper
      include Util
      include Logging

      def initialize(scope)
        @__scope__ = scope
      end

      def scope
        @__scope__
      end

      def file
        @__file__
      end

      def file=(name)
        @__file__ = Files.find_template(name) or raise ParseError, "Could not find template '#{name}'"
      end

      def has_variable?(name) # rubocop:disable Naming/PredicateName -- Puppet's name for it
        scope.include?(name.to_s)
      end

      def classes
        scope.catalog.classes
      end

      def all_tags
        scope.catalog.tags
      end

      # For functions that render a template themselves.
      def result(source = nil)
        kukla_render(source || Kukla::Channel.ask('read', file), file, scope.to_hash)
      end

      def kukla_render(source, path, variables)
        @__file__ = path
        extend BareVariables if Kukla::SETUP['classic']
        variables.each do |name, value|
          instance_variable_set("@#{name.gsub(/\W/, '_')}", Kukla::Frame.current.watch(scope, name, value))
        end
        TemplateWrapper.kukla_compile(source, path).result(kukla_binding)
      end

      def to_s
        "template[#{file || 'inline'}]"
      end
      alias inspect to_s

      # Inline templates can be built from node data, so only those in files are kept.
      def self.kukla_compile(source, path)
        compile = -> { ERB.new(source, trim_mode: '-').tap { |template| template.filename = path } }
        path ? (@compiled ||= {})[[path, source]] ||= compile.call : compile.call
      end

      # In a classic site, a template may name a variable without its `@`.
      module BareVariables
        def method_missing(name, *)
          scope.include?(name.to_s) ? scope[name.to_s] : super
        end

        def respond_to_missing?(*)
          false
        end
      end

      private

      def kukla_binding
        binding
      end
    end
  end
end
