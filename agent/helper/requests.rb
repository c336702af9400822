# frozen_string_literal: true

module Kukla
  # What kukla may ask. Each method is one request.
  module Requests
    class << self
      def start(setup)
        Library.start(setup)
        Facts.load_all
        nil
      end

      def facts(groups, settled)
        Facts.resolve(groups, settled)
      end

      def call(name, arguments)
        Library.call(name, arguments)
      end

      def catalog(data)
        @catalog = Catalog.new(data)
        nil
      end

      def manage(data)
        @catalog.manage(data).summary
      end

      def instances(type_name)
        @catalog.instances(type_name)
      end

      def default_provider(type_name)
        Puppet::Type.type(type_name)&.defaultprovider&.name
      end

      def resource(reference, step, *arguments)
        @catalog[reference].public_send(step, *arguments)
      end

      def finish
        @catalog.finish
        nil
      end
    end
  end
end
