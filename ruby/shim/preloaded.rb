# frozen_string_literal: true

module Kukla
  # Puppet loads much of Ruby's library, and modules rely on that. Here each piece is loaded at its first use.
  module Preloaded
    CONSTANTS = {
      Base64: 'base64', Benchmark: 'benchmark', CGI: 'cgi', Date: 'date', DateTime: 'date', Digest: 'digest',
      ERB: 'erb', Etc: 'etc', FileUtils: 'fileutils', Find: 'find', Forwardable: 'forwardable', Gem: 'rubygems',
      IPAddr: 'ipaddr', IPSocket: 'socket', JSON: 'json', Net: 'net/http', OpenSSL: 'openssl', OpenStruct: 'ostruct',
      Pathname: 'pathname', Psych: 'yaml', Resolv: 'resolv', SecureRandom: 'securerandom',
      SemanticPuppet: 'semantic_puppet', Set: 'set', Shellwords: 'shellwords', Singleton: 'singleton',
      Socket: 'socket', StringIO: 'stringio', StringScanner: 'strscan', TCPSocket: 'socket', Tempfile: 'tempfile',
      Timeout: 'timeout', URI: 'uri', YAML: 'yaml', Zlib: 'zlib', Logger: 'logger', Monitor: 'monitor', Open3: 'open3',
      Delegator: 'delegate', SimpleDelegator: 'delegate', OptionParser: 'optparse'
    }.freeze

    # Those that Puppet does not load, though most sites' other code does.
    NOT_IN_PUPPET = (PUPPET3 ? %i[Logger Net Open3 SemanticPuppet Shellwords Tempfile Zlib] : %i[Shellwords]).freeze

    # `Digest` loads these by itself, but not for `defined?`.
    DIGESTS = /\A(?:::)?Digest::(?:MD5|SHA1|SHA256|SHA384|SHA512)\z/.freeze

    STAND_INS = %i[Facter HieraPuppet PSON].freeze

    # The parts of the shim that define constants only when they are first named.
    TYPES = %w[resource_types type_reader].freeze
    HIERA = %w[hiera/library hiera/interpolation hiera/backend].freeze
    SSL = %w[network/certificates network/ssl].freeze
    HTTP = [*SSL, 'network/client', 'network/pool'].freeze
    LAZY_PARTS = { Facter: 'facter', PSON: 'pson', HieraPuppet: HIERA,
                   SSL: SSL, X509: SSL, HTTP: HTTP, Network: HTTP, HttpPool: HTTP, Server: HTTP,
                   Puppetdb: 'puppetdb', DataTypes: 'objects', EvaluatingParser: 'evaluation',
                   Type: TYPES, Parameter: TYPES, Property: TYPES, Provider: TYPES, ResourceApi: TYPES,
                   TemplateWrapper: 'template', Serialization: 'serialization', Reports: 'reports',
                   Errors: 'helpers', Log: 'helpers', Profiler: 'helpers', Invocation: 'helpers',
                   Uniquefile: 'helpers', SymbolicFileMode: 'helpers' }.freeze

    METHODS = {
      Object => { to_json: 'json', to_yaml: 'yaml', JSON: 'json', URI: 'uri', Pathname: 'pathname' },
      Enumerable => { to_set: 'set' },
      Time => { iso8601: 'time', xmlschema: 'time', rfc2822: 'time', httpdate: 'time', to_date: 'date' },
      Time.singleton_class => { parse: 'time', strptime: 'time', iso8601: 'time' },
      Dir.singleton_class => { mktmpdir: 'tmpdir', tmpdir: 'tmpdir' }
    }.freeze

    METHODS.each do |owner, methods|
      stubs = Module.new
      methods.each do |name, library|
        stubs.define_method(name) do |*arguments, **options, &block|
          stubs.remove_method(name)
          require library
          __send__(name, *arguments, **options, &block)
        end
      end
      (owner == Enumerable ? [Array, Hash, Range, Enumerator] : [owner]).each { |target| target.include(stubs) }
    end

    def const_missing(constant)
      return Object.const_get(constant) if Preloaded.provide(constant)
      return const_get(constant) if !LAZY_PARTS.key?(constant) && Loading.catch_up
      return super unless /\A(?:Puppet|Facter|Kukla)(?:::|\z)/.match?(to_s)

      Preloaded.missing_from_puppet(self, constant)
    end

    def const_defined?(constant, *)
      return true if super

      Preloaded.provide_path(constant.to_s) if equal?(Object)
      super
    end

    # `defined?` loads nothing by itself, so what some code will test for is loaded before it runs.
    def self.provide_tested(source)
      source.b.scan(/\bdefined\?[\s(]*((?:::)?[A-Z][\w:]*)/) { |(path)| provide_path(path) }
      source
    end

    def self.provide_path(path)
      first, *rest = path.delete_prefix('::').split('::').map(&:to_sym)
      rest.each { |constant| Kukla.part(*parts_for(constant)) } if first == :Puppet
      provide(first) unless NOT_IN_PUPPET.include?(first)
      Digest.const_get(rest.first) if path.match?(DIGESTS)
    rescue LoadError
      nil
    end

    def self.provide(constant)
      Kukla.part(*parts_for(constant)) if STAND_INS.include?(constant)
      require CONSTANTS[constant] if CONSTANTS.key?(constant)
      (STAND_INS.include?(constant) || CONSTANTS.key?(constant)) && Object.constants.include?(constant)
    end

    def self.parts_for(constant)
      LAZY_PARTS[constant]
    end

    def self.missing_from_puppet(owner, constant)
      Kukla.part(*parts_for(constant))
      return owner.const_get(constant) if owner.const_defined?(constant, false)

      raise Unsupported, "#{owner}::#{constant}" unless Session[:types][:loading]

      owner.const_set(constant, Puppet::Type.kukla_placeholder(owner))
    end

    Module.prepend(self)
  end
end

# Puppet's marks for text to translate.
module Kernel
  private

  def _(text)
    text
  end

  def n_(one, many, count)
    count == 1 ? one : many
  end
end

# Puppet's older name for `to_json`.
class Object
  def to_pson(*)
    to_json
  end
end
