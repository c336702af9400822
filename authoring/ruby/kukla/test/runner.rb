# frozen_string_literal: true

module Kukla
  # Runs the suite.
  module Test
    autoload :Parallel, 'kukla/test/parallel'

    # RSpec's runner, on several cores.
    class Runner < RSpec::Core::Runner
      # With fewer, a process costs more than it saves.
      EXAMPLES_PER_PROCESS = 500
      FOR_PEOPLE = %w[p progress d doc documentation].freeze

      # Gives the exit status.
      def self.start(arguments)
        disable_autorun!
        trap_interrupt
        options = RSpec::Core::ConfigurationOptions.new(arguments)
        abort 'error: `--bisect`, `--drb` and `--init` are for RSpec itself' if options.options[:runner]
        keep_output_clean(options.options.fetch(:formatters, []))
        new(options).run($stderr, $stdout)
      end

      # A format that a program reads gets standard output to itself.
      def self.keep_output_clean(formatters)
        formatter = formatters.find { |name, path| path.nil? && !FOR_PEOPLE.include?(name) } or return
        formatter << $stdout.dup
        $stdout.reopen($stderr)
      end

      def setup(...)
        GC.enable
        super
        Mocks.watch
        configuration.backtrace_exclusion_patterns += [/#{Regexp.escape(__dir__)}/, /\A<kukla>/]
      end

      def run_specs(groups)
        files = groups.group_by { |group| group.metadata[:absolute_file_path] }.values
        count = processes(files, world.example_count(groups))
        status = count > 1 ? Parallel.new(files, count).then { |all| super([all]) } : super
        status.zero? && unsupported.positive? && !OPTIONS['allow_unsupported'] ? 1 : status
      ensure
        report_unsupported
      end

      private

      # What counts failures or times groups needs to see them happen.
      def processes(files, examples)
        return 1 if configuration.fail_fast || configuration.profile_examples || configuration.dry_run

        [files.size, OPTIONS['jobs'] || [OPTIONS['cores'], examples / EXAMPLES_PER_PROCESS].min].min
      end

      def unsupported
        configuration.reporter.pending_examples.count { _1.execution_result.pending_message.start_with?(UNSUPPORTED) }
      end

      def report_unsupported
        return if unsupported.zero?

        warn "#{unsupported} unsupported: only rspec-puppet can judge #{unsupported == 1 ? 'it' : 'them'}" \
             "#{'; `--allow-unsupported` lets the run succeed' unless OPTIONS['allow_unsupported']}"
      end
    end
  end
end
