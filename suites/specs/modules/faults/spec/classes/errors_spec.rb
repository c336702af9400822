# frozen_string_literal: true

require 'spec_helper'

# Each case is a line of code, and under it the error that Puppet gave. `RECORD=1 rspec` writes those again.
cases = File.expand_path('../fixtures/errors.txt', __dir__)

describe 'faults::nothing' do
  let(:node) { 'n' }
  recorded = []

  after(:all) { File.write(cases, recorded.join) if ENV['RECORD'] }

  File.read(cases).scan(/^(\S.*)\n(?:  (.*)\n)?/) do |code, expected|
    context code do
      let(:pre_condition) { code }
      let(:error) do
        catalogue.inspect && 'none'
      rescue Puppet::Error => e
        "#{e.class}: #{e.message.gsub(%r{/\S*/faults/}, '').gsub("\n", '\n')}"
      end

      it 'fails in the recorded way' do
        recorded << "#{code}\n  #{error}\n"
        expect(error).to eq(expected)
      end
    end
  end
end
