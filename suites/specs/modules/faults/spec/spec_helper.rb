# frozen_string_literal: true

RSpec.configure { |configuration| configuration.mock_with :rspec }

require 'puppetlabs_spec_helper/module_spec_helper'

RSpec.configure do |configuration|
  configuration.default_facts = { kernel: 'Linux' }
  configuration.strict_variables = true
end
