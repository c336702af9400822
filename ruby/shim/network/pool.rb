# frozen_string_literal: true

module Puppet
  module Network
    module HTTP
      class RedirectionLimitExceededException < Puppet::Error; end

      # The older client, for one server. Its answers are those of `Net::HTTP`.
      class Connection
        include Kukla::Partial
        attr_reader :address, :port, :verifier

        def initialize(address, port, options = {})
          @address = address
          @port = port
          @use_ssl = options.fetch(:use_ssl, true)
          @verifier = options[:verifier]
          @redirect_limit = options.fetch(:redirect_limit, 10)
        end

        def use_ssl?
          @use_ssl
        end

        %i[get head delete].each do |verb|
          define_method(verb) { |path, headers = nil, options = {}| exchange(verb, path, [], headers, options) }
        end

        %i[post put].each do |verb|
          define_method(verb) do |path, body, headers = nil, options = {}|
            headers = { 'Content-Type' => 'application/x-www-form-urlencoded' }.merge(headers || {})
            exchange(verb, path, [body || ''], headers, options)
          end
        end

        %i[get head post].each do |verb|
          define_method("request_#{verb}") do |*arguments, &reader|
            public_send(verb, *arguments).tap do |response|
              response.define_singleton_method(:read_body) { |&part| @body.tap { part&.call(@body) } }
              reader&.call(response)
            end
          end
        end

        private

        def exchange(verb, path, body, headers, options)
          options = { ssl_context: verifier&.ssl_context, redirect_limit: @redirect_limit }.merge(options)
          Puppet.runtime[:http].public_send(verb, url(path), *body, headers: headers, options: options).nethttp
        rescue Puppet::HTTP::TooManyRedirects => e
          raise RedirectionLimitExceededException.new(e.message, e)
        rescue Puppet::HTTP::HTTPError => e
          raise(passes_through?(e.original) ? e.original : e)
        end

        # Puppet 3 has no errors of its own for these connections.
        def passes_through?(error)
          Kukla::PUPPET3 ? error : [Timeout::Error, EOFError].any? { |kind| error.is_a?(kind) }
        end

        # A whole URL gives only its path and query.
        def url(path)
          path = URI(path).request_uri if path.match?(%r{\Ahttps?://})
          URI("#{use_ssl? ? 'https' : 'http'}://#{address}:#{port}/#{path.delete_prefix('/')}")
        end
      end
    end

    # Makes connections.
    module HttpPool
      extend Kukla::Partial

      class << self
        def http_instance(host, port, *use_ssl_and_verify_peer)
          use_ssl, verifies = [0, 1].map { |position| use_ssl_and_verify_peer.fetch(position, true) }
          connect(host, port, use_ssl, (SSL::SSLProvider.new.create_insecure_context unless verifies))
        end

        def http_ssl_instance(host, port)
          http_instance(host, port)
        end

        def connection(host, port, use_ssl: true, ssl_context: nil)
          raise ArgumentError, "https://#{host}:#{port} needs an `ssl_context`" if use_ssl && !ssl_context

          connect(host, port, use_ssl, ssl_context)
        end

        private

        def connect(host, port, use_ssl, ssl_context)
          HTTP::Connection.new(host, port, use_ssl: use_ssl, verifier: SSL::Verifier.new(host, ssl_context))
        end
      end
    end
  end
end
