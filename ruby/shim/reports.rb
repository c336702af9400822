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
    end

    # What happened to one resource.
    class Status < Record
      def events
        @data['events'].map { |event| Record.new(event) }
      end
    end

    # What `self` is inside a processor.
    class Report < Record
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
    end

    class << self
      def register_report(name, _options = nil, &block)
        processor = @processors[name.to_s] = ::Module.new
        processor.define_singleton_method(:desc) { |_text| nil }
        processor.module_eval(&block)
      end

      def kukla_process(name, path, report)
        Kukla::Loading.evaluate(path) unless @processors.key?(name)
        processor = @processors.fetch(name) { raise ArgumentError, "#{path} does not register the report `#{name}`" }
        Report.new(report).extend(processor).process
        nil
      end
    end
  end
end
