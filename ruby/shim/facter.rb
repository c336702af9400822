# frozen_string_literal: true

module Kukla
  # The few facts about the master that Ruby code can read without Facter. A node's facts are in its scope.
  module MasterFacts
    FAMILIES = { 'debian' => 'Debian', 'rhel' => 'RedHat', 'fedora' => 'RedHat', 'suse' => 'Suse' }.freeze
    NAMES = { 'rhel' => 'RedHat', 'centos' => 'CentOS', 'almalinux' => 'AlmaLinux', 'sles' => 'SLES' }.freeze

    class << self
      def all
        @all ||= kernel.merge(system, 'puppetversion' => Puppet.version, 'rubyversion' => RUBY_VERSION)
      end

      private

      def kernel
        uname = Etc.uname
        { 'kernel' => uname[:sysname], 'kernelrelease' => uname[:release], 'hostname' => uname[:nodename][/[^.]*/],
          'kernelmajversion' => uname[:release][/\d+\.\d+/] }
      end

      def system
        release = File.read('/etc/os-release').scan(/^(\w+)="?(.*?)"?$/).to_h
        name = NAMES.fetch(release['ID'], &:capitalize)
        family = FAMILIES.values_at(release['ID'], *release['ID_LIKE']&.split).compact.first || name
        major = release['VERSION_ID'].to_s[name == 'Ubuntu' ? /.*/ : /\d*/]
        { 'os' => { 'name' => name, 'family' => family, 'release' => { 'major' => major } },
          'operatingsystem' => name, 'osfamily' => family, 'operatingsystemmajrelease' => major }
      end
    end
  end
end

# Stands in for Facter.
module Facter
  extend Kukla::Partial
  Fact = Struct.new(:name, :value)

  # A type may ask for any fact while it loads, because the answer only picks defaults, which a compile ignores.
  def self.value(name)
    Kukla::MasterFacts.all.dig(*name.to_s.split('.')) ||
      (raise Kukla::Unsupported, "The master's own fact `#{name}`" unless Kukla::Session[:types][:loading])
  end

  def self.[](name)
    Fact.new(name, value(name))
  end
  singleton_class.alias_method :fact, :[]
end
