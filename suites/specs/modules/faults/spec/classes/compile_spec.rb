# frozen_string_literal: true

require 'spec_helper'

VALID = [
  "gadget { 'a': home => '/a', colours => [crimson, '#00ff00'], speed => '3' } file { '/a': }",
  "gadget { 'a': provider => plain, ensure => folded, speed => 'passed over' }",
  "gadget { 'a': home => '/a', before => File['/a'] } file { '/a': }",
  "widget { 'a': size => 1, home => '/a' }",
  "package { 'a': provider => portage, ensure => '1.2' } service { 'a': enable => mask, provider => systemd }",
  "exec { '/bin/true': user => 'nobody' }"
].freeze

REFUSED = {
  "gadget { 'a': colours => blue }" => /Parameter colours failed on Gadget\[a\]: Invalid value "blue". Valid values/,
  "gadget { 'a': home => 'a' }" => 'Parameter home failed on Gadget[a]: it is relative (line: 2)',
  "gadget { 'a': loud => yes, colours => crimson }" => /Validation of Gadget\[a\] failed: a loud gadget/,
  "gadget { 'a': loud => 1 }" => /Valid values are true, false, yes, no/,
  "gadget { 'a': speed => fast }" => /Munging failed for value "fast" in class speed/,
  "gadget { 'a': ensure => folded }" => /Provider rotary must have features 'folds'/,
  "gadget { 'a': provider => none }" => /Invalid gadget provider 'none'/,
  "widget { 'a': size => 0 }" => /widget.size expects an Integer\[1\] value, got Integer\[0, 0\]/,
  "widget { 'a': }" => /mandatory parameters/,
  "widget { 'a': size => 1, age => 3 }" => /read_only/
}.freeze

INVALID = [
  "file { 'relative': }", "file { '/a': mode => '999' }", "exec { 'true': }", "package { 'a': provider => none }",
  "package { 'a': provider => dpkg, ensure => '1.2' }", "notify { 'a': loglevel => loud }",
  "notify { 'a': } -> notify { 'b': } -> Notify['a']",
  "gadget { 'a': home => '/a' } -> notify { 'b': } -> file { '/a': }",
  "service { 'a': } -> notify { 'b': } -> gadget { 'c': }",
  "widget { 'a': size => 1, home => '/a' } -> notify { 'b': } -> file { '/a': }",
  "file { '/a/b': } -> notify { 'b': } -> file { '/a': }"
].freeze

describe 'faults::nothing' do
  def self.given(code, &block)
    context(code) { let(:pre_condition) { code } }.it(&block)
  end

  VALID.each { |code| given(code) { is_expected.to compile.with_all_deps } }
  REFUSED.each { |code, message| given(code) { is_expected.to compile.and_raise_error(message) } }
  INVALID.each { |code| given(code) { is_expected.not_to compile } }

  given("gadget { ['a', 'A']: }") { expect { is_expected.to compile }.to raise_error(ArgumentError) }
  given("file { '/a': } notify { 'b': require => File['/a/'] }") { is_expected.not_to compile.with_all_deps }
  given("gadget { 'a': home => '/a' } file { '/a': }") { is_expected.to contain_gadget('a').that_requires('File[/a]') }
  given("file { ['/a', '/a/b']: }") { is_expected.to contain_file('/a/b').that_requires('File[/a]') }

  ["exec { 'a': provider => absent, require => Notify['b'] }", "gadget { 'a': home => 'c', require => Notify['b'] }",
   "service { 'a': provider => absent, require => Notify['b'] }"].each do |code|
    given("#{code} notify { 'b': }") do
      check = -> { is_expected.to public_send("contain_#{code[/\w+/]}", 'a').that_requires('Notify[b]') }
      code.start_with?('service') ? check.call : expect(&check).to(raise_error(Puppet::Error))
    end
  end

  context 'on Windows' do
    let(:facts) { { osfamily: 'windows', os: { family: 'windows' } } }

    given("file { 'C:/a': } gadget { 'a': home => 'C:/a' }") { is_expected.to compile }
    given("file { '/a': }") { is_expected.not_to compile }
  end
end
