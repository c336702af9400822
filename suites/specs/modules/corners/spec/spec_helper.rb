# frozen_string_literal: true

RSpec.configure { |configuration| configuration.mock_with :rspec }

require 'puppetlabs_spec_helper/module_spec_helper'
require 'rspec-puppet-facts'

Object.include(RspecPuppetFacts)
add_custom_fact :shade, ->(system, _) { system.upcase }, exclude: 'debian-10-x86_64'

RSpec.configure do |configuration|
  configuration.default_facts = { colour: 'red', networking: { domain: 'default.test' } }
  configuration.default_trusted_facts = { pp_role: 'web' }
end
