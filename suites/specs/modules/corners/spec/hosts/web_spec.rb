# frozen_string_literal: true

require 'spec_helper'

describe 'web.example.com' do
  it { is_expected.to contain_class('corners') }
  it { is_expected.to contain_node('web.example.com') }

  context 'with a type that no fixture has' do
    let(:pre_condition) { "zone { 'a': }" }

    it { is_expected.to contain_zone('a') }
  end
end
