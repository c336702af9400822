# frozen_string_literal: true

module Kukla
  module Test
    # The gems that kukla stands in for have changed over the years. Where one is installed, a suite gets the
    # behaviour of that release, and otherwise of the newest.
    module Releases
      FIRST_CURRENT = { 'rspec-puppet' => 3, 'rspec-puppet-facts' => 4, 'puppetlabs_spec_helper' => 6 }.freeze
      @old = {}

      class << self
        def old?(name)
          @old.fetch(name) do
            major = installed(name)&.version&.segments&.first
            @old[name] = !major.nil? && major < FIRST_CURRENT.fetch(name)
          end
        end

        # For a helper that works with no others.
        def use_current
          FIRST_CURRENT.each_key { |name| @old[name] = false }
        end

        # The Facter that was shipped with the Puppet which kukla follows.
        def facter
          Puppet.version.start_with?('8.') ? '4.10.0' : '4.3.0'
        end

        def installed(name)
          Gem::Specification.find_all_by_name(name).max_by(&:version)
        end
      end
    end
  end
end
