# frozen_string_literal: true

module Kukla
  module Test
    # Which of the module's resources some example has looked for. Suites know it as `RSpec::Puppet::Coverage`.
    module Coverage
      @seen = Set.new
      @touched = Set.new
      @filters = ['Stage[main]', 'Class[Settings]', 'Class[main]', 'Node[default]']
      @filters_regex = []

      class << self
        attr_reader :filters, :filters_regex
        alias instance itself

        def add(resource)
          @seen << resource.to_s
        end

        def cover!(resource)
          @touched << resource.to_s
        end

        def add_filter(type, title)
          type = Test.capitalize(type)
          reference = "#{type}[#{type == 'Class' ? Test.capitalize(title) : title}]"
          filters << reference unless filters.include?(reference)
        end

        # The pattern is for the title.
        def add_filter_regex(type, pattern)
          start = pattern.source.dup.sub!(/\A(?:\\A|\^)/, '') || ".*#{pattern.source}"
          title = start.sub!(/(?<!\\)(?:\\[zZ]|\$)\z/, '') || "#{start}.*"
          filters_regex << /\A#{Regexp.escape(Test.capitalize(type))}\[#{title}\]\z/
        end

        def results
          wanted = unfiltered
          touched, untouched = wanted.partition { |name| @touched.include?(name) }
          coverage = format('%5.2f', wanted.empty? ? 100 : 100.0 * touched.size / wanted.size)
          { total: wanted.size, touched: touched.size, untouched: untouched.size, coverage: coverage,
            text: text(wanted.size, untouched, coverage) }
        end

        def report!(least = nil)
          report = results
          group = RSpec.describe('Code coverage', kukla_own: true)
          group.example("must cover at least #{least ||= 0}% of resources") do
            expect(report[:coverage].to_f).to be >= least
          end
          RSpec.world.non_example_failure = true if group.run(RSpec.configuration.reporter) == false
          puts "\n#{report[:text]}"
        end

        # What a forked process has learnt, for `merge`.
        def state
          [@seen, @touched, @filters, @filters_regex]
        end

        def merge((seen, touched, filters, filters_regex))
          @seen.merge(seen)
          @touched.merge(touched)
          @filters |= filters
          @filters_regex |= filters_regex
        end

        private

        def unfiltered
          (@seen - filters).reject { |name| filters_regex.any? { |pattern| pattern.match?(name) } }
        end

        def text(total, untouched, coverage)
          lines = ["Total resources:   #{total}", "Touched resources: #{total - untouched.size}",
                   "Resource coverage: #{coverage}%"]
          lines.push('', 'Untouched resources:', *untouched.sort.map { |name| "  #{name}" }) if untouched.any?
          lines.join("\n")
        end
      end
    end
  end
end
