# frozen_string_literal: true

module Facter
  module Util
    # One way to find a fact's value: the block of a `Facter.add`.
    class Resolution
      attr_reader :name, :fact
      attr_accessor :timeout

      def self.which(program)
        Facter::Core::Execution.which(program)
      end

      def self.exec(command)
        Facter::Core::Execution.exec(command)
      end

      def initialize(name, fact)
        @name = name
        @fact = fact
        @confines = []
      end

      def options(given)
        unknown = given.keys - %i[name value timeout weight ldapname]
        Kukla.lack("the option `#{unknown.first}` of a fact") unless unknown.empty?
        @value = given[:value] if given.key?(:value)
        @timeout = given[:timeout] if given.key?(:timeout)
        @weight = given[:weight] if given.key?(:weight)
      end

      def setcode(command = nil, &block)
        raise ArgumentError, 'You must pass either code or a block' unless command || block

        @code = command ? proc { output_of(command) } : block
        self
      end

      def has_weight(weight) # rubocop:disable Naming/PredicateName
        @weight = weight
        self
      end

      def confine(subject = nil, &test)
        if subject.is_a?(Hash)
          subject.each { |name, values| confine_to(name, values.is_a?(Range) ? values.to_a : Array(values)) }
        elsif test && subject
          @confines << proc { with_fact(subject) { |value| passes? { test.call(value) } } }
        elsif test
          @confines << proc { passes?(&test) }
        end
      end

      def on_flush; end

      def weight
        @weight || @confines.length
      end

      def suitable?
        @confines.all?(&:call)
      end

      def value
        return @value unless @value.nil?
        return unless @code

        @timeout&.positive? ? Timeout.timeout(@timeout) { @code.call } : @code.call
      end

      private

      def output_of(command)
        output = Facter::Core::Execution.exec(command)
        output unless output == ''
      end

      def confine_to(name, values)
        raise ArgumentError, 'One or more values or a block must be provided' if values.empty?

        @confines << proc do
          with_fact(name) { |value| values.any? { |wanted| folded(wanted) === value } } # rubocop:disable Style/CaseEquality
        end
      end

      def with_fact(name)
        value = folded(Facter.value(name))
        !value.nil? && yield(value)
      end

      def passes?
        yield
      rescue StandardError
        false
      end

      def folded(value)
        value.is_a?(Symbol) || value.is_a?(String) ? value.to_s.downcase : value
      end
    end

    # A fact's resolutions. The heaviest suitable one that gives a value counts.
    class Fact
      attr_reader :name

      def initialize(name)
        @name = name.to_sym
        @resolutions = []
      end

      def add(options = {}, &block)
        define_resolution(nil, options, &block)
      end

      def define_resolution(name, options = {}, &block)
        @is_known = false if @value.nil?
        resolution = resolution(name) || new_resolution(name, options[:type])
        resolution.options(options.reject { |key, _| key == :type })
        resolution.instance_eval(&block) if block
        resolution
      rescue StandardError => e
        Facter.log_exception(e, "Could not define the fact #{@name}: #{Kukla.describe(e)}")
      end

      def resolution(name)
        @resolutions.find { |known| known.name == name } if name
      end

      def known?
        @is_known
      end

      def value
        return @value if @is_known
        raise "Caught recursion on #{@name}" if @is_searching

        begin
          @is_searching = true
          @value = search
          @is_known = true
        ensure
          @is_searching = false
        end
        @value
      end

      private

      def new_resolution(name, type)
        resolution = (type == :aggregate ? Facter::Core::Aggregate : Resolution).new(name, self)
        @resolutions << resolution
        resolution
      end

      # A core fact gives way only to a resolution that has a weight.
      def search
        core = Kukla::Collection.core(@name.to_s)
        ranked.each do |resolution|
          found = attempt(resolution)
          next if found.nil?

          return resolution.weight.positive? || core.nil? ? found : core
        end
        core
      rescue StandardError => e
        Facter.log_exception(e, "Could not resolve the fact #{@name}: #{Kukla.describe(e)}")
        core
      end

      def ranked
        @resolutions.select(&:suitable?).each_with_index.sort_by { |found, place| [-found.weight, place] }.map(&:first)
      end

      def attempt(resolution)
        Kukla::Values.checked(resolution.value)
      rescue Kukla::Values::NoData, Timeout::Error => e
        Facter.log_exception(e, "The fact #{@name} has no value: #{Kukla.describe(e)}")
      end
    end
  end

  module Core
    # A resolution that is put together from chunks.
    class Aggregate < Util::Resolution
      def initialize(name, fact)
        super
        @chunks = {}
        @code = proc { combined }
      end

      def chunk(name, options = {}, &block)
        @chunks[name] = [Array(options[:require]), block]
        self
      end

      def aggregate(&block)
        @aggregate = block
        self
      end

      private

      def combined
        results = {}
        @chunks.each_key { |name| run_chunk(name, results, []) }
        @aggregate ? @aggregate.call(results) : results.values.inject { |all, next_one| merged(all, next_one) }
      end

      def run_chunk(name, results, waiting)
        return results[name] if results.key?(name)
        raise ArgumentError, "The chunk #{name} is missing, or needs itself" if waiting.include?(name) || !@chunks[name]

        needs, block = @chunks[name]
        results[name] = block.call(*needs.map { |need| run_chunk(need, results, waiting + [name]) })
      end

      def merged(left, right)
        return right if left.nil?
        return left if right.nil?

        case [left.class, right.class]
        when [Array, Array] then left + right
        when [Hash, Hash] then left.merge(right) { |_, one, other| merged(one, other) }
        else raise ArgumentError, 'Chunks that are not all arrays or all hashes need an `aggregate` block'
        end
      end
    end
  end
end
