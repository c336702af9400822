# frozen_string_literal: true

module Kukla
  module Test
    # A resource of a finished catalog.
    class Resource < Puppet::Resource
      attr_reader :parameters, :sensitive_parameters

      def initialize(details) # rubocop:disable Lint/MissingSuper -- that is for a resource under construction
        @details = details
        @type, @title = details.values_at('type', 'title')
        @parameters = details['parameters'].transform_keys(&:to_sym)
        @sensitive_parameters = details['sensitive'].map(&:to_sym)
      end

      def [](attribute)
        parameters[kukla_attribute(attribute)]
      end

      def include?(attribute)
        parameters.key?(kukla_attribute(attribute))
      end

      def to_hash
        parameters.dup
      end

      # Whether its type is written in Ruby.
      def builtin_type?
        details.key?('keys')
      end

      def key_attributes
        details.fetch('keys', ['name']).map(&:to_sym)
      end

      def uniqueness_key
        parameters.values_at(*key_attributes)
      end

      # The attribute that a title sets, if it sets only one.
      def kukla_namevar
        key_attributes.include?(:name) ? :name : key_attributes.first
      end

      private

      def kukla_attribute(attribute)
        name = attribute.to_s.downcase.to_sym
        name == :name && key_attributes.one? ? kukla_namevar : name
      end
    end

    # A parameter that is passed as `Sensitive`, or a value that one must have.
    class Sensitive < Puppet::Pops::Types::PSensitiveType::Sensitive
      def sensitive?
        true
      end

      def inspect
        "Sensitive(#{unwrap.inspect})"
      end

      def to_s
        Releases.old?('rspec-puppet') ? super : inspect
      end

      def ==(other)
        return false unless other.respond_to?(:unwrap)

        unwrap.is_a?(Regexp) ? unwrap.match?(other.unwrap) : unwrap == other.unwrap
      end
    end
  end
end
