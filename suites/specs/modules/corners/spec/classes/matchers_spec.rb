# frozen_string_literal: true

require 'spec_helper'

# Each claim is made and denied, so one of the two fails.
CLAIMS = [
  -> { contain_class('corners::inner') }, -> { contain_class('::corners') }, -> { create_notify('other') },
  -> { contain_file('/etc/corners') }, -> { contain_file('/etc/corners/') }, -> { contain_file('/etc/corners/key/') },
  -> { contain_file('/etc/corners/config') }, -> { contain_notify('virtual') }, -> { contain_notify('exported') },
  -> { contain_corners__vhost('one').with(port: '80', name: 'one').without_note },
  -> { contain_corners__vhost('one').only_with(port: 80) }, -> { contain_service('server').only_with_enable(true) },
  -> { contain_package('server').only_with(ensure: :installed) }, -> { contain_package('server').with_name('server') },
  -> { contain_file('/etc/corners/').with_path('/etc/corners') }, -> { contain_file('config').without_path },
  -> { contain_file('config').with_name('/etc/corners/config') }, -> { contain_file('config').with_owner(nil) },
  -> { contain_file('config').with_content(/^port = 80$/).without_content(/81/) },
  -> { contain_file('config').without_owner(/root/) }, -> { contain_file('config').without(%w[owner notify]) },
  -> { contain_file('config').with_content(->(text) { text.lines.size == 2 }) },
  -> { contain_file('config').with_require(['Package[server]']) }, -> { contain_file('config').with_content },
  -> { contain_file('/etc/corners/key').with_content('secret') },
  -> { contain_file('/etc/corners/key').with_content(/secret/) },
  -> { contain_file('/etc/corners/key').with_content(sensitive(/secret/)) },
  -> { contain_class('corners').with(list: ['a', nil], table: { 'k' => ['1'] }) },
  -> { contain_class('corners').with(table: { k: [1] }) }, -> { contain_class('corners').without_list(['b']) },
  -> { contain_notify('later').with_message('HELLO') },
  -> { contain_file('config').that_requires('Package[server]').that_notifies('Service[server]') },
  -> { contain_file('config').that_requires('File[/etc/corners]') },
  -> { contain_file('config').that_comes_before('Exec[reload]') },
  -> { contain_exec('reload').that_subscribes_to('File[/etc/corners/config]') },
  -> { contain_exec('reload').that_requires('File[config]') },
  -> { contain_notify('inner').that_comes_before(['Package[server]', 'File[config]']) },
  -> { contain_notify('inner').that_comes_before('Service[server]') },
  -> { contain_service('server').that_requires('Package[absent]') },
  -> { have_class_count(2) }, -> { have_resource_count(11) }, -> { have_file_resource_count(3) },
  -> { have_corners__vhost_resource_count(1) }, -> { have_unique_values_for_all('file', 'ensure') },
  -> { compile.with_all_deps }
].freeze

describe 'corners' do
  CLAIMS.each do |claim|
    it { is_expected.to instance_exec(&claim) }
    it { is_expected.not_to instance_exec(&claim) }
  end

  it { expect(exported_resources).to contain_notify('exported').with_message('hello') }
  it { expect(exported_resources).to contain_notify('inner') }
  it { expect(catalogue.resource('File[config]')[:name]).to eq '/etc/corners/config' }
  it { expect(catalogue.resource('notify', 'inner').tags).to include('deep') }
  it { expect(catalogue.resources.map(&:ref)).to include('Class[main]', 'Node[default]') }
  it { verify_contents(catalogue, 'config', ['port = 80']) }

  context 'with data' do
    let(:hiera_config) { 'spec/fixtures/hiera/hiera.yaml' }

    it { is_expected.to contain_class('corners').with_greeting('from data') }
  end
end
