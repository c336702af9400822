# frozen_string_literal: true

# The top of Puppet's namespace: errors, logging, settings and the context.
module Puppet
  extend Kukla::Probed

  PUPPETVERSION = Kukla::SETUP['puppet_version']

  # The base of Puppet's errors.
  class Error < RuntimeError
    attr_accessor :original

    def initialize(message = nil, original = nil)
      super(message)
      @original = original
    end
  end

  # An error in a site's code.
  class ParseError < Error
    attr_accessor :file, :line, :pos

    def initialize(message = nil, *details)
      super(message, details.grep(Exception).first)
      @file, @line, @pos = details.grep_v(Exception)
    end

    def to_s
      place = { file: file, line: line, column: pos }.compact.map { |part| part.join(': ') }
      place.empty? ? super : "#{super} (#{place.join(', ')})"
    end
  end

  class ParseErrorWithIssue < ParseError; end
  class PreformattedError < ParseErrorWithIssue; end
  class DevError < Error; end
  class ResourceError < Error; end
  class ExecutionFailure < Error; end

  module DataBinding
    class LookupError < PreformattedError; end
  end

  # The methods that write to the log.
  module Logging
    LEVELS = %w[debug info notice warning err alert emerg crit].freeze

    LEVELS.each do |level|
      define_method(level) do |*words, &block|
        return if level == 'debug' && !Kukla::SETUP['debug']

        Kukla::Channel.tell('log', level, block ? block.call.to_s : words.join(' '))
        nil
      end
    end

    def send_log(level, message)
      public_send(level, message)
    end

    def warn_once(kind, key, message, *)
      seen = Kukla::Session[:warnings]
      warning(message) unless seen.key?([kind, key])
      seen[[kind, key]] = nil
    end

    def deprecation_warning(message, key = nil)
      warn_once('deprecations', key || message, message) unless Puppet[:disable_warnings].include?('deprecations')
    end

    def puppet_deprecation_warning(message, options = {})
      deprecation_warning(message, options[:key])
    end

    def log_exception(exception, message = nil, *)
      err(message.is_a?(String) ? message : exception.message)
    end
  end
  extend Logging

  # The master's settings, to read.
  class Settings
    include Kukla::Partial
    SYMBOLS = %w[certificate_revocation strict].freeze

    def [](name)
      value = known.fetch(name.to_s) { raise Kukla::Unsupported, "The setting `#{name}`" }
      return value.dup unless SYMBOLS.include?(name.to_s) && value.is_a?(String)

      value != 'false' && value.to_sym
    end
    alias value []

    def include?(name)
      known.key?(name.to_s)
    end

    private

    def known
      @known ||= { 'disable_warnings' => [] }.merge(Kukla::Channel.ask('settings'))
    end
  end

  # Answers `Puppet.features.NAME?`.
  class Features
    def initialize
      @tests = { posix?: -> { true }, root?: -> { Process.uid.zero? } }
    end

    def add(name, libs: [], &test)
      @tests[:"#{name}?"] = -> { (test.nil? || test.call) && Array(libs).each { |lib| require lib } }
    end

    def method_missing(name, *)
      return super unless name.end_with?('?')

      @tests[name] ? true & @tests[name].call : declared_by_module?(name)
    rescue LoadError
      false
    end

    def respond_to_missing?(name, *)
      name.end_with?('?')
    end

    private

    def declared_by_module?(name)
      feature = name.to_s.chomp('?')
      require "puppet/feature/#{feature}"
      add(feature, libs: feature) unless @tests.key?(name)
      public_send(name)
    end
  end

  SERVICES = { facter: -> { Facter }, http: -> { HTTP::Client.new } }.freeze
  CONTEXT = {
    current_environment: -> { Node::Environment::CURRENT },
    environments: -> { Node::Environment },
    global_scope: -> { Parser::Scope.kukla_top },
    loaders: -> { Kukla::Functions::Loader },
    ssl_context: -> { Kukla::Session[:ssl][:own] ||= runtime[:http].default_ssl_context },
    trusted_information: lambda {
      Node.new.trusted_data.then { |data| Struct.new(*data.keys.map(&:to_sym)).new(*data.values) }
    }
  }.freeze
  private_constant :SERVICES, :CONTEXT

  # What Puppet is running as.
  RunMode = Struct.new(:name) do
    include Kukla::Partial

    %i[server agent user].each { |mode| define_method("#{mode}?") { name == mode } }
    alias_method :master?, :server?
  end

  class << self
    def version
      PUPPETVERSION
    end

    def settings
      @settings ||= Settings.new
    end

    def [](name)
      settings[name]
    end

    def features
      @features ||= Features.new
    end

    def runtime
      @runtime ||= Hash.new do |services, name|
        services[name] = SERVICES.fetch(name) { raise Kukla::Unsupported, "Puppet.runtime[:#{name}]" }.call
      end
    end

    def run_mode
      RunMode.new(Kukla.setting(:run_mode).to_sym)
    end

    def lookup(key, &fallback)
      Kukla::Session[:context].fetch(key) { CONTEXT.key?(key) ? CONTEXT[key].call : unknown_context(key, &fallback) }
    end

    # The compiler would not hear of another environment or scope.
    def override(bindings, _description = nil)
      outer = Kukla::Session[:context].dup
      fixed = bindings.keys & (CONTEXT.keys - [:ssl_context])
      fixed.each { |key| raise Kukla::Unsupported, "Overriding `#{key}`" unless bindings[key] == lookup(key) }
      Kukla::Session[:context].merge!(bindings)
      yield
    ensure
      Kukla::Session[:context].replace(outer)
    end

    def minor_version
      version[/\d+\.\d+/]
    end

    private

    # Code asks for Bolt's keys to learn whether it runs in a plan.
    def unknown_context(key)
      return yield if block_given? && key.start_with?('bolt_', 'pal_', 'apply_')

      raise Kukla::Unsupported, "Puppet.lookup(#{key.inspect})"
    end
  end
end

# Where modules keep their helpers.
module PuppetX; end
