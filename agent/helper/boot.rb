# frozen_string_literal: true

require 'json'

# The program on Ruby's command line. It answers requests that arrive on the socket at standard input: each is a
# length of four bytes and then JSON. The first holds the rest of the helper.
module Kukla
  # Providers and their commands must not read the socket, so it moves away from standard input.
  SOCKET = IO.for_fd(0, 'r+b', autoclose: false).dup
  SOCKET.sync = $stdout.sync = true
  $stdin.reopen(File::NULL)

  # What Puppet and Facter have logged since the last answer.
  LOGS = [] # rubocop:disable Style/MutableConstant

  class << self
    def receive
      size = SOCKET.read(4) or exit
      JSON.parse(SOCKET.read(size.unpack1('L<')).force_encoding('UTF-8'), max_nesting: false)
    end

    def serve(request, *arguments)
      answer('Ok' => Requests.public_send(request, *arguments))
    rescue Exception => e # rubocop:disable Lint/RescueException -- even a provider's `exit` fails only its resource
      answer('Err' => describe(e))
    end

    # Ruby's own message for a missing name would print the receiver, which may hold a secret.
    def describe(error)
      return Data.text(error.message) unless error.is_a?(NameError) && error.name

      "undefined name `#{error.name}` at #{error.backtrace.first}"
    end

    private

    def answer(outcome)
      message = JSON.generate('outcome' => outcome, 'logs' => LOGS.slice!(0..)).b
      SOCKET.write([message.size].pack('L<'), message)
    end
  end
end

Kukla.receive.each { |name, source| TOPLEVEL_BINDING.dup.eval(source, "<kukla>/#{name}.rb") }
loop { Kukla.serve(*Kukla.receive) }
