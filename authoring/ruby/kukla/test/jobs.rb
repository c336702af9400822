# frozen_string_literal: true

module Kukla
  module Test
    # What this process asks kukla to do. `server.rs` has the list.
    module Jobs
      class << self
        # Serves the compiler's requests until the answer comes.
        def run(name, *arguments)
          Channel.__send__(:post, 'return', [name, *arguments])
          Channel.__send__(:answer)
        ensure
          Wire::NUMBERS.clear
        end

        # Runs a job that compiles, so that nothing of it is left for the next one.
        def compile(name, scenario, *arguments)
          Facter.kukla_scenario = scenario
          forget_compile
          run(name, scenario, *arguments)
        ensure
          forget_compile
        end

        def forget_compile
          Session.enter(Object.new)
        end

        # Gives a forked process a connection of its own. It has the shim already.
        def reconnect
          UNIXSocket.open(OPTIONS['socket']) { |socket| SOCKET.reopen(socket) }
          SOCKET.binmode
          Kukla.receive
          Catalog.forget
        end
      end

      forget_compile
    end
  end
end
