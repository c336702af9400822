# frozen_string_literal: true

require 'net/http'

module Puppet
  # The client of `Puppet.runtime[:http]`.
  module HTTP
    class HTTPError < Puppet::Error; end

    %i[ConnectionError ProtocolError RouteError SerializationError TooManyRedirects TooManyRetryAfters].each do |name|
      const_set(name, Class.new(HTTPError))
    end

    # For callers to raise.
    class ResponseError < HTTPError
      attr_reader :response

      def initialize(response)
        super(response.reason)
        @response = response
      end
    end

    # An answer.
    class Response
      extend Forwardable
      include Kukla::Partial
      attr_reader :url, :nethttp

      def_delegators :nethttp, :[], :each_header, :read_body
      def_delegator :nethttp, :message, :reason

      def initialize(url, nethttp)
        @url = url
        @nethttp = nethttp
      end

      def code
        nethttp.code.to_i
      end

      def success?
        nethttp.is_a?(Net::HTTPSuccess)
      end

      # Text, as in Puppet Server, unless it is not UTF-8.
      def body
        bytes = nethttp.body
        text = bytes.dup.force_encoding('UTF-8') if bytes.is_a?(String)
        text&.valid_encoding? ? text : bytes
      end
    end

    # Puppet Server's client knows no proxy, so only that of `apply` follows these settings.
    module Proxy
      extend Kukla::Partial

      def self.proxy(uri)
        Net::HTTP.new(uri.hostname, uri.port, *(Puppet.run_mode.server? || no_proxy?(uri) ? [nil] : kukla_address))
      end

      def self.no_proxy?(uri)
        exceptions = ENV.values_at('no_proxy', 'NO_PROXY').compact.first || Array(Kukla.setting(:no_proxy)).join(',')
        exceptions.split(/\s*,\s*/).any? do |pattern|
          File.fnmatch?("*#{pattern}", pattern.include?(':') ? "#{uri.host}:#{uri.port}" : uri.host)
        end
      end

      def self.kukla_address
        url = ENV.values_at('http_proxy', 'HTTP_PROXY').compact.first&.then { |text| URI(text) }
        return [url.host, url.port, url.user, url.password] if url&.host

        %w[host port user password].map { |part| Kukla.setting("http_proxy_#{part}") }.map { _1 unless _1 == 'none' }
      end
    end

    # One request, with its redirections and retries.
    class Exchange
      REDIRECTIONS = [301, 302, 307].freeze
      BUSY = [429, 503].freeze
      CREDENTIALS = %w[authorization cookie].freeze

      def initialize(client, request, options)
        @client = client
        @request = request
        @options = options
        @left = { TooManyRedirects => options[:redirect_limit], TooManyRetryAfters => options[:retry_limit] }
        user, password = options[:basic_auth]&.values_at(:user, :password) || [request.uri.user, request.uri.password]
        request.basic_auth(user, password) if user && password
      end

      def run(&reader)
        loop do
          response = attempt(&reader)
          return response unless again?(response)

          REDIRECTIONS.include?(response.code) ? redirect(response) : wait(response['retry-after'])
        end
      end

      private

      def attempt
        response = nil
        @client.connect(@request.uri, options: @options) do |http|
          http.request(@request) do |nethttp|
            response = Response.new(@request.uri, nethttp)
            yield response if block_given? && !again?(response)
          end
        end
        response
      end

      # Puppet Server does not wait for a busy server.
      def again?(response)
        REDIRECTIONS.include?(response.code) ||
          (BUSY.include?(response.code) && response['retry-after'] && !Puppet.run_mode.server?)
      end

      def redirect(response)
        count(TooManyRedirects)
        url = @request.uri.merge(response['location'] || raise(ProtocolError, 'a redirection has no `Location`'))
        @request = @request.class.new(url, headers_for(url)).tap { |request| request.body = @request.body }
      end

      def headers_for(url)
        hidden = url.host.casecmp?(@request.uri.host) || Kukla.setting(:location_trusted) ? [] : CREDENTIALS
        @request.each_header.to_h.reject { |name, _| name == 'host' || hidden.include?(name) }
      end

      def wait(time)
        count(TooManyRetryAfters)
        sleep((Integer(time, exception: false) || (Time.httpdate(time) - Time.now)).clamp(0, Puppet[:runinterval]))
      end

      def count(error)
        raise error, "too many attempts for #{Client.kukla_shown(@request.uri)}" if (@left[error] -= 1).negative?
      end
    end

    # Each request has a connection of its own.
    class Client
      include Kukla::Partial
      extend Kukla::Partial

      # A URL's user and query may be secrets.
      def self.kukla_shown(url)
        "#{url.scheme}://#{url.host}:#{url.port}#{url.path}"
      end

      def initialize(ssl_context: nil, system_ssl_context: nil, redirect_limit: 10, retry_limit: 100, **)
        @ssl_context = ssl_context
        @system_ssl_context = system_ssl_context
        @limits = { redirect_limit: redirect_limit, retry_limit: retry_limit }
      end

      { get: Net::HTTP::Get, head: Net::HTTP::Head, delete: Net::HTTP::Delete }.each do |verb, kind|
        define_method(verb) { |url, **details, &reader| exchange(kind, url, nil, **details, &reader) }
      end

      { post: Net::HTTP::Post, put: Net::HTTP::Put }.each do |verb, kind|
        define_method(verb) do |url, body, **details, &reader|
          raise ArgumentError, "the body of `#{verb}` must be a String" unless body.is_a?(String)

          exchange(kind, url, body, **details, &reader)
        end
      end

      def connect(url, options: {})
        is_connected = false
        start(url, options) do |http|
          is_connected = true
          yield http if block_given?
        end
      rescue SSL::SSLError, HTTPError
        raise
      rescue StandardError => e
        raise (is_connected ? HTTPError : ConnectionError).new("Request to #{Client.kukla_shown(url)} failed: #{e}", e)
      end

      def default_ssl_context
        SSL::SSLProvider.new.load_context(password: X509::CertProvider.new.load_private_key_password)
      end

      def close; end

      private

      def exchange(kind, url, body, **details, &reader)
        own = { 'X-Puppet-Version' => Puppet.version, 'User-Agent' => user_agent }
        request = kind.new(with_query(url, details[:params] || {}), own.merge(details[:headers] || {}))
        request.body = body
        Exchange.new(self, request, @limits.merge(details[:options] || {})).run(&reader)
      end

      def user_agent
        given = Kukla.setting(:http_user_agent)
        given.empty? ? "Puppet/#{Puppet.version} Ruby/#{RUBY_VERSION}-p#{RUBY_PATCHLEVEL} (#{RUBY_PLATFORM})" : given
      end

      def with_query(url, parameters)
        raise ArgumentError, 'a URL must be a URI object' unless url.is_a?(URI)
        return url if parameters.empty?

        pairs = parameters.flat_map { |name, values| [values].flatten(1).compact.map { |value| pair(name, value) } }
        url.dup.tap { |copy| copy.query = pairs.join('&') }
      end

      def pair(name, value)
        raise SerializationError, "a query cannot hold a #{value.class}" if value.is_a?(Enumerable)

        "#{name}=#{Util.uri_query_encode(value.to_s)}"
      end

      def start(url, options, &block)
        http = connection(url)
        return http.start(&block) unless (http.use_ssl = url.scheme == 'https')

        verifier = SSL::Verifier.new(url.host, context(options)).tap { _1.setup_connection(http) }
        http.start(&block)
      rescue OpenSSL::SSL::SSLError => e
        verifier.handle_connection_error(http, e)
      end

      def connection(url)
        Proxy.proxy(url).tap do |http|
          http.open_timeout = Kukla.setting(:http_connect_timeout).nonzero?
          http.read_timeout = Kukla.setting(:http_read_timeout).nonzero?
          http.local_host = Kukla.setting(:sourceaddress)
          http.max_retries = 0
        end
      end

      def context(options)
        given, includes_system = options.values_at(:ssl_context, :include_system_store)
        raise HTTPError, '`ssl_context` and `include_system_store` exclude each other' if given && includes_system

        includes_system ? system_context : given || @ssl_context || Puppet.lookup(:ssl_context)
      end

      def system_context
        @system_ssl_context || Kukla::Session[:ssl][:system] ||= SSL::SSLProvider.new.create_system_context(
          cacerts: X509::CertProvider.new.load_cacerts || [], include_client_cert: true
        )
      end
    end
  end

  # What code rescues where it was written for Puppet Server.
  module Server
    HttpClientError = HTTP::HTTPError
  end
end
