# frozen_string_literal: true

module Kukla
  # One resource that Ruby manages. It only reads and writes: kukla orders it, decides noop and reports.
  class Resource
    RELATIONS = %i[require subscribe before notify].freeze

    attr_reader :ral

    def initialize(ral, catalog, declared)
      @ral = ral
      @catalog = catalog
      @declared = declared
    end

    def summary
      { reference: ral.ref, identity: identity, refreshes: refreshes, provider: provider_name,
        generates: ral.respond_to?(:generate), expands: ral.respond_to?(:eval_generate) }
    end

    def edges
      RELATIONS.flat_map { |relation| (automatic(relation) + added(relation)).map { |other| [relation, other] } }
    end

    def check_tools
      return provider_name if ral.suitable?
      raise Puppet::Error, "the provider #{provider_name} is not functional on this machine" if ral.provider

      raise Puppet::Error, "no provider of #{ral.type} is suitable for this machine"
    end

    def generate
      [@catalog.offer(ral.generate), flag(ral.depthfirst?)]
    end

    def expand
      @catalog.prefetch(ral.provider.class)
      generated, amendments = Amendments.during { ral.eval_generate }
      [@catalog.offer(generated), amendments]
    end

    def read
      Amendments.during { states }
    end

    def write(name)
      ral.parameter(name).sync
      nil
    end

    def flush
      ral.flush if ral.respond_to?(:flush)
      nil
    end

    def refresh
      ral.refresh
      nil
    end

    def current
      ral.class.properties.each { |property| ral.newattr(property.name) unless ral.parameter(property.name) }
      Data.plain(retrieve)
    end

    private

    def retrieve
      @catalog.prefetch(ral.provider.class)
      ral.retrieve_resource.to_hash
    end

    def flag(value)
      value ? true : false
    end

    def provider_name
      ral.provider&.class&.name
    end

    def identity
      Data.text(ral.name) if ral.isomorphic? && ral.class.key_attributes.one?
    end

    def refreshes
      return 'Never' unless ral.respond_to?(:refresh)

      ral.self_refresh? ? 'OnEventsAndOwnChanges' : 'OnEvents'
    end

    def automatic(relation)
      ral.public_send("auto#{relation}").map { |edge| (edge.source.equal?(ral) ? edge.target : edge.source).ref }
    end

    # Some types give themselves relationships as they are made.
    def added(relation)
      [ral[relation]].flatten.compact.map(&:ref) - [@declared[relation.to_s]].flatten
    end

    # While `ensure` differs or the resource is absent, no other property is asked whether it is in sync.
    def states
      current = retrieve
      presence = state(ral.parameter(:ensure), current) if ral.should(:ensure)
      is_settled = current[:ensure] == :absent || (presence && !presence[:satisfied])
      [presence, *(other_states(current) unless is_settled)].compact
    end

    def other_states(current)
      ral.properties.select { |property| property.name != :ensure && property.should }.map { |it| state(it, current) }
    end

    def state(property, values)
      current = values[property.name]
      satisfied = flag(property.safe_insync?(current))
      { name: property.name, satisfied: satisfied, sensitive: flag(property.sensitive),
        current: shown(property, :is_to_s, current), desired: shown(property, :should_to_s, property.should) }
        .merge(satisfied ? {} : change(property, current))
    end

    # A type that words a value itself often does so to hide a secret, so only its words leave Ruby.
    def shown(property, wording, value)
      return Data.plain(value) if property.method(wording).owner == Puppet::Property

      Data.text(property.public_send(wording, value)).sub(/\A'(.*)'\z/m, '\1')
    rescue StandardError
      '[not shown]'
    end

    def change(property, current)
      { event: property.event_name, replaces_refresh: flag(property.event.invalidate_refreshes),
        message: Data.text(property.change_to_s(current, property.should)) }
    rescue StandardError
      {}
    end
  end
end
