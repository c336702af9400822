# frozen_string_literal: true

module Kukla
  # Scopes in Puppet 3.
  module Three
    # Puppet 3's scope. An unknown variable is `nil`, and one that is `undef` has that symbol.
    module Scope
      def lookupvar(name, _options = nil)
        raise Puppet::ParseError, "a variable's name must be a String, not #{name.class}" unless name.is_a?(String)

        Frame.current.read(self, name) do
          found = ask('variable', name)
          ask('require_variable', name) if found.empty?
          Three.unwrap(found.first)
        end
      end
      alias [] lookupvar

      def call_function(name, arguments)
        return Three.unwrap(super) unless legacy_functions.kukla_find(name)

        __send__("function_#{name}", arguments)
      end

      # The function gets the caller's very values, so what it changes in them goes back with its result.
      def kukla_call_legacy(name, path, arguments)
        legacy_functions.kukla_load(name, path)
        given = arguments.map { |argument| Three.unwrap(argument) }
        before = Kukla::Frame.digest(given)
        result = __send__("function_#{name}", given.dup)
        Kukla::Frame.digest(given) == before ? [result] : [result, given]
      end

      def tags
        resource.tags
      end

      def facts
        Channel.ask('node_facts')
      end

      def known_resource_types
        environment.known_resource_types
      end

      def find_resource_type(name)
        find_builtin_resource_type(name) || find_defined_resource_type(name)
      end

      def find_builtin_resource_type(name)
        Puppet::Type.type(name)
      end

      def find_defined_resource_type(name)
        find_definition(name)
      end

      def lookuptype(name)
        find_definition(name) || find_hostclass(name)
      end

      def unset_ephemeral_var(level = :all)
        pop_ephemerals(level == :all ? 0 : level)
      end

      private

      def legacy_functions
        Puppet::Parser::Functions
      end
    end

    # The language's rules, as methods of the class.
    module ScopeClass
      def true?(value)
        !['', :undef, nil, false].include?(value)
      end

      def number?(value)
        case value
        when Numeric then value
        when /^-?\d+(?:\.\d+|(?:\.\d+)?e\d+)$/ then value.to_f
        when /^0x\h+$/i then value.to_i(16)
        when /^0[0-7]+$/ then value.to_i(8)
        when /^-?\d+$/ then value.to_i
        end
      end
    end

    # Bytes that are not UTF-8 are a string like any other.
    def self.unwrap(value)
      value.is_a?(Puppet::Pops::Types::PBinaryType::Binary) ? value.binary_buffer.force_encoding('UTF-8') : value
    end

    Puppet::Parser::Scope.prepend(Scope)
    Puppet::Parser::Scope.extend(ScopeClass)
  end
end
