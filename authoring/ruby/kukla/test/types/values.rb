# frozen_string_literal: true

module Kukla
  module Test
    # The values that `newvalues` has listed for an attribute. If there are none, any will do.
    class AllowedValues
      include Partial
      attr_reader :values

      def initialize
        @values = []
        @patterns = []
        @aliases = {}
        @features = {}
      end

      def add(name, features = nil)
        name = name.to_s.to_sym unless name.is_a?(Regexp)
        (name.is_a?(Regexp) ? @patterns : @values) << name
        @features[name] = features
      end

      def newvalues(*names)
        names.each { |name| add(name) }
      end

      def add_alias(name, other)
        @aliases[name.to_s.to_sym] = find(other) or raise Puppet::DevError, "Cannot alias nonexistent value #{other}"
      end

      def empty?
        @features.empty?
      end

      def validate(given)
        return if empty? || find(given)

        sentences = ["Invalid value #{given.inspect}."]
        sentences << "Valid values are #{@values.join(', ')}." if @values.any?
        sentences << "Valid values match #{@patterns.map(&:inspect).join(', ')}." if @patterns.any?
        raise ArgumentError, sentences.join(' ')
      end

      def munge(given)
        found = find(given) unless empty?
        found.is_a?(Symbol) ? found : given
      end

      def features_for(given)
        empty? ? [] : Array(@features[find(given)])
      end

      private

      def find(given)
        word = given.to_s.to_sym
        (word if @values.include?(word)) || @aliases[word] || @patterns.find { |pattern| pattern.match?(word) }
      end
    end
  end
end
