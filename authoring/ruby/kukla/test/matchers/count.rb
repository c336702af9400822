# frozen_string_literal: true

module Kukla
  module Test
    # How many resources of a type a catalog has. The type `Resource` stands for all but classes and nodes.
    class Count
      ALWAYS_THERE = [%w[Class main], %w[Class Settings], %w[Stage main]].freeze

      def initialize(type, count)
        @type = type
        @count = count.to_i
      end

      def matches?(subject)
        types = (subject.call.resource_keys - ALWAYS_THERE).map(&:first)
        @found = @type == 'Resource' ? (types - %w[Class Node]).size : types.count(@type)
        @found == @count
      end

      def description
        noun = { 'Class' => 'class', 'Resource' => 'resource' }.fetch(@type) { "#{@type} resource" }
        "contain exactly #{@count} #{@count == 1 ? noun : "#{noun}s".sub(/sss\z/, 'sses')}"
      end

      def failure_message
        "expected that the catalogue would #{description} but it contains #{@found}"
      end

      def failure_message_when_negated
        "expected that the catalogue would not #{description} but it does"
      end
    end

    # What examples call.
    module Matchers
      def have_class_count(count) # rubocop:disable Naming/PredicateName -- rspec-puppet's name
        Count.new('Class', count)
      end

      def have_resource_count(count) # rubocop:disable Naming/PredicateName -- rspec-puppet's name
        Count.new('Resource', count)
      end

      matcher :include_class do |name|
        match { |subject| subject.call.classes.include?(name) }
        description { "include Class[#{name}]" }
        failure_message { "expected that the catalogue would #{description}" }
      end

      matcher :have_unique_values_for_all do |type, attribute|
        match do |subject|
          values = subject.call.resources.select { _1.type == type.capitalize }.map { _1[attribute] }
          (@repeated = values.tally.select { |_, count| count > 1 }.keys).empty?
        end
        description { "have unique attribute values for #{type.capitalize}[#{attribute}]" }
        failure_message { "expected that the catalogue would #{description} but it repeats #{@repeated.inspect}" }
      end
    end
  end
end
