# frozen_string_literal: true

require 'spec_helper'

shared_examples 'probe' do |expression, text|
  let(:pre_condition) { [nil, "$probe = #{expression.inspect.gsub('$', '\$')}"] }

  it("finds that #{expression} is #{text}") { is_expected.to contain_notify('probe').with_message(text) }
end

describe 'corners::probe' do
  let(:facts) { { Size: 3, nothing: nil, nested: { inner: { deep: nil } } } }

  { '$colour' => 'red', '$size + 1' => '4', 'type($nothing)' => 'Undef', '$site' => 'main', '$unknown' => '',
    'type($facts[nested][inner][deep])' => 'Undef', '$facts[networking][domain]' => 'default.test',
    '$environment' => 'rp_env', '$trusted[extensions][pp_role]' => 'web', '$trusted[authenticated]' => 'remote',
    'corners::look()' => 'false red' }.each { |expression, text| it_behaves_like 'probe', expression, text }

  context 'with a node' do
    let(:node) { 'db.example.com' }
    let(:node_params) { { 'colour' => 'blue' } }

    it_behaves_like 'probe', '[$hostname, $facts[networking][domain], $colour]', '[db, example.com, blue]'
  end

  context 'with a mock' do
    before do
      allow(File).to receive(:exist?).and_call_original
      allow(File).to receive(:exist?).with('/corners').and_return(true)
    end

    it_behaves_like 'probe', 'String(corners::look())', 'true red'
  end
end

describe 'corners::inner' do
  on_supported_os.each do |system, facts|
    it("knows #{system}") { expect([facts[:kernel], facts['shade']]).to eq ['Linux', system.upcase] }
  end

  %w[one two].each do |word|
    context "with the class #{word}" do
      let(:post_condition) { "class extra { notify { '#{word}': } } include extra" }

      it { is_expected.to contain_notify('one') }
    end
  end
end
