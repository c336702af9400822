# frozen_string_literal: true

require 'openssl'

module Puppet
  module X509
    # Reads this machine's certificates and key.
    class CertProvider
      include Kukla::Partial

      def initialize(**paths)
        @paths = paths
      end

      def load_cacerts(required: false)
        read(@paths[:capath] || Puppet[:localcacert], required) { |pem| load_cacerts_from_pem(pem) }
      end

      def load_crls(required: false)
        read(@paths[:crlpath] || Puppet[:hostcrl], required) { |pem| load_crls_from_pem(pem) }
      end

      def load_private_key(name, required: false, password: nil)
        read(own_file(name, :hostprivkey, :privatekeydir), required) do |pem|
          load_private_key_from_pem(pem, password: password)
        end
      end

      def load_client_cert(name, required: false)
        read(own_file(name, :hostcert, :certdir), required) { |pem| load_client_cert_from_pem(pem) }
      end

      def load_private_key_password
        read(Puppet[:passfile], false, &:itself)
      end

      def load_cacerts_from_pem(pem)
        blocks(pem, 'CERTIFICATE', OpenSSL::X509::CertificateError).map { |block| load_client_cert_from_pem(block) }
      end

      def load_crls_from_pem(pem)
        blocks(pem, 'X509 CRL', OpenSSL::X509::CRLError).map { |block| OpenSSL::X509::CRL.new(block) }
      end

      def load_private_key_from_pem(pem, password: nil)
        OpenSSL::PKey.read(pem, password.to_s)
      end

      def load_client_cert_from_pem(pem)
        OpenSSL::X509::Certificate.new(pem)
      end

      private

      def own_file(name, file, folder)
        return @paths[file] if @paths[file]
        return Puppet[file] if name == Puppet[:certname] && !@paths[folder]

        File.join(@paths[folder] || Puppet[folder], "#{name.downcase}.pem")
      end

      def read(path, required)
        return yield File.binread(path) if File.exist?(path)

        raise Puppet::Error, "#{path} is missing" if required
      end

      def blocks(pem, label, error)
        found = pem.scan(/^-----BEGIN #{label}-----.+?-----END #{label}-----/m)
        found.empty? ? raise(error, "the text holds no #{label} in PEM") : found
      end
    end
  end

  module SSL
    # The OIDs of Puppet's certificate extensions.
    module Oids
      extend Kukla::Partial
      ARCS = { 'ppCertExt' => '1.3.6.1.4.1.34380.1', 'ppRegCertExt' => '1.3.6.1.4.1.34380.1.1',
               'ppPrivCertExt' => '1.3.6.1.4.1.34380.1.2', 'ppAuthCertExt' => '1.3.6.1.4.1.34380.1.3' }.freeze

      # OpenSSL then shows the extensions under their short names.
      def self.register_puppet_oids
        @register_puppet_oids ||= ARCS.invert.merge(Kukla::Channel.ask('oid_names')).each do |oid, name|
          OpenSSL::ASN1::ObjectId.register(oid, name, name)
        rescue OpenSSL::ASN1::ASN1Error
          next
        end
      end

      def self.subtree_of?(outer, inner, exclusive = nil)
        outer, inner = [outer, inner].map { |name| OpenSSL::ASN1::ObjectId.new(name).oid }
        inner.start_with?("#{outer}.") || (!exclusive && inner == outer)
      rescue OpenSSL::ASN1::ASN1Error, TypeError
        false
      end

      register_puppet_oids
    end

    # A digest that prints as a fingerprint.
    class Digest
      attr_reader :digest

      def initialize(algorithm, content)
        @digest = OpenSSL::Digest.new((algorithm || 'SHA256').to_s, content)
      end

      def name
        digest.name.upcase
      end

      def to_hex
        digest.hexdigest.upcase.scan(/../).join(':')
      end

      def to_s
        "(#{name}) #{to_hex}"
      end
    end

    # A certificate with its name.
    class Certificate
      include Kukla::Partial
      extend Kukla::Partial
      attr_accessor :name, :content

      def self.from_s(pem, name = nil)
        from_instance(OpenSSL::X509::Certificate.new(pem), name)
      end

      def self.from_instance(content, name = nil)
        new(name || name_from_subject(content.subject)).tap { |certificate| certificate.content = content }
      end

      def self.name_from_subject(subject)
        subject.to_a.assoc('CN')&.at(1)
      end

      def self.subject_alt_names_for(content)
        content.extensions.find { |extension| extension.oid == 'subjectAltName' }&.value&.split(/\s*,\s*/) || []
      end

      def initialize(name)
        @name = name.to_s.downcase
      end

      def read(path)
        @content = OpenSSL::X509::Certificate.new(File.read(path))
      end

      def to_s
        content.to_pem
      end
      alias to_data_hash to_s

      def to_text
        content.to_text
      end

      def expiration
        content&.not_after
      end

      def subject_alt_names
        self.class.subject_alt_names_for(content)
      end

      def digest(algorithm = content.signature_algorithm[/sha\d+|md5/i])
        Digest.new(algorithm, content.to_der)
      end

      def fingerprint(algorithm = :SHA256)
        digest(algorithm).to_hex
      end

      def custom_extensions
        own = content.extensions.select { |extension| Oids.subtree_of?('ppCertExt', extension.oid) }
        own.map { |extension| { 'oid' => extension.oid, 'value' => decode(extension.value_der) } }
      end

      private

      # Older agents put bare text there.
      def decode(bytes)
        OpenSSL::ASN1.decode(bytes).value
      rescue OpenSSL::ASN1::ASN1Error
        bytes
      end
    end
  end
end
