# frozen_string_literal: true

Kukla.part('facter')

# Under rspec-puppet, modules' Ruby finds the example's facts here. Before any compile it finds this machine's.
module Facter
  # Old helpers name Facter 2's loader, which fails under any Facter that Puppet 7 can use.
  module Util
    def self.const_missing(name)
      name == :Loader ? raise(NameError, 'uninitialized constant Facter::Util::Loader') : super
    end
  end

  class << self
    alias kukla_own_value value

    def kukla_scenario=(scenario)
      @scenario = scenario
      @facts = nil
    end

    def value(name)
      return kukla_own_value(name) unless @scenario

      @facts ||= JSON.parse(@scenario)['facts']
      @facts.fetch(name.to_s.downcase) { @facts.dig(*name.to_s.split('.')) }
    end

    def version
      Kukla::Test::Releases.installed('facter')&.version&.to_s || Kukla::Test::Releases.facter
    end

    # What a spec adds is cleared before the compile, under rspec-puppet too.
    %i[add clear clear_messages reset].each { |name| define_method(name) { |*| nil } }
  end
end
