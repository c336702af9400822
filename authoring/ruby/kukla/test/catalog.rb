# frozen_string_literal: true

require 'kukla/test/resource'

module Kukla
  # The catalogs that examples look at.
  module Test
    # A name as a catalog spells it.
    def self.capitalize(name)
      name.to_s.split('::').map(&:capitalize).join('::')
    end

    # A finished catalog. It stays in kukla, and each resource comes over when an example first asks for it.
    class Catalog < Puppet::Resource::Catalog
      @recent = []

      class << self
        # The number of this process's last compile.
        attr_accessor :latest

        # The examples of a group mostly ask for the same one.
        def of(*request)
          catalog = @recent.find { |known| known.kukla_request == request } || new(request)
          @recent = ([catalog] | @recent).first(16)
          catalog
        end

        # Numbers belong to a connection.
        def forget
          @recent.clear
        end
      end

      attr_reader :kukla_request

      def initialize(request)
        super()
        @kukla_request = request
        @found = {}
        @resources = {}
        kukla_compile
      end

      def resource(type, title = nil)
        @found.fetch([type, title]) do |key|
          @found[key] = kukla_job('resource', *kukla_type_and_title(type, title))&.then { kukla_resource(_1) }
        end
      end

      def resources
        kukla_job('resources').map { |details| kukla_resource(details) }
      end
      alias vertices resources
      alias to_a resources

      def resource_keys
        kukla_job('keys')
      end

      def resource_refs
        resource_keys.map { |type, title| "#{type}[#{title}]" }
      end

      %w[classes tags name environment].each { |field| define_method(field) { kukla_job('head')[field] } }

      def inspect
        "#<the catalog of #{name}>"
      end

      def kukla_relationships
        @kukla_relationships ||= Relationships.new(self)
      end

      # kukla keeps only the last few.
      def kukla_job(name, *arguments)
        kukla_compile if Catalog.latest - @id >= OPTIONS['kept_catalogs']
        Jobs.run(name, @id, *arguments)
      end

      private

      def kukla_compile
        answer = Jobs.compile('compile', *kukla_request)
        raise Errors.from(answer['error']) if answer.key?('error')

        @id = Catalog.latest = answer['id']
        answer['coverable'].each { |reference| Coverage.add(reference) }
      end

      def kukla_resource(details)
        @resources[details.values_at('type', 'title')] ||= Resource.new(details)
      end

      def kukla_type_and_title(type, title)
        type, title = /\A([^\[\]]+)\[(.+)\]\z/m.match(type.to_s)&.captures || [type] if title.nil?
        raise ArgumentError, "`#{type}` is not a reference, and no title is given" unless title

        type = Test.capitalize(type)
        [type, type == 'Class' ? Test.capitalize(title) : title.to_s]
      end
    end

    autoload :Relationships, 'kukla/test/relationships'
  end
end
