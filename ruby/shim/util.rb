# frozen_string_literal: true

module Puppet
  # Puppet's general helpers.
  module Util
    extend Kukla::Probed

    WINDOWS_ROOT = %r{\A(?:[a-z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/]+)}i.freeze
    Logging = Puppet::Logging

    module_function

    def absolute_path?(path, platform = nil)
      platform == :windows ? WINDOWS_ROOT.match?(path.to_s) : path.to_s.start_with?('/')
    end

    def which(program)
      folders = absolute_path?(program) ? ['/'] : ENV.fetch('PATH', '').split(File::PATH_SEPARATOR)
      folders.map { |folder| File.expand_path(program, folder) }.find { |at| File.file?(at) && File.executable?(at) }
    end

    def deterministic_rand_int(seed, max)
      Random.new(seed).rand(max)
    end

    def deterministic_rand(seed, max)
      deterministic_rand_int(seed, max).to_s
    end

    def symbolizehash(hash)
      hash.transform_keys { |key| key.is_a?(String) ? key.to_sym : key }
    end

    def get_env(name)
      ENV.fetch(name, nil)
    end

    def uri_unescape(text)
      URI::DEFAULT_PARSER.unescape(text)
    end

    def uri_query_encode(text)
      CGI.escape(text).gsub('+', '%20') if text
    end

    def withenv(variables)
      saved = ENV.to_h
      variables.each { |name, value| ENV[name.to_s] = value }
      yield
    ensure
      ENV.replace(saved)
    end

    # Version numbers.
    module Package
      def self.versioncmp(left, right, *ignore_trailing_zeros)
        return Parser::Scope.kukla_top.call_function('versioncmp', [left, right, true]) if ignore_trailing_zeros.first

        Kukla::Channel.ask('compare_versions', left, right)
      end
    end

    # Where the master runs.
    module Platform
      extend Kukla::Partial

      %i[windows? jruby? fips_enabled? solaris?].each { |name| define_singleton_method(name) { false } }
    end

    # JSON.
    module Json
      extend Kukla::Partial
      class ParseError < StandardError; end

      def self.load(text, options = {})
        JSON.parse(text.respond_to?(:read) ? text.read : text, symbolize_names: options[:symbolize_keys])
      rescue JSON::ParserError => e
        raise ParseError, e.message
      end

      def self.load_file(path, options = {})
        load(File.read(path, encoding: 'utf-8'), options)
      end

      def self.dump(value, options = {})
        options[:pretty] ? JSON.pretty_generate(value) : value.to_json
      end
    end

    # YAML.
    module Yaml
      extend Kukla::Partial
      class YamlLoadError < Puppet::Error; end

      def self.safe_load(text, classes = [], filename = nil)
        YAML.safe_load(text, permitted_classes: classes, aliases: true, filename: filename) || false
      rescue Psych::Exception => e
        raise YamlLoadError.new(e.message, e)
      end

      def self.safe_load_file(path, classes = [])
        safe_load(File.read(path, encoding: 'bom|utf-8'), classes, path)
      end
    end

    # Subprocesses.
    module Execution
      extend Kukla::Partial

      # A command's output, which also knows how it ended.
      class ProcessOutput < String
        attr_reader :exitstatus

        def initialize(text, exitstatus)
          super(text)
          @exitstatus = exitstatus
        end
      end

      # Puppet's defaults apply only where no options at all are given.
      def self.execute(command, options = { failonfail: true, combine: true })
        output = run(command.is_a?(Array) ? command.flatten.map(&:to_s) : command, options)
        return output if output.exitstatus&.zero? || !options[:failonfail]

        shown = options[:sensitive] ? '[redacted]' : Array(command).join(' ')
        raise ExecutionFailure, "Execution of '#{shown}' returned #{output.exitstatus}: #{output.strip}"
      end

      def self.run(command, options)
        variables = options.fetch(:override_locale, true) ? { 'LANG' => 'C', 'LC_ALL' => 'C' } : {}
        variables.merge!(options.fetch(:custom_environment, {}).transform_keys(&:to_s))
        text = IO.popen(variables, command, spawn_options(options), &:read)
        ProcessOutput.new(options[:squelch] ? '' : text, Process.last_status.exitstatus)
      rescue SystemCallError => e
        ProcessOutput.new("Error: Could not execute posix command: #{e.message}", 1)
      end

      def self.spawn_options(options)
        raise Kukla::Unsupported, 'Running a command as another user' if options[:uid] || options[:gid]

        { err: options[:combine] ? %i[child out] : File::NULL, in: options[:stdinfile], chdir: options[:cwd] }.compact
      end
      private_class_method :run, :spawn_options
    end
  end

  # Files on the master.
  module FileSystem
    extend Kukla::Partial

    %i[exist? file? directory? readable? executable? symlink? stat basename expand_path binread].each do |name|
      define_singleton_method(name) { |*arguments| File.public_send(name, *arguments) }
    end

    def self.pathname(path)
      Pathname.new(path)
    end

    def self.children(path)
      pathname(path).children
    end

    def self.open(path, mode, options, &block)
      File.open(path, options, mode, &block)
    end

    def self.read(path, options = {})
      File.read(path, **options)
    end

    def self.read_preserve_line_endings(path)
      File.read(path)
    end
  end
end
