# frozen_string_literal: true

# What modules' facts call in Facter. The interpreter and a plain `ruby` both run the files of this folder, and each
# brings its own `Kukla.run`, `Kukla.describe` and `Kukla.lack`.
module Facter
  # What `Facter[name]` gives.
  class ResolvedFact
    attr_reader :name, :value

    def initialize(name, value)
      @name = name
      @value = value
    end

    def to_s
      value.to_s
    end
  end

  class << self
    def add(name, options = {}, &block)
      Kukla::Collection.define(name).add(options, &block)
    end

    def define_fact(name, _options = {}, &block)
      fact = Kukla::Collection.define(name)
      fact.instance_eval(&block) if block
      fact
    end

    def value(name)
      Kukla::Collection.value(name.to_s.downcase)
    end

    def fact(name)
      name = name.to_s.downcase
      found = value(name)
      ResolvedFact.new(name, found) if !found.nil? || Kukla::Collection.defines?(name)
    end

    def [](name)
      fact(name)
    end

    def version
      Kukla::Collection.core('facterversion')
    end

    def warn(message)
      Kukla::Collection.log('warning', message.to_s)
    end

    def warnonce(message)
      warn(message)
    end

    def log_exception(error, message = nil)
      Kukla::Collection.log('err', (message || Kukla.describe(error)).to_s)
    end

    def debug(_message); end

    def debugonce(_message); end

    def debugging?
      false
    end

    def loadfacts; end
  end

  module Core
    # Commands.
    module Execution
      class ExecutionFailure < StandardError; end

      class << self
        def search_paths
          ENV.fetch('PATH', '').split(':') + ['/sbin', '/usr/sbin']
        end

        def which(program)
          places = program.start_with?('/') ? [program] : search_paths.map { |folder| File.join(folder, program) }
          places.find { |path| File.executable?(path) && File.file?(path) }
        end

        # The command with its program's whole path, or nil.
        def expand_command(command)
          quoted = command.match(/\A(["'])(.+?)\1(?:\s+(.*))?/)
          program, rest = quoted ? [quoted[2], quoted[3]] : command.split(/ /, 2)
          path = program && which(program)
          [path.match?(/\s/) ? "'#{path}'" : path, rest].compact.join(' ') if path
        end

        def exec(command)
          execute(command, on_fail: nil)
        end

        def execute(command, options = {})
          Kukla.lack('the option `expand` or `logger`') if options[:logger] || !options.fetch(:expand, true)
          on_fail = options.fetch(:on_fail, :raise)
          expanded = expand_command(command)
          return failed(on_fail, on_fail, "Could not execute '#{command}': command not found") unless expanded

          output = Kukla.run(expanded, time_limit(options))
          output ? output.strip : failed(on_fail, '', "Failed while executing '#{expanded}': it took too long")
        end

        private

        def time_limit(options)
          seconds = (options[:timeout] || options[:time_limit] || options[:limit]).to_i
          seconds.positive? ? seconds : 300
        end

        def failed(on_fail, result, message)
          raise ExecutionFailure, message if on_fail == :raise

          result
        end
      end
    end
  end
end
