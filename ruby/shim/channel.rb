# frozen_string_literal: true

module Kukla
  # Part of Puppet's API that the shim lacks. It is no StandardError, because a `rescue` that hid it would change
  # the catalog without a word.
  class Unsupported < ScriptError
    def initialize(feature)
      super("#{feature} is not part of the Puppet API that kukla gives to Ruby code")
    end
  end

  # Makes a stand-in refuse the methods that it lacks.
  module Partial
    def method_missing(name, *)
      raise Unsupported, is_a?(Module) ? "#{self}.#{name}" : "#{self.class}##{name}"
    end

    def respond_to_missing?(*)
      false
    end
  end

  # For the stand-ins that code probes to choose its way. To deny a method that Puppet has would hide the choice.
  module Probed
    include Partial

    def respond_to?(name, *)
      return true if super
      return false if PUPPET3 || name.start_with?('to_', 'function_') || caller(1, 1).first.start_with?('<')

      method_missing(name)
    end
  end

  # Marks an exception that stands for an error of the compiler's. If nothing rescues it, the original is reported.
  module FromCompiler
    attr_accessor :kukla_id
  end

  # The compiler is leaving for somewhere further out, as for `return()`.
  class Jump < ScriptError; end

  # Messages to and from kukla. Requests nest: while Ruby waits for an answer, more requests may come.
  module Channel
    REPLIES = %w[answer error].freeze

    class << self
      def serve_until_idle
        serve(*Wire.read_afresh) while IO.select([SOCKET], nil, nil, SETUP['idle_limit']) # rubocop:disable Lint/IncompatibleIoSelectWithFiberScheduler
      end

      # Asks the compiler something, and waits for the answer.
      def ask(question, *arguments)
        post('ask', question, arguments)
        answer
      end

      # Tells the compiler something that needs no answer.
      def tell(news, *arguments)
        post('tell', news, arguments)
      end

      private

      def answer
        until REPLIES.include?((message = Wire.read).first)
          serve(*message)
        end
        kind, *body = message
        kind == 'answer' ? body.first : raise(compiler_error(*body))
      end

      def serve(request, session, *arguments)
        Session.enter(session)
        post('return', Frame.run { Requests.public_send(request, *arguments) })
      rescue Exception => e # rubocop:disable Lint/RescueException -- even `exit` fails only the request
        e.is_a?(FromCompiler) ? post('rethrow', e.kukla_id) : post('raise', describe(e), origin(e), author(e))
      end

      def post(*message)
        SOCKET.write(Wire.frame(message))
      end

      def compiler_error(id, class_name, message)
        Object.const_get(class_name).new(message).extend(FromCompiler).tap { |error| error.kukla_id = id }
      end

      # Ruby's own message for a missing method would print the receiver, which may hold a secret.
      def describe(error)
        message = error.message.dup.force_encoding('UTF-8').scrub
        return message unless error.is_a?(NameError) && message.match?(/\A(?:undefined|private|protected) .*method/)

        "undefined method `#{error.name}` for #{error.receiver.class}"
      rescue ArgumentError
        message
      end

      # Whether Puppet would have raised it too, and in the same words.
      def author(error)
        return 'unsupported' unless error.is_a?(StandardError)

        is_ours = error.backtrace&.first&.match?(/\A<kukla>(?!.*fail'\z)/) || error.cause.is_a?(FromCompiler)
        is_ours || error.is_a?(NameError) ? 'shim' : 'code'
      end

      def origin(error)
        error.backtrace&.find { |line| !line.start_with?('<', '-e:') }&.sub(/:in .*/, '')
      end
    end
  end

  # What Ruby remembers during one compile.
  module Session
    class << self
      def enter(id)
        @stores = {} unless @id == id
        @id = id
      end

      # A hash that lasts until the compile ends.
      def [](name)
        @stores[name] ||= {}
      end
    end
  end
end
