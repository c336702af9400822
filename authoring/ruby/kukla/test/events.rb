# frozen_string_literal: true

module Kukla
  module Test
    # What a forked process would tell RSpec's reporter, kept for its parent's. Both have the same groups and examples,
    # so those go by number.
    class Events
      RESULT = %i[status started_at finished_at run_time pending_message pending_fixed].freeze
      METADATA = %i[description full_description extra_failure_lines].freeze

      def initialize(groups)
        @all = groups + groups.flat_map(&:examples)
        @numbers = @all.each_with_index.with_object({}.compare_by_identity) { |(it, number), all| all[it] = number }
        @events = []
      end

      # Makes the reporter tell nobody else.
      def record(reporter)
        events = self
        reporter.define_singleton_method(:notify) { |event, notification| events.add(event, notification) }
        reporter.define_singleton_method(:notify_non_example_exception) { |*details| events.add(:error, details) }
        reporter
      end

      def add(event, details)
        case event
        when :example_group_started, :example_group_finished then @events << [event, @numbers.fetch(details.group)]
        when :example_finished then @events << [event, [@numbers.fetch(details.example), result_of(details.example)]]
        when :message then @events << [event, details.message]
        when :deprecation then @events << [event, details.to_h]
        when :error then @events << [event, [pack(details.first), details.last]]
        end
      end

      def take
        @events.slice!(0..)
      end

      def replay(events, reporter)
        events.each do |event, details|
          case event
          when :example_finished then replay_example(*details, reporter)
          when :error then reporter.notify_non_example_exception(unpack(details.first), details.last)
          else reporter.public_send(event, details.is_a?(Integer) ? @all[details] : details)
          end
        end
      end

      private

      def result_of(example)
        result = example.execution_result
        values = RESULT.map { |field| result.public_send(field) }.map { _1.is_a?(Time) ? _1.to_f : _1 }
        [values, example.metadata.values_at(*METADATA), pack(result.exception), pack(result.pending_exception)]
      end

      def replay_example(number, (values, metadata, exception, pending_exception), reporter)
        reporter.example_started(example = @all[number])
        METADATA.zip(metadata) { |key, value| example.metadata[key] = value if value }
        result = restore(example.execution_result, values)
        result.pending_exception = unpack(pending_exception)
        result.exception = example.instance_variable_set(:@exception, unpack(exception))
        reporter.example_finished(example)
        reporter.public_send(:"example_#{result.status}", example)
      end

      def restore(result, values)
        RESULT.zip(values) do |field, value|
          result.public_send(:"#{field}=", field.end_with?('_at') ? Time.at(value) : value)
        end
        result
      end

      # An exception may hold what cannot be copied, or be of a class that the parent has not loaded.
      def pack(error)
        error && [copy { Marshal.dump(error) }, error.class.name, error.message, error.backtrace]
      end

      def unpack((dump, name, message, backtrace))
        return unless message

        copy { Marshal.load(dump) } || stand_in(name, message, backtrace) # rubocop:disable Security/MarshalLoad -- our own
      end

      def stand_in(name, message, backtrace)
        kind = Class.new(StandardError) { define_singleton_method(:name) { name } }
        kind.new(message).tap { |error| error.set_backtrace(backtrace) }
      end

      def copy
        yield
      rescue TypeError, ArgumentError, Kukla::Unsupported
        nil
      end
    end
  end
end
