# frozen_string_literal: true

require 'kukla/test/helpers/fact_sets'

autoload :FacterDB, 'facterdb'

# What rspec-puppet-facts gives: the facts of each system that a module supports.
module RspecPuppetFacts
  # Each call gives a copy of its own. A `let` that wants one system for each example must not pay for all of them.
  class Copies < BasicObject
    def initialize(dumps)
      @dumps = dumps
    end

    def [](name)
      @all ? @all[name] : @dumps[name]&.then { |dump| ::Marshal.load(dump) } # rubocop:disable Security/MarshalLoad
    end

    def to_hash
      @all ||= @dumps.to_h { |name, _| [name, self[name]] } # rubocop:disable Naming/MemoizedInstanceVariableName
    end

    def method_missing(name, *arguments, &block) # rubocop:disable Style/MissingRespondToMissing -- it is passed on too
      to_hash.__send__(name, *arguments, &block)
    end
    ruby2_keywords :method_missing
  end

  def on_supported_os(options = {})
    copies = Copies.new(RspecPuppetFacts.dumps(options))
    RSpec.current_example ? copies : copies.to_hash
  end

  def add_custom_fact(name, value, options = {})
    RspecPuppetFacts.register_custom_fact(name, value, options)
  end

  def stringify_keys(hash)
    hash.to_h { |key, value| [key.to_s, value.is_a?(Hash) ? stringify_keys(value) : value] }
  end

  @dumps = {}
  @custom_facts = {}

  class << self
    include RspecPuppetFacts
    attr_reader :custom_facts

    def metadata
      @metadata ||= JSON.parse(File.read('metadata.json', encoding: 'bom|utf-8'))
    end

    def meta_supported_os
      metadata['operatingsystem_support'] or raise 'metadata.json has no `operatingsystem_support`'
    end

    def register_custom_fact(name, value, options)
      @dumps.clear
      custom_facts[old? ? name.to_s : key(name)] = { value: value, options: options }
    end

    def reset
      [@dumps, custom_facts].each(&:clear)
    end

    def key(name)
      RSpec.configuration.facterdb_string_keys ? name.to_s : name.to_sym
    end

    def old?
      Kukla::Test::Releases.old?('rspec-puppet-facts')
    end

    def common_facts
      @common_facts ||= { puppetversion: Puppet.version, rubysitedir: RbConfig::CONFIG['sitelibdir'],
                          rubyversion: RUBY_VERSION, augeasversion: augeas_version }.compact
    end

    def dumps(options)
      wanted = [options[:supported_os] || meta_supported_os, Array(options[:hardwaremodels] || 'x86_64'),
                options[:facterversion] || RSpec.configuration.default_facter_version]
      prefix = ENV.fetch('SPEC_FACTS_OS', '')
      @dumps[[wanted.inspect, prefix, key(:style)]] ||= find(wanted, prefix)
    end

    private

    def find(wanted, prefix)
      found = Kukla::Test::FactSets.new(*wanted).by_name.select { |name, _| name.start_with?(prefix) }
      found.to_h { |name, facts| [name, Marshal.dump(completed(name, facts))] }
    end

    def completed(system, stored)
      facts = Marshal.load(Marshal.dump(stored.merge(common_facts))).transform_keys { old? ? _1.to_sym : key(_1) }
      custom_facts.each { |name, fact| customize(system, facts, name, **fact) }
      RSpec.configuration.facterdb_string_keys ? stringify_keys(facts) : facts
    end

    def customize(system, facts, name, value:, options:)
      return if Array(options[:exclude]).include?(system) || !Array(options[:confine] || system).include?(system)

      value = value.call(system, facts) if value.respond_to?(:call)
      options[:merge_facts] && !old? ? facts.deep_merge!(name => value) : facts[name] = value
    end

    def augeas_version
      require 'augeas' if Kukla::Test::Releases.installed('ruby-augeas')
      Augeas.open(nil, nil, Augeas::NO_MODL_AUTOLOAD).get('/augeas/version') if defined?(Augeas)
    end
  end

  require 'deep_merge' if !old? && Kukla::Test::Releases.installed('deep_merge')

  RSpec.configure do |configuration|
    configuration.add_setting(:facterdb_string_keys, default: false)
    configuration.add_setting(:default_facter_version, default: old? ? '4.2.4' : Kukla::Test::Releases.facter)
  end
end
