# frozen_string_literal: true

module Kukla
  # Templates in Puppet 3.
  module Three
    # In Puppet 3 a template may name a variable without its `@`, and then finds it as a manifest would.
    module Template
      def tags
        scope.tags
      end

      def memory
        raise Unsupported, "A template's method `memory`, which hides the variable,"
      end

      def method_missing(name, *)
        value = scope[name.to_s] if scope.include?(name.to_s)
        value.nil? ? raise(Puppet::ParseError, "could not find a value for `#{name}`") : value
      end

      def respond_to_missing?(*)
        false
      end

      # `-%>` takes a line feed, but not a carriage return before one.
      def kukla_render(source, path, variables)
        @__source__ = Three.unwrap(source)
        untrimmed = @__source__.b.gsub(/<%%|<%.*?(?<!%)%>(?:\r\n)?/m) { |tag| tag.sub(/-%>\r\n\z/, "%>\r\n") }
        super(untrimmed.force_encoding('UTF-8'), path, variables)
      end

      private

      def kukla_watch(name, value)
        super("@#{name}", Three.unwrap(value))
      end

      # The local variables of the method that runs a template in Puppet.
      def kukla_binding
        locals = { string: @__source__, template_source: file || 'inline template', result: nil }
        kukla_blank_binding.tap { |blank| locals.each { |name, value| blank.local_variable_set(name, value) } }
      end
    end

    Puppet::Parser::TemplateWrapper.alias_method(:kukla_blank_binding, :kukla_binding)
    Puppet::Parser::TemplateWrapper.prepend(Template)
  end
end
