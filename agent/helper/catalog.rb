# frozen_string_literal: true

module Kukla
  # The whole catalog as Puppet's resources, because Ruby types look at their neighbours. Only those that kukla hands
  # over are managed here; the rest are there to be read.
  class Catalog
    def initialize(data)
      # kukla checks relationships, and it knows resources that may be missing here.
      Puppet::Type::RelationshipMetaparam.define_method(:validate_relationship) { nil }
      @catalog = Puppet::Resource::Catalog.new(data['name'], Puppet.lookup(:current_environment))
      @catalog.extend(Amendments::Owner)
      @catalog.managed = {}
      @catalog.version = data['version']
      @catalog.add_class(*data['classes'])
      @found = {}
      @prefetched = {}
      @originals = data['resources'].to_h { |resource| [reference(resource), mirror(resource)] }
    end

    def manage(data)
      @catalog.sealed = false
      resource = adopt(data)
      resource.finish
      resource.pre_run_check
      @catalog.managed[resource.ref] = Resource.new(resource, self, data.fetch('parameters', {}))
    ensure
      @catalog.sealed = true
    end

    def [](reference)
      @catalog.managed.fetch(reference)
    end

    # What exists of a type. The providers that found them are kept, in case they are purged.
    def instances(type_name)
      type = Puppet::Type.type(type_name) or raise Puppet::Error, "there is no resource type `#{type_name}`"
      type.instances.map do |resource|
        @found[resource.ref] = resource
        describe(resource, names(resource).merge(provider: resource[:provider]))
      end
    end

    # Resources that a type made, for kukla to add to its catalog. The type may look for them here later.
    def offer(resources)
      Array(resources).compact.map do |resource|
        next { 'Existing' => resource.ref } if @catalog.resource(resource.ref)

        @found[resource.ref] = add(resource)
        { 'New' => describe(resource, desired(resource).merge(resource.original_parameters, names(resource))) }
      end
    end

    # Each provider reads all of its resources at once, before the first is tested.
    def prefetch(provider)
      return unless provider.respond_to?(:prefetch)

      failure = @prefetched.fetch(provider) { @prefetched[provider] = try_prefetch(provider) }
      raise Puppet::Error, "could not prefetch with the provider #{provider.name}: #{failure.message}" if failure
    end

    def finish
      providers = @catalog.managed.values.map { |managed| managed.ral.provider.class }.uniq
      providers.select { |provider| provider.respond_to?(:post_resource_eval) }.each(&:post_resource_eval)
    end

    private

    def reference(data)
      "#{data['type']}[#{data['title']}]"
    end

    # A resource that Puppet refuses is left out for now. The error shows if kukla hands it over.
    def mirror(data)
      add(build(data))
      data
    rescue StandardError
      nil
    end

    def build(data)
      resource = Puppet::Resource.from_data_hash(data.merge('kind' => data['kind'].sub('unknown', 'compilable_type')))
      resource.catalog = @catalog
      resource.to_ral
    end

    def add(resource)
      @catalog.add_resource(resource)
      resource.extend(Amendments::Watched)
    end

    def adopt(data)
      known = @catalog.resource(data['type'], data['title'])
      return known if known && @originals[reference(data)]&.fetch('parameters', nil) == data['parameters']

      replace(known, revive_found(data) || build(data))
    end

    # Puppet empties a resource that it removes.
    def replace(known, resource)
      return known if resource.equal?(known)

      @catalog.remove_resource(known) if known
      add(resource)
    end

    # What the resource has is kept, except `ensure`, whose default a purge has to overrule.
    def revive_found(data)
      resource = @found.delete(reference(data)) or return
      changes = Data.revive(data.fetch('parameters', {}))
      changes.select! { |name, _| name == 'ensure' || !resource.parameter(name)&.value }
      resource.tap { changes.each { |name, value| resource[name] = value } }
    end

    def names(resource)
      resource.class.key_attributes.to_h { |key| [key, resource[key]] }
    end

    # A type may set properties on a resource after making it, as `resource[:ensure] = :absent` does.
    def desired(resource)
      values = resource.properties.to_h { |property| [property.name, property.shouldorig] }
      values.compact.transform_values { |all| all.size == 1 ? all.first : all }
    end

    def describe(resource, parameters)
      secret = parameters.keys.select { |name| resource.parameter(name)&.sensitive }
      values = parameters.compact.transform_values { |value| Data.rich(value) }
      { type: resource.ref[/\A[^\[]+/], title: resource.title, parameters: values, sensitive_parameters: secret }
    end

    def try_prefetch(provider)
      peers = @catalog.managed.values.map(&:ral).grep(provider.resource_type).select(&:suitable?)
      provider.prefetch(peers.select { |peer| peer.provider.instance_of?(provider) }.to_h { |peer| [peer.name, peer] })
      nil
    rescue LoadError, StandardError => e
      e
    end
  end
end
