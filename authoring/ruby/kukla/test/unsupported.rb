# frozen_string_literal: true

module Kukla
  # An example that needs more of Puppet than kukla has gets no verdict: it ends as pending, with the reason.
  module Test
    UNSUPPORTED = 'unsupported: '

    # Ends an example that cannot go on.
    class Refusal < Unsupported
      def initialize(reason)
        @reason = reason
        super
      end

      def to_s
        @reason
      end
    end

    class << self
      # Marks the running example, whatever becomes of it.
      def unsupported(reason)
        example = RSpec.current_example or unsupported!(reason)
        example.kukla_unsupported ||= reason
      end

      def unsupported!(reason)
        raise Refusal, reason
      end
    end

    # An example that expects an error would rescue the refusal, and pass.
    module Marking
      def initialize(*)
        super
        Test.unsupported(message) if RSpec.current_example
      end
    end
    Unsupported.prepend(Marking)

    # Takes the verdict from a marked example.
    module NoVerdict
      attr_accessor :kukla_unsupported

      private

      def finish(reporter)
        reason = kukla_unsupported || (exception.message if exception.is_a?(Unsupported))
        if reason
          @exception = execution_result.pending_exception = nil
          execution_result.pending_fixed = false
          execution_result.pending_message = UNSUPPORTED + reason
        end
        super
      end
    end
    RSpec::Core::Example.prepend(NoVerdict)

    # A file that needs Puppet to load does not stop the others. One example stands for the rest of it.
    module PartialLoading
      private

      def load(file)
        super
      rescue Unsupported => e
        place = -> { { caller: ["#{file}:1"] } }
        group = RSpec.describe(RSpec::Core::Metadata.relative_path(file), place.call)
        group.example('loads', skip: UNSUPPORTED + e.message, **place.call) { nil }
      end
    end
    RSpec::Core::Configuration.prepend(PartialLoading)
  end
end
