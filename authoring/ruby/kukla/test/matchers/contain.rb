# frozen_string_literal: true

require 'kukla/test/matchers/parameter'

module Kukla
  module Test
    # `contain_TYPE(title)`, with what it says of the resource's parameters and relationships.
    class Contain
      # Each with its words, its test, and whether the resource is the first of the two. Of several kinds, a
      # description names only the last.
      RELATIONS = {
        that_notifies: ['that notifies', :notifies?, true],
        that_subscribes_to: ['that subscribes to', :notifies?, false],
        that_requires: ['that requires', :precedes?, false],
        that_comes_before: ['that comes before', :precedes?, true]
      }.freeze

      def initialize(type, title)
        @type = type
        @title = title
        @with = []
        @without = []
        @relations = {}
        @faults = []
      end

      def with(values = nil)
        tap { @with |= values.to_a }
      end

      def only_with(values)
        @count = @count.to_i + values.compact.size
        with(values)
      end

      def without(names = nil)
        tap { @without |= Array(names) }
      end

      RELATIONS.each_key do |relation|
        define_method(relation) { |others| tap { (@relations[relation] ||= []).concat(Array(others)) } }
      end

      def method_missing(name, value = nil, *)
        how, _, parameter = name.to_s.partition(/(?<=\Awith|\Awithout|\Aonly_with)_/)
        return super if parameter.empty?

        @count = @count.to_i + 1 if how == 'only_with'
        tap { (how == 'without' ? @without : @with) << [parameter, value] }
      end

      def respond_to_missing?(name, *)
        name.start_with?('with_', 'without_', 'only_with_')
      end

      def matches?(subject)
        catalog = subject.is_a?(Puppet::Resource::Catalog) ? subject : subject.call
        resource = catalog.resource(@type, @title) or return false
        Coverage.cover!(resource)
        values = values_of(resource)
        @mismatches = parameters.reject { |parameter| parameter.holds?(values) }
        @faults = @mismatches.map(&:fault) + count_faults(values) + relation_faults(catalog, resource)
        @faults.empty?
      end

      def description
        relation = RELATIONS.keys.reverse.find { |name| @relations[name]&.any? }
        return listing(RELATIONS[relation].first, *@relations[relation]) if relation

        listing('with', *("exactly #{@count} parameters" if @count), *parameters)
      end

      def failure_message
        "expected that the catalogue would contain #{reference} #{@faults.join(', and ')}".rstrip
      end

      def failure_message_when_negated
        "expected that the catalogue would not #{description}"
      end

      def diffable?
        @mismatches&.one? && @mismatches.first.diffable?
      end

      def expected
        @mismatches.first.expected
      end

      def actual
        @mismatches.first.actual
      end

      private

      def reference
        "#{@type}[#{@title}]"
      end

      def listing(words, *parts)
        return "contain #{reference}" unless (last = parts.pop)

        "contain #{reference} #{words} #{"#{parts.join(', ')} and " if parts.any?}#{last}"
      end

      def parameters
        @with.map { |name, value| Parameter.new(name, value, true) } +
          @without.map { |name, value| Parameter.new(name, value, false) }
      end

      # The name counts as a parameter only where it is asked for.
      def values_of(resource)
        values = resource.to_hash
        resource.sensitive_parameters.each { |name| values[name] = Sensitive.superclass.new(values[name]) }
        namevar = resource.kukla_namevar
        values.delete(namevar) if @with.none? { |name, _| name.to_s == namevar.to_s }
        values
      end

      def count_faults(values)
        @count.nil? || @count == values.size ? [] : ["with exactly #{@count} parameters but it has #{values.size}"]
      end

      def relation_faults(catalog, resource)
        @relations.flat_map do |relation, others|
          words, test, is_first = RELATIONS[relation]
          graph = catalog.kukla_relationships
          others.filter_map do |other|
            pair = [resource, graph.find(other)]
            "#{words} #{other}" unless graph.public_send(test, *(is_first ? pair : pair.reverse))
          end
        end
      end
    end

    # What examples call.
    module Matchers
      extend RSpec::Matchers::DSL

      # A name that has been used once is a method from then on.
      def method_missing(name, *arguments, &block) # rubocop:disable Style/MissingRespondToMissing -- `let`s are probed
        case name
        when /\A(?:contain|create)_(.+)/ then Matchers.define_for(name, Contain, Regexp.last_match(1))
        when /\Ahave_(.+)_resource_count\z/ then Matchers.define_for(name, Count, Regexp.last_match(1))
        when /\Ahave_.+_count\z/ then Matchers.define_for(name, Count, name.to_s) # No such type, as in rspec-puppet.
        else return super
        end
        __send__(name, *arguments)
      end
      ruby2_keywords :method_missing

      def self.define_for(name, matcher, type)
        type = Test.capitalize(type.gsub('__', '::'))
        define_method(name) { |argument = nil, *| matcher.new(type, argument) }
      end
    end
  end
end
