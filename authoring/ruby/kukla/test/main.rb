# frozen_string_literal: true

# The program that `kukla test` starts. Its arguments are a JSON object of options, and then RSpec's own.

GC.disable # What is loaded here lasts to the end, so there is nothing to collect yet.

require 'json'
require 'set'
require 'socket'

begin
  require 'rspec/core'
  require 'rspec/expectations'
rescue LoadError
  abort 'error: RSpec 3 was not found; `gem install rspec` installs it'
end

module Kukla
  # Runs rspec-puppet's suites on the real RSpec. This process is also the worker that runs modules' Ruby.
  module Test
    OPTIONS = JSON.parse(ARGV.shift).freeze
  end
end

# The shim takes its socket from standard input, which a debugger in a spec will want back.
input = $stdin.dup
UNIXSocket.open(Kukla::Test::OPTIONS['socket']) { |socket| $stdin.reopen(socket) }
require 'kukla/boot'
$stdin.reopen(input)

%w[jobs unsupported releases errors settings facter mocks coverage catalog example configuration stand_ins runner]
  .each { |name| require "kukla/test/#{name}" }

exit Kukla::Test::Runner.start(ARGV.slice!(0..))
