# frozen_string_literal: true

require 'spec_helper'

describe 'corners::vhost' do
  let(:title) { ['a', "it's"] }

  it { is_expected.to contain_notify("vhost it's").with_message('443 Undef') }

  { nil => 'String', undef: 'Undef', default: 'Default', '$a' => 'String', 1.5 => 'Float' }.each do |note, type|
    context "with #{note.inspect}" do
      let(:params) { { note: note } }

      it { is_expected.to contain_notify('vhost a').with_message("443 #{type}") }
    end
  end

  context 'with a reference and a wrong port' do
    let(:params) { { port: 'http', require: ref('Stage', 'main') } }

    it { is_expected.to raise_error(Puppet::Error, /port/) }
    it { is_expected.not_to contain_notify('vhost a') }
  end
end
