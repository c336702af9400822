# frozen_string_literal: true

module Kukla
  # What a fact may hold.
  module Values
    class NoData < StandardError; end

    class << self
      def checked(value)
        case value
        when Array then value.map { |item| checked(item) }
        when Hash then value.to_h { |key, item| [checked(key).to_s, checked(item)] }
        else scalar(value)
        end
      end

      def without_symbols(value)
        case value
        when Array then value.map { |item| without_symbols(item) }
        when Hash then value.transform_values { |item| without_symbols(item) }
        when Symbol then value.to_s
        else value
        end
      end

      private

      def scalar(value)
        case value
        when nil, true, false, Integer, Symbol then value
        when Float then value.finite? ? value : value.to_s
        when String then Kukla.as_text(value)
        else value.respond_to?(:iso8601) ? value.iso8601 : raise(NoData, "a #{value.class} is no data")
        end
      end
    end
  end

  # The facts that modules define. A file is loaded only when one of the facts that it may define is asked for.
  module Collection
    class << self
      # Gives the facts of the wanted groups, and the others that those read.
      def resolve(request)
        @request = request
        @facts = {}
        @defined_in = {}
        @answers = {}
        @logs = []
        facts = wanted_names.to_h { |name| [name, top(name)] }
        answer(facts, @facts.select { |_, fact| fact.known? }.transform_values(&:value))
      end

      def define(name)
        name = name.to_s.downcase
        @defined_in[@loading] << name if @loading
        @facts[name] ||= Facter::Util::Fact.new(name)
      end

      def defines?(name)
        @facts.key?(name) || @request['settled'].key?(name)
      end

      # The first answer stands, so a file can read a core fact and then override it with more.
      def value(name)
        @answers[name] ||= search(name)
      end

      def core(name)
        @request['core'][name]
      end

      def puppet
        @request['puppet']
      end

      def log(level, message)
        @logs << [level, message] unless @logs.include?([level, message])
        nil
      end

      private

      def wanted_names
        wanted = @request['wanted'].map { |position| @request['groups'][position] }
        wanted.each { |group| load_group(group) }
        wanted.flat_map { |group| names_in(group) }
      end

      def answer(facts, read)
        symbolic = read.reject { |_, value| Values.without_symbols(value) == value }.keys
        Values.without_symbols('facts' => facts, 'read' => read, 'symbolic' => symbolic, 'logs' => @logs)
      end

      def search(name)
        found = top(name)
        return found unless found.nil? && name.include?('.')

        first, *path = name.split('.')
        path.reduce(top(first)) { |value, key| inside(value, key) }
      end

      def top(name)
        return @request['settled'][name] if @request['settled'].key?(name)

        @request['groups'].each { |group| load_group(group) if covers?(group['names'] - ['*'], name) }
        @facts.key?(name) ? @facts[name].value : core(name)
      end

      def inside(value, key)
        return value[key] if value.is_a?(Hash)

        value[key.to_i] if value.is_a?(Array) && key.match?(/\A\d+\z/)
      end

      def names_in(group)
        group['files'].flat_map { |file| @defined_in[file] }.select { |name| covers?(group['names'], name) }
      end

      def covers?(patterns, name)
        patterns.any? { |pattern| pattern.end_with?('*') ? name.start_with?(pattern.chomp('*')) : name == pattern }
      end

      def load_group(group)
        group['files'].each { |file| load_file(file) unless @defined_in.key?(file) }
      end

      def load_file(file)
        outer = @loading
        @defined_in[@loading = file] = []
        load(file)
      rescue ScriptError, StandardError => e
        log('err', "Could not load the facts in #{file}: #{Kukla.describe(e)}")
      ensure
        @loading = outer
      end
    end
  end
end
