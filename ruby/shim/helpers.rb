# frozen_string_literal: true

module Puppet
  module Util
    # The log, as a place to write to.
    module Log
      extend Kukla::Partial

      def self.create(entry)
        Puppet.send_log(entry[:level], entry[:message])
      end

      def self.levels
        Logging::LEVELS.map(&:to_sym)
      end

      def self.eachlevel(&block)
        levels.each(&block)
      end

      def self.level
        Kukla::SETUP['debug'] ? :debug : :notice
      end
    end

    # What helper code includes in order to fail.
    module Errors
      def fail(*arguments)
        kind = arguments.first.is_a?(Class) ? arguments.shift : Puppet::Error
        raise kind, arguments.grep_v(Exception).join(' ')
      end
    end

    # Nothing is timed.
    module Profiler
      def self.profile(*)
        yield
      end
    end
  end

  module FileSystem
    # A temporary file.
    class Uniquefile < Tempfile
      def self.open_tmp(name)
        file = new(name)
        yield file
      ensure
        file&.close!
      end

      def initialize(name, *folder, **)
        super(name, *folder.grep(String))
      end
    end
  end

  module Pops
    module Lookup
      # The circumstances of a lookup.
      class Invocation
        include Kukla::Partial
        attr_reader :scope, :override_values, :default_values

        def initialize(scope, override_values = {}, default_values = {}, explainer = nil)
          raise Kukla::Unsupported, 'Explaining a lookup' if explainer

          @scope = scope
          @override_values = override_values
          @default_values = default_values
        end
      end
    end
  end
end
