# frozen_string_literal: true

require 'spec_helper'

describe 'Faults::Ports' do
  it { is_expected.to allow_values([80], ['http', 443]) }
  it { is_expected.not_to allow_values([80], []) }
  it { is_expected.not_to allow_value(['$http']) }
end
