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

    # Modes as `chmod` takes them.
    module SymbolicFileMode
      include Kukla::Partial
      CLAUSE = /\A([ugoa]*)([-+=])([rwxX]*)\z/.freeze
      USERS = { 'u' => 0o700, 'g' => 0o070, 'o' => 0o007, 'a' => 0o777 }.freeze
      RIGHTS = { 'r' => 0o444, 'w' => 0o222, 'x' => 0o111 }.freeze

      def symbolic_mode_to_int(text, mode = 0, is_directory = nil)
        return text.to_i(8) if text.match?(/\A\d+\z/)

        text.split(/\s*,\s*/).reduce(mode & 0o7777) do |changed, clause|
          users, operator, rights = (CLAUSE.match(clause) or raise Kukla::Unsupported, "The mode `#{text}`").captures
          rights = rights.tr('X', is_directory || mode.anybits?(0o111) ? 'x' : '')
          SymbolicFileMode.kukla_apply(changed, users.empty? ? 'a' : users, operator, rights)
        end
      end

      def self.kukla_apply(mode, users, operator, rights)
        mask = users.chars.map(&USERS).reduce(:|)
        bits = mask & rights.chars.map(&RIGHTS).reduce(0, :|)
        { '+' => mode | bits, '-' => mode & ~bits, '=' => (mode & ~mask) | bits }[operator]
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
