# frozen_string_literal: true

require 'kukla/test/facts'

module Kukla
  module Test
    # A parameter that is Puppet code.
    RawString = Struct.new(:code) do
      undef_method :to_a
      alias_method :inspect, :code
    end

    # Ruby's values as Puppet code. What has no literal there, such as nil, becomes a bare word, as in rspec-puppet.
    module Literal
      class << self
        def of(value)
          case value
          when Hash then "{ #{value.map { |key, item| "#{of(key)} => #{of(item)}" }.join(', ')} }"
          when Array then "[ #{value.map { |item| of(item) }.join(', ')} ]"
          when :default, :undef then value.to_s
          when Symbol then of(value.to_s)
          else value.inspect.gsub('$', '\$')
          end
        end

        def attributes(values)
          values.map { |name, value| "#{name} => #{of(value)}" }.join(', ')
        end

        def title(title)
          return "[#{title.map { |one| title(one) }.join(', ')}]" if title.is_a?(Array)

          title.include?("'") ? title.inspect : "'#{title}'"
        end
      end
    end

    # All that a compile depends on, gathered from an example's `let`s and RSpec's configuration.
    class Scenario
      MODULE_HIERA = %i[disable_module_hiera fixture_hiera_configs use_fixture_spec_hiera].freeze

      def initialize(example, node)
        @example = example
        @node = node
        @configuration = RSpec.configuration
      end

      # As JSON.
      def dump(code)
        refuse_module_hiera
        rest = JSON.generate({ code: manifest(code), node: @node, settings: Settings.for_compiler, spec: spec,
                               parameters: layered(:node_params), extensions: layered(:trusted_facts),
                               external: layered(:trusted_external_data), has_server_facts: server_facts? })
        -%(#{rest.chop},"facts":#{Facts.json(@example, @node)}})
      end

      private

      def refuse_module_hiera
        option = MODULE_HIERA.find { |name| ![nil, false, {}].include?(@configuration.public_send(name)) }
        Test.unsupported!("the option `#{option}` is set") if option
      end

      def manifest(code)
        [Settings.site, lines(:pre_condition), code, lines(:post_condition)].compact.join("\n")
      end

      def lines(name)
        text = given(name)
        text.is_a?(Array) ? text.compact.join("\n") : text
      end

      def given(name)
        @example.public_send(name) if @example.kukla_has?(name)
      end

      def layered(name)
        @configuration.public_send(:"default_#{name}").merge(given(name) || {})
      end

      def server_facts?
        @configuration.trusted_server_facts || !Releases.old?('rspec-puppet')
      end

      def spec
        @example.class.parent_groups.last.metadata[:absolute_file_path] if OPTIONS['watch']
      end
    end
  end
end
