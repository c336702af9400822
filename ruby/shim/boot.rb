# frozen_string_literal: true

# The program on Ruby's command line. The rest of the shim is the first message on the socket at standard input.
module Kukla
  # Modules' code and its subprocesses must not read the socket, so it moves away from standard input.
  SOCKET = IO.for_fd(0, 'r+b', autoclose: false).dup
  SOCKET.sync = $stdout.sync = true
  $stdin.reopen(File::NULL)

  class << self
    # The next message. The worker ends when kukla closes the socket.
    def receive
      size = SOCKET.read(4) or exit!(0)
      Marshal.load(SOCKET.read(size.unpack1('L<'))) # rubocop:disable Security/MarshalLoad -- only kukla writes here
    end

    # A setting under its name in kukla, whichever Puppet the site's code is written for.
    def setting(name)
      (@settings ||= Channel.ask('own_settings'))[name.to_s]
    end

    # Loads parts of the shim that are not loaded yet.
    def part(*names)
      names.each do |name|
        source = SETUP['parts'].delete(name)
        TOPLEVEL_BINDING.dup.eval(source, "<kukla>/#{name}.rb") if source
      end
    end
  end

  SETUP = receive.first
  PUPPET3 = SETUP['puppet_version'].start_with?('3.')
end

Kukla.part(*Kukla::SETUP['eager'])
