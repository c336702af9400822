# frozen_string_literal: true

module Puppet
  # Report processors.
  module Reports
    @processors = {}

    # An object of a report, with a method for each of its fields.
    class Record
      include Kukla::Partial

      def initialize(data)
        @data = data
      end

      def to_data_hash
        @data
      end

      def to_json(*options)
        @data.to_json(*options)
      end

      def to_yaml(*options)
        @data.to_yaml(*options)
      end

      def time
        Time.parse(@data['time'])
      end

      def method_missing(name, *)
        respond_to_missing?(name) ? @data[name.to_s.chomp('?')] : super
      end

      def respond_to_missing?(name, *)
        @data.key?(name.to_s.chomp('?'))
      end
    end

    # A line of the agent's log.
    class Log < Record
      def level
        @data['level'].to_sym
      end

      def tagged?(*names)
        names.any? { |name| @data['tags']&.include?(name.to_s.downcase) }
      end

      def to_s
        message
      end

      def to_report
        "#{time} #{source} (#{level}): #{message}"
      end
    end

    # A group of numbers.
    class Metric < Record
      def [](name)
        values.assoc(name)&.last || 0
      end

      def kukla_figures(defaults)
        values.to_h { |name, _, figure| [name, figure] }.merge(defaults) { |_, own, _| own }
      end
    end

    # What happened to one resource.
    class Status < Record
      def events
        @data['events'].map { |event| Record.new(event) }
      end
    end

    # What `self` is inside a processor.
    class Report < Record
      %w[cached_catalog_status catalog_uuid code_id job_id server_used].each do |optional|
        define_method(optional) { @data[optional] }
      end
      alias master_used server_used

      def name
        host
      end

      def logs
        @data['logs'].map { |log| Log.new(log) }
      end

      def metrics
        @data['metrics'].transform_values { |metric| Metric.new(metric) }
      end

      def resource_statuses
        @data['resource_statuses'].transform_values { |status| Status.new(status) }
      end

      def to_yaml(*)
        super.sub(/\A---/, '--- !ruby/object:Puppet::Transaction::Report')
      end

      # The agent's `--detailed-exitcodes`.
      def exit_status
        changes, resources = metrics.values_at('changes', 'resources')
        return -1 unless changes && resources

        failures = resources['failed'] + resources['failed_to_restart']
        (changes['total'].positive? ? 2 : 0) + (failures.positive? ? 4 : 0)
      end

      def raw_summary
        figures = metrics.to_h { |name, metric| [name, metric.kukla_figures(name == 'time' ? {} : { 'total' => 0 })] }
        { 'version' => { 'config' => configuration_version, 'puppet' => Puppet.version },
          'application' => { 'run_mode' => 'server', 'initial_environment' => nil,
                             'converged_environment' => environment },
          **figures, 'time' => figures['time'].to_h.merge('last_run' => Time.now.to_i) }
      end

      def summary
        raw_summary.sort.map { |group, figures| "#{label(group)}:\n#{summary_lines(figures).join}" }.join
      end

      private

      def summary_lines(figures)
        shown = figures.reject { |_, figure| [0, 0.0].include?(figure) }
        shown.sort_by { |name, figure| [name == 'total' ? 1 : 0, figure.to_s] }.map do |name, figure|
          "   #{"#{label(name)}:".rjust(15)} #{figure.is_a?(Float) ? format('%.2f', figure) : figure}\n"
        end
      end

      def label(name)
        name.capitalize.tr('_', ' ')
      end
    end

    class << self
      def register_report(name, _options = nil, &block)
        processor = @processors[name.to_s] = ::Module.new
        processor.define_singleton_method(:desc) { |_text| nil }
        processor.module_eval(&block)
      end

      def kukla_process(name, path, report)
        unless @processors.key?(name)
          found = File.absolute_path?(path) ? path : Kukla::Installed.find(path)
          Kukla::Loading.evaluate(found || raise(ArgumentError, "no module or library has #{path}"))
        end
        processor = @processors.fetch(name) { raise ArgumentError, "#{path} does not register the report `#{name}`" }
        Report.new(report).extend(processor).process
        nil
      end
    end
  end
end
