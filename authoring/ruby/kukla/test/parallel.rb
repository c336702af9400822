# frozen_string_literal: true

require 'kukla/test/events'

module Kukla
  module Test
    # Runs spec files in forked processes, and reports their examples here in the usual order. To RSpec it is one
    # group. A file stays whole, since its examples often share facts that they change.
    class Parallel
      def initialize(files, processes)
        @files = files
        @processes = processes
        @events = Events.new(descendants)
        @finished = {}
        @reported = 0
        @passed = true
      end

      def descendants
        @files.flatten.flat_map(&:descendants)
      end

      def run(reporter)
        queue = fill_queue
        children = Array.new(@processes) { start_child(queue) }.to_h
        IO.select(children.keys).first.each { |pipe| read(pipe, children, reporter) } until children.empty?
        report_rest(reporter)
        @passed
      end

      private

      # The longest first, so that all end at about the same time. A pipe hands each number to one reader.
      def fill_queue
        queue, filler = IO.pipe
        order = @files.each_index.sort_by { |index| -RSpec.world.example_count(@files[index]) }
        Thread.new do
          order.each { |index| filler.syswrite([index].pack('N')) }
          @processes.times { filler.syswrite([@files.size].pack('N')) }
        end
        queue
      end

      def start_child(queue)
        pipe, results = IO.pipe.each(&:binmode)
        child = fork { work_and_exit(queue, results) }
        results.close
        [pipe, child]
      end

      def work_and_exit(queue, results)
        work(queue, results)
        exit!(0)
      rescue StandardError, ScriptError => e
        warn e.full_message
      ensure
        exit!(1) # The hooks of `at_exit` are the parent's.
      end

      def work(queue, results)
        Jobs.reconnect
        reporter = @events.record(RSpec.configuration.reporter)
        while (groups = @files[index = queue.sysread(4).unpack1('N')])
          passed = groups.map { |group| group.run(reporter) }.all?
          results.write(Marshal.dump([index, passed, @events.take]))
        end
        results.write(Marshal.dump([nil, Coverage.state]))
      end

      def read(pipe, children, reporter)
        index, *result = Marshal.load(pipe) # rubocop:disable Security/MarshalLoad -- from our own child
        return Coverage.merge(*result) unless index

        @finished[index] = result
        report(@reported, reporter) while @finished.key?(@reported)
      rescue EOFError
        Process.wait(children.delete(pipe))
      end

      def report(index, reporter)
        passed, events = @finished.delete(index)
        @events.replay(events, reporter)
        @passed &&= passed
        @reported = index + 1
      end

      def report_rest(reporter)
        (@reported...@files.size).each do |index|
          next report(index, reporter) if @finished.key?(index)

          lost = RuntimeError.new('the process that was to run it ended early')
          reporter.notify_non_example_exception(lost, "#{@files[index].first.file_path} has no results.")
        end
      end
    end
  end
end
