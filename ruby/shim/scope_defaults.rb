# frozen_string_literal: true

module Puppet
  module Parser
    # A scope's resource defaults. A function may give one scope a `lookupdefaults` of its own, as those that put a
    # class into noop do. The compiler then asks it about every resource that is declared there or below.
    class Scope
      # Puppet's evaluator would call a replacement for one of these, and kukla's would not.
      USED_BY_PUPPET = %i[lookupvar setvar \[\] \[\]= exist? bound? define_settings newscope].freeze

      # The part of Puppet's table of defaults that such code writes to.
      class Defaults
        include Kukla::Partial

        def initialize(scope, type)
          @scope = scope
          @type = type
        end

        def []=(name, parameter)
          @scope.ask('set_default', @type, name.to_s, parameter.value)
        end
      end

      def lookupdefaults(type)
        ask('defaults', type).to_h { |name, value| [name.to_sym, Resource::Param.new(name: name, value: value)] }
      end

      def define_settings(type, parameters)
        [parameters].flatten.each { |parameter| Defaults.new(self, type)[parameter.name] = parameter }
      end

      def extend(*extensions)
        super.tap { extensions.flat_map(&:instance_methods).each { |name| singleton_method_added(name) } }
      end

      private

      def singleton_method_added(name)
        super
        if name == :lookupdefaults
          @defaults ||= Hash.new { |_, type| Defaults.new(self, type) }
          Kukla::Session[:computing_scopes][ask('compute_defaults')] = self
        elsif USED_BY_PUPPET.include?(name)
          raise Kukla::Unsupported, "Replacing a scope's `#{name}`"
        end
      end
    end
  end
end
