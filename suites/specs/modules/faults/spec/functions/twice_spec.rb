# frozen_string_literal: true

require 'spec_helper'

describe 'faults::twice' do
  it { is_expected.to run.with_params(2).and_return(4) }
  it { is_expected.not_to run.with_params(2).and_return(5) }
  it { is_expected.to run.with_params(2).with_lambda { |double| double + 1 }.and_return(5) }
  it { is_expected.to run.with_params(2).with_lambda { |_| 'a' }.and_raise_error(Puppet::Error, /has wrong type/) }
  it { is_expected.to run.with_params(0).and_raise_error(RangeError, 'zero has no double') }
  it { is_expected.not_to run.with_params(0).and_raise_error(ArgumentError) }
  it { is_expected.to run.with_params.and_raise_error(ArgumentError, /expects between 1 and 2 arguments, got none/) }
  it { is_expected.to run.with_params(['']).and_raise_error(Puppet::ParseError, 'nothing to shout') }
  it { expect(subject.execute(%w[a b])).to eq(%w[A B]) }

  it 'calls a mock' do
    allow(subject.func).to receive(:call_function).with('faults_shout', 'a').and_return('mocked')
    is_expected.to run.with_params(['a']).and_return(['mocked'])
  end
end

describe 'faults_shout' do
  it { is_expected.to run.with_params('kernel').and_return(/\ALin/) }
  it { is_expected.to run.with_params(nil).and_raise_error(Puppet::ParseError) }
  it { is_expected.to run.with_params.and_raise_error(ArgumentError, /Wrong number of arguments given \(0 for 1\)/) }

  it 'reads a mocked scope' do
    allow(scope).to receive(:lookupvar).with('kernel').and_return('Hurd')
    is_expected.to run.with_params('kernel').and_return('Hurd')
  end

  it 'adds to the catalog' do
    call_function('faults_shout', 'declare')
    expect(-> { catalogue }).to contain_notify('declare')
  end
end

describe 'faults::half' do
  it { is_expected.to run.with_params(2, 1).and_return(1) }
  it { is_expected.to run.with_params('2').and_raise_error(ArgumentError, /parameter 'whole' expects an Integer/) }
  it { is_expected.to run.with_params(2).and_raise_error(Puppet::Error, /value returned from faults::half/) }
end

describe('faults::nope') { it { is_expected.to be_nil } }
