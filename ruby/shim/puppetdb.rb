# frozen_string_literal: true

module Puppet
  module Util
    # What modules use of PuppetDB's own plugin.
    module Puppetdb
      extend Kukla::Partial
      Config = Struct.new(:server_urls) { include Kukla::Partial }

      # Gives a block the client, a URL and a context for each server in turn, until one can be reached.
      module Http
        extend Kukla::Partial

        def self.action(path, _mode = nil)
          servers = Puppetdb.config.server_urls
          servers.each do |server|
            return yield Puppet.runtime[:http], URI(File.join(server.to_s, path)), Puppet.lookup(:ssl_context)
          rescue Puppet::HTTP::HTTPError
            raise if server.equal?(servers.last)
          end
        end
      end

      # Without a `puppetdb.conf`, the master answers PuppetDB's queries itself.
      def self.config
        file = File.join(Puppet[:confdir], 'puppetdb.conf')
        urls = File.read(file)[/^\s*server_urls\s*=(.*)/, 1] if File.exist?(file)
        urls ||= "https://#{Puppet[:certname]}:#{Kukla.setting(:serverport)}"
        Config.new(urls.split(',').map { |url| URI(url.strip) })
      end

      def self.query_puppetdb(query)
        Parser::Scope.kukla_top.call_function('puppetdb_query', [query])
      end

      def self.to_wire_time(time)
        time.iso8601(9)
      end
    end
  end
end
