# frozen_string_literal: true

module Puppet
  module Pops
    module Serialization
      # Any value as plain data, in the form that it has in a catalog.
      module ToDataConverter
        def self.convert(value, options = {})
          raise Kukla::Unsupported, 'ToDataConverter without rich data' unless options.fetch(:rich_data, true)

          Kukla::Channel.ask('rich_data', value)
        end
      end
    end
  end
end
