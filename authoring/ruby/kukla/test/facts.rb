# frozen_string_literal: true

module Kukla
  module Test
    # The facts of an example: its own, over the suite's defaults and those that the node's name gives.
    class Facts
      class << self
        # JSON is the quickest way to copy them, and to give every hash strings for keys. Still it is the largest cost
        # of an example, and most have the facts of the one before. A spec may change them in place, hence the digest.
        def json(example, node)
          facts = new(example, node)
          digest = facts.digest
          @json = JSON.generate(facts.to_h, allow_duplicate_key: true) unless digest == @digest
          @digest = digest
          @json
        end
      end

      def initialize(example, node)
        configuration = RSpec.configuration
        @node = node
        @own = example.kukla_has?(:facts) ? example.facts : {}
        @defaults = configuration.default_facts
        @environment = example.environment.to_s
        @is_named = example.kukla_has?(:node) && configuration.derive_node_facts_from_nodename
        @has_address = configuration.facter_implementation.to_s == 'facter'
      end

      def digest
        [@node, @own, @defaults, @environment, @is_named, @has_address].hash
      end

      # The name wins over the example's facts only if the example has given it.
      def to_h
        facts = with_names(@defaults.transform_keys(&:to_s)) { |own, derived| own.nil? ? derived : own }
        facts.update({ 'clientversion' => Puppet.version, 'environment' => @environment }, @own.transform_keys(&:to_s))
        facts = with_names(facts) { |_, derived| derived } if @is_named
        facts.transform_keys(&:downcase)
      end

      private

      # Yields the two values of a fact that is there already.
      def with_names(facts)
        names = { 'hostname' => @node.split('.').first, 'fqdn' => @node, 'domain' => @node.split('.', 2).last }
        networking = (facts['networking'] || {}).transform_keys(&:to_s).merge(names) { |_, *both| yield(*both) }
        facts.merge(names, legacy) { |_, *both| yield(*both) }.update('networking' => networking)
      end

      def legacy
        { 'clientcert' => @node, 'ipaddress6' => ('FE80:0000:0000:0000:AAAA:AAAA:AAAA' if @has_address) }.compact
      end
    end
  end
end
