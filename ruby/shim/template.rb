# frozen_string_literal: true

require 'erb'

module Puppet
  module Parser
    # What `self` is inside an ERB template.
    class TemplateWrapper
      include Kukla::Loading::CatchingUp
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
        variables.each do |name, value|
          instance_variable_set("@#{name.gsub(/\W/, '_')}", kukla_watch(name, value))
        end
        TemplateWrapper.kukla_compile(source, path).result(kukla_binding)
      end

      def to_s
        "template[#{file || 'inline'}]"
      end
      alias inspect to_s

      # Inline templates can be built from node data, so only those in files are kept.
      def self.kukla_compile(source, path)
        compile = lambda do
          ERB.new(Kukla::Preloaded.provide_tested(source), trim_mode: '-').tap { |template| template.filename = path }
        end
        path ? (@compiled ||= {})[[path, source]] ||= compile.call : compile.call
      end

      private

      def kukla_watch(name, value)
        Kukla::Frame.current.watch(scope, name, value)
      end

      def kukla_binding
        binding
      end
    end
  end
end
