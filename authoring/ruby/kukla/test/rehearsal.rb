# frozen_string_literal: true

module Kukla
  module Test
    # What an agent would make of a catalog. Modules' types validate their resources here, and see this object as their
    # catalog. The agent's own code validates the rest, and orders them all.
    class Rehearsal
      include Partial

      def initialize(catalog, scenario)
        @catalog = catalog
        @resources = {}
        @errors = {}
        Facter.kukla_scenario = scenario
        catalog.kukla_job('primitives').each { |details| admit(details) }
      end

      # Describes one if there is one. It raises if a resource is invalid.
      def kukla_cycle
        @kukla_cycle ||= @catalog.kukla_job('rehearse', summaries { |it| it.kukla_automatic + it.kukla_added })
        kind, message, reference = @kukla_cycle
        case kind
        when 'invalid' then raise @errors[reference] || Errors.from('message' => message)
        when 'inconsistent' then raise ArgumentError, message
        when 'unjudged' then Test.unsupported!(message)
        else message
        end
      end

      def kukla_validate(reference)
        raise @errors[reference] if @errors.key?(reference)
      end

      def kukla_automatic
        @kukla_automatic ||= @catalog.kukla_job('automatic', summaries(&:kukla_automatic)).transform_values do |edges|
          edges.group_by { |relation, _| relation.to_sym }.transform_values { |group| group.map(&:last) }
        end
      end

      def kukla_job(...)
        @catalog.kukla_job(...)
      end

      def resources
        @resources.values.map(&:call)
      end
      alias vertices resources

      def resource(type, title = nil)
        type, title = Puppet::Resource.type_and_title(type.is_a?(Class) ? type.name : type, title)
        found = @catalog.resource(type, title.to_s)
        return @resources[found.ref]&.call if found

        resources_of(type).find { |it| it.isomorphic? && it.name.to_s == title.to_s }
      end

      def resource_refs
        @resources.keys
      end

      def resource_keys
        resource_refs.map { |reference| Puppet::Resource.type_and_title(reference, nil) }
      end

      %i[classes environment name tags].each { |field| define_method(field) { @catalog.public_send(field) } }

      def host_config?
        true
      end

      private

      def resources_of(type)
        @resources.select { |reference, _| reference.start_with?("#{type}[") }.values.map(&:call)
      end

      # Puppet's own types come without their parameters, which few neighbours ask for.
      def admit(details)
        type, title = details.values_at('type', 'title')
        return admit_own(Resource.new(details)) if details.key?('parameters')

        made = nil
        @resources["#{type}[#{title}]"] = lambda do
          made ||= Puppet::Type.type(type).kukla_unchecked(title, self) { @catalog.resource(type, title).to_hash }
        end
      end

      def admit_own(declared)
        made = Puppet::Type.type(declared.type).kukla_validated(declared, self)
        (@own ||= {})[declared.ref] = made
        @resources[declared.ref] = -> { made }
      rescue StandardError => e
        @errors[declared.ref] = e
      end

      # Their relationships are asked for only once all are valid, as those may look at any neighbour.
      def summaries
        valid = @own.to_h.transform_values { |resource| [resource.kukla_name, @errors.empty? ? yield(resource) : []] }
        valid.merge(@errors.transform_values { nil })
      end
    end

    # rspec-puppet has types judge a path as the example's system would.
    module PretendedPaths
      def absolute_path?(path, platform = nil)
        family = Facter.value('os.family') || Facter.value('osfamily')
        super(path, platform || (:windows if family.to_s.casecmp?('windows')))
      end

      [Puppet::Util, Puppet::Util.singleton_class].each { |owner| owner.prepend(self) }
    end
  end
end
