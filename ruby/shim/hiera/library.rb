# frozen_string_literal: true

# What custom backends use of the library of Hiera 1 and 3.
class Hiera
  extend Kukla::Partial

  class Error < StandardError; end
  class InvalidConfigurationError < Error; end

  def self.new(*)
    raise Kukla::Unsupported, 'A second Hiera, beside a custom backend or `HieraPuppet`,'
  end

  def self.version
    Kukla::PUPPET3 ? '1.3.4' : '3.10.0'
  end

  def self.debug(message)
    Puppet.debug("hiera(): #{message}")
  end

  def self.warn(message)
    Puppet.notice("hiera(): #{message}")
  end

  # `hiera.yaml`, as it is written.
  class Config
    extend Kukla::Partial
    DEFAULTS = { backends: ['yaml'], hierarchy: 'common', merge_behavior: :native }.freeze

    class << self
      def [](key)
        @config[key]
      end

      def include?(key)
        @config.include?(key)
      end

      # Takes a file's path, or the levels of a version 5 file that name a `hiera3_backend`.
      def kukla_use(source)
        return if source == @source

        @config = DEFAULTS.merge(source.is_a?(String) ? from_file(source) : from_levels(source))
        @config[:backends] = Array(@config[:backends])
        @source = source
      end

      private

      def from_file(path)
        Puppet::Util::Yaml.safe_load(Kukla::Channel.ask('read', path), [Symbol], path)
      end

      def from_levels(levels)
        sections = levels.reverse.to_h do |backend, _, datadir, options|
          [backend.to_sym, { datadir: datadir }.merge(options.to_h.transform_keys(&:to_sym))]
        end
        hierarchy = levels.flat_map { |backend, paths| paths.map { |path| path.delete_suffix(".#{backend}") } }
        sections.merge(backends: levels.map(&:first).uniq, hierarchy: hierarchy.uniq)
      end
    end
  end

  # A scope of the compile, with Hiera's own variables.
  class Scope
    extend Forwardable
    include Kukla::Partial
    attr_reader :real

    OWN = %w[calling_class calling_class_path calling_module].freeze
    def_delegators :real, :catalog, :resource, :compiler, :call_function

    def initialize(real)
      @real = real
    end

    def [](name)
      value = case name
              when 'calling_class' then calling_class(real)
              when 'calling_class_path' then calling_class(real)&.gsub('::', '/')
              else real.ask('variable', name == 'calling_module' ? 'module_name' : name).first
              end
      value unless ['', :undef].include?(value)
    end

    def include?(name)
      OWN.include?(name) || !self[name].nil?
    end

    def exist?(name)
      OWN.include?(name) || real.exist?(name)
    end

    private

    def calling_class(scope)
      source = scope&.source or return
      source.type == :hostclass ? source.name.downcase : calling_class(scope.parent)
    end
  end

  # Reads a file again only when it has changed.
  class Filecache
    def initialize
      @files = {}
    end

    def read(path, expected = Object, default = nil, &block)
      read_file(path, expected, &block)
    rescue StandardError => e
      default.nil? && !e.is_a?(TypeError) ? raise : default
    end

    def read_file(path, expected = Object, &parse)
      stamp = File.stat(path).then { |file| [file.ino, file.mtime, file.size] }
      known, data = @files[path]
      data = File.read(path, encoding: 'bom|utf-8').then(&parse || :itself) unless known == stamp
      @files[path] = [stamp, data]
      data.is_a?(expected) ? data : raise(TypeError, "#{path} holds no #{expected}")
    end
  end

  # Folders.
  module Util
    extend Kukla::Partial

    def self.var_dir
      Kukla::PUPPET3 ? '/var/lib/hiera' : '/etc/puppetlabs/code/environments/%{environment}/hieradata' # rubocop:disable Style/FormatStringToken
    end
  end
end

# How legacy functions look a key up.
module HieraPuppet
  extend Kukla::Partial

  def self.lookup(key, default, scope, override, resolution)
    found = Hiera::Backend.lookup(key, default, Hiera::Scope.new(scope), override, resolution)
    found.nil? ? raise(Puppet::ParseError, "Hiera has no value for `#{key}`") : found
  end

  def self.parse_args(arguments)
    arguments = arguments.first if arguments.first.is_a?(Array)
    arguments.empty? ? raise(Puppet::ParseError, 'a lookup needs a key') : arguments.values_at(0, 1, 2)
  end
end
