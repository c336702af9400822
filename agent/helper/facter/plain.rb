# frozen_string_literal: true

require 'etc'
require 'set'
require 'time'
require 'timeout'

# Puppet has loaded these by the time that it runs facts, so facts get away without asking for them.
{ Base64: 'base64', CGI: 'cgi', Digest: 'digest', ERB: 'erb', FileUtils: 'fileutils', IPAddr: 'ipaddr', Open3: 'open3',
  OpenSSL: 'openssl', OpenStruct: 'ostruct', Pathname: 'pathname', Shellwords: 'shellwords', Socket: 'socket',
  StringIO: 'stringio', Tempfile: 'tempfile', URI: 'uri', YAML: 'yaml' }.each { |name, path| autoload(name, path) }

# The interpreter has these built in.
module Puppet
  class << self
    def version
      Kukla::Collection.puppet['version']
    end

    def [](name)
      Kukla::Collection.puppet['settings'].fetch(name.to_s) { Kukla.lack("Puppet's setting `#{name}`") }
    end

    def settings
      self
    end

    def debug(_message); end
  end

  module Util
    # Puppet's order of versions.
    module Package
      def self.versioncmp(left, right)
        pairs = [left, right].map { |version| version.scan(/[-.]|\d+|[^-.\d]+/) }.inject(:zip)
        parts = pairs.find { |one, other| other && one != other }
        parts ? compare_parts(parts) : left <=> right
      end

      def self.compare_parts(parts)
        mark = %w[- .].find { |known| parts.include?(known) }
        return parts.first == mark ? -1 : 1 if mark

        parts.map(&(parts.all?(/\A[1-9]/) ? :to_i : :upcase)).inject(:<=>)
      end
    end
  end
end

# What Facter's API needs from a real Ruby. It also notices when a fact calls for more than that API has.
module Kukla
  # No `rescue` that expects an ordinary error takes it.
  class Lacking < Exception; end # rubocop:disable Lint/InheritException

  # For what stands in for a part of Facter or Puppet.
  module Partial
    def method_missing(name, *)
      Kukla.lack("the method `#{name}`")
    end

    def respond_to_missing?(*)
      false
    end
  end

  # Keeps an installed Facter or Puppet from being loaded over what stands in for it.
  module Requiring
    private

    def require(name)
      return super unless name.to_s.match?(%r{\A(facter|puppet)(/|\.rb\z|\z)})

      path = name.to_s.delete_suffix('.rb')
      return false if Requests.request['provided'].include?(path)

      own = Requests.request['libraries'].any? { |folder| File.file?("#{folder}/#{path}.rb") }
      own ? super : Kukla.lack("the library `#{path}`")
    end
  end

  # An unknown constant may be one that Puppet would have loaded.
  module Constants
    def const_missing(name)
      Kukla.lack("the constant `#{name}`")
    end
  end

  # What kukla may ask.
  module Requests
    class << self
      attr_reader :request

      def resolve(request)
        @request = request
        $LOAD_PATH.concat(request['libraries'])
        Object.prepend(Requiring)
        Module.prepend(Constants)
        Collection.resolve(request).tap { Kukla.lack(Kukla.lacked) if Kukla.lacked }
      end
    end
  end

  class << self
    attr_reader :lacked

    def lack(what)
      @lacked ||= what
      raise Lacking, "only Puppet's or Facter's library may have #{@lacked}"
    end

    def as_text(string)
      string.encode('UTF-8').tap { |text| raise EncodingError unless text.valid_encoding? }
    rescue EncodingError
      raise Values::NoData, 'its text is not UTF-8'
    end

    # What the command prints, or nil if it takes too long.
    def run(command, seconds)
      IO.popen({ 'LC_ALL' => 'C', 'LANG' => 'C' }, command, err: File::NULL) do |output|
        Timeout.timeout(seconds) { output.read }
      rescue Timeout::Error
        Process.kill('KILL', output.pid)
        nil
      end
    end
  end

  [Facter, Facter::Core::Execution, Facter::Util::Resolution, Puppet, Puppet::Util, Puppet::Util::Package,
   Puppet::Type].each { |part| part.extend(Partial) }
  [Facter::ResolvedFact, Facter::Util::Fact, Facter::Util::Resolution, Puppet::Type].each { |it| it.include(Partial) }
end
