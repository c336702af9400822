# frozen_string_literal: true

# What voxpupuli-test sets up.

Kukla::Test::Releases.use_current
require 'kukla/test/helpers/fixtures'
require 'kukla/test/helpers/supported_os'
# Before release 10 it brought that gem's helpers, which many suites still call.
release = Kukla::Test::Releases.installed('voxpupuli-test')
require 'kukla/test/helpers/puppetlabs' unless release && release.version.segments.first >= 10

module Kukla
  module Test
    # The facts that a module's dependencies would add on a real node.
    module DependencyFacts
      STDLIB = { puppet_environmentpath: '/etc/puppetlabs/code/environments',
                 puppet_vardir: '/opt/puppetlabs/puppet/cache', root_home: '/root' }.freeze
      SERVICE_PROVIDERS = { 'archlinux' => 'systemd', 'debian' => 'systemd', 'redhat' => 'systemd', 'suse' => 'systemd',
                            'darwin' => 'launchd', 'gentoo' => 'openrc', 'freebsd' => 'freebsd',
                            'openbsd' => 'openbsd', 'windows' => 'windows' }.freeze

      def add_mocked_facts!
        add_facts_for_metadata(RspecPuppetFacts.metadata)
      end

      def add_facts_for_metadata(metadata)
        metadata&.fetch('dependencies', nil)&.each do |dependency|
          case dependency['name']
          when %r{\Apuppetlabs[-/]stdlib\z} then add_stdlib_facts
          when %r{\A(?:puppet|camptocamp)[-/]systemd\z}
            add_custom_fact(:systemd, ->(_, facts) { facts[RspecPuppetFacts.key(:service_provider)] == 'systemd' })
          end
        end
      end

      def add_stdlib_facts
        STDLIB.each { |name, value| add_custom_fact(name, value) }
        add_custom_fact(:service_provider, lambda do |_, facts|
          system = facts[RspecPuppetFacts.key(:os)]
          family = system['family'].downcase
          family == 'suse' && system['release']['major'].to_i < 12 ? 'redhat' : SERVICE_PROVIDERS.fetch(family, 'init')
        end)
      end

      # A copy of the facts with some changed, at any depth.
      def override_facts(facts, **changes)
        DependencyFacts.merged(Marshal.load(Marshal.dump(facts)), changes)
      end

      # Below the top, keys are strings.
      def self.merged(facts, changes)
        changes.each_with_object(facts) do |(name, value), all|
          all[name] = value.is_a?(Hash) ? merged(all.fetch(name, {}), value.transform_keys(&:to_s)) : value
        end
      end

      Object.include(RspecPuppetFacts, self)
    end
  end
end

RSpec.configure do |configuration|
  configuration.strict_variables = true
  configuration.facter_implementation = :rspec
  configuration.after(:suite) { RSpec::Puppet::Coverage.report! }
end
