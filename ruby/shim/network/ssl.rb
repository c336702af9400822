# frozen_string_literal: true

require 'openssl'

module Puppet
  # What a connection trusts, and what it shows.
  module SSL
    class SSLError < Puppet::Error; end
    class CertVerifyError < SSLError; end
    class CertMismatchError < SSLError; end

    # The authorities, revocation lists and identity of a connection.
    SSLContext = Struct.new(:store, :cacerts, :crls, :private_key, :client_cert, :client_chain, :revocation,
                            :verify_peer, keyword_init: true) do
      def initialize(parts = {})
        super(cacerts: [], crls: [], client_chain: [], revocation: true, verify_peer: true, **parts)
      end
    end

    # Checks a server against a context.
    class Verifier
      include Kukla::Partial
      attr_reader :ssl_context

      def initialize(hostname, ssl_context)
        @hostname = hostname
        @ssl_context = ssl_context
      end

      def setup_connection(http)
        http.cert_store, http.cert, http.key = ssl_context.to_h.values_at(:store, :client_cert, :private_key)
        http.verify_mode = ssl_context.verify_peer ? OpenSSL::SSL::VERIFY_PEER : OpenSSL::SSL::VERIFY_NONE
      end

      def handle_connection_error(_http, error)
        raise CertMismatchError.new(error.message, error) if error.message.match?(/hostname/i)
        raise CertVerifyError.new(error.message, error) if error.message.include?('certificate verify failed')

        raise error
      end
    end

    # Makes contexts.
    class SSLProvider
      include Kukla::Partial

      def create_insecure_context
        SSLContext.new(store: store([], [], false), verify_peer: false).freeze
      end

      def create_root_context(cacerts:, crls: [], revocation: Puppet[:certificate_revocation])
        SSLContext.new(store: store(cacerts, crls, revocation), cacerts: cacerts, crls: crls,
                       revocation: revocation).freeze
      end

      def create_system_context(cacerts:, path: Kukla.setting(:ssl_trust_store), include_client_cert: false)
        trusted = store(cacerts, [], false).tap(&:set_default_paths)
        trusted.add_file(path) if path && File.file?(path) && File.size?(path)
        SSLContext.new(store: trusted, cacerts: cacerts, revocation: false,
                       **(include_client_cert ? own_identity(trusted) : {})).freeze
      end

      def create_context(cacerts:, crls:, private_key:, client_cert:, **options)
        revocation = options.fetch(:revocation) { Puppet[:certificate_revocation] }
        trusted = store(cacerts, crls, revocation)
        trusted.set_default_paths if options[:include_system_store]
        SSLContext.new(store: trusted, cacerts: cacerts, crls: crls, revocation: revocation,
                       **identity(trusted, client_cert, private_key)).freeze
      end

      def load_context(certname: Puppet[:certname], revocation: Puppet[:certificate_revocation], password: nil, **rest)
        files = X509::CertProvider.new
        create_context(cacerts: files.load_cacerts(required: true),
                       crls: revocation ? files.load_crls(required: true) : [],
                       private_key: files.load_private_key(certname, required: true, password: password),
                       client_cert: files.load_client_cert(certname, required: true), revocation: revocation, **rest)
      end

      def print(*); end

      private

      def store(authorities, crls, revocation)
        store = OpenSSL::X509::Store.new
        store.flags = OpenSSL::X509::V_FLAG_CRL_CHECK if revocation
        store.flags = OpenSSL::X509::V_FLAG_CRL_CHECK_ALL if revocation && revocation.to_s != 'leaf'
        authorities.each { |authority| store.add_cert(authority) }
        crls.each { |crl| store.add_crl(crl) }
        store
      end

      def own_identity(trusted)
        files = X509::CertProvider.new
        pair = [files.load_client_cert(Puppet[:certname]), files.load_private_key(Puppet[:certname])]
        pair.all? ? identity(trusted, *pair) : {}
      end

      def identity(trusted, certificate, key)
        unless certificate.check_private_key(key)
          raise SSLError, "the certificate of #{certificate.subject.to_utf8} does not match its private key"
        end

        trusted.verify(certificate)
        { client_cert: certificate, private_key: key, client_chain: trusted.chain }
      end
    end
  end
end
