# frozen_string_literal: true

module Kukla
  # Changes that Ruby code makes to resources that kukla manages natively, as datacat sets a file's content. Those
  # made while a resource is read, or generates others in its turn, are passed on. Any other would be lost, so it is
  # refused.
  module Amendments
    # What Puppet's own catalog carries for {Watched}.
    module Owner
      attr_accessor :managed, :sealed
    end

    # A resource of the catalog.
    module Watched
      def []=(name, value)
        Amendments.note(ref, name, value) if catalog&.sealed && !catalog.managed.key?(ref)
        super
      end
    end

    class << self
      # The block's result, and the changes that it made.
      def during
        @noted = []
        [yield, @noted]
      ensure
        @noted = nil
      end

      def note(reference, name, value)
        @noted or raise Puppet::Error, "Ruby code tried to set `#{name}` of #{reference}, which kukla manages natively"
        @noted << { reference: reference, name: name, value: Data.rich(value) }
      end
    end
  end
end
