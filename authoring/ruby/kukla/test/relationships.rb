# frozen_string_literal: true

module Kukla
  module Test
    # Whether one resource comes before another, or notifies it, as rspec-puppet sees that. It follows chains of one
    # metaparameter from the two resources and from their containers, which is less than the agent's whole graph.
    class Relationships
      AUTOREQUIRING = %w[Exec File Package User].freeze

      def initialize(catalog)
        @catalog = catalog
        @reached = {}
        @lineages = {}
      end

      def precedes?(first, second)
        any_pair?(first, second) do |earlier, later, reach|
          after = reach[earlier, :before] | reach[earlier, :notify]
          before = reach[later, :require] | reach[earlier, :subscribe]
          after.include?(later.ref) || before.include?(earlier.ref) || after.intersect?(before)
        end
      end

      def notifies?(first, second)
        any_pair?(first, second) do |sender, receiver, reach|
          reach[sender, :notify].include?(receiver.ref) || reach[receiver, :subscribe].include?(sender.ref)
        end
      end

      # By its title, an alias, or its name.
      def find(reference)
        @catalog.resource(reference.to_s) || named(*reference.to_s.match(/\A(.+?)\[(.*)\]\z/m).captures)
      end

      private

      # Automatic relationships take more work to learn, and few examples are about them.
      def any_pair?(first, second)
        return false unless first && second

        pairs = lineage(first).product(lineage(second))
        [false, true].any? do |automatic|
          reach = ->(resource, kind) { @reached[[resource.ref, kind, automatic]] ||= reach(resource, kind, automatic) }
          pairs.any? { |one, other| yield one, other, reach }
        end
      end

      def lineage(resource)
        @lineages[resource.ref] ||=
          [resource, *@catalog.kukla_job('containers', resource.ref).filter_map { @catalog.resource(_1) }]
      end

      def reach(start, kind, automatic)
        queue = [start]
        queue.each_with_object(Set.new) do |resource, found|
          references = neighbours(resource, kind, automatic)
          found.merge(references)
          queue.concat(references.filter_map { |reference| find(reference) }.uniq - queue)
        end
      end

      # Automatic ones count as their type spells them.
      def neighbours(resource, kind, automatic)
        validate(resource, kind) unless automatic
        written = [resource[kind]].flatten.compact.filter_map { |reference| find(reference)&.ref }
        automatic ? written + @catalog.kukla_automatic.dig(resource.ref, kind).to_a : written
      end

      # To learn a resource's automatic relationships, rspec-puppet has its type validate it.
      def validate(resource, kind)
        if AUTOREQUIRING.include?(resource.type)
          fault = @catalog.kukla_job('fault', resource.type, resource.title) if kind == :require
          raise Errors.from('message' => fault) if fault
        elsif adds_by_itself?(resource.type, kind)
          @catalog.kukla_validate(resource.ref)
        end
      end

      def adds_by_itself?(type, kind)
        @catalog.kukla_job('is_of_module', type) &&
          Puppet::Type.type(type).kukla_automatic.any? { |(relation, _), _| relation.to_sym == kind }
      end

      def named(type, name)
        @catalog.kukla_job('named', type, name)&.then { |title| @catalog.resource(type, title) }
      end
    end
  end
end
