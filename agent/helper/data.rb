# frozen_string_literal: true

module Kukla
  # Ruby's values as JSON can carry them.
  module Data
    class << self
      def text(value)
        value.to_s.dup.force_encoding('UTF-8').scrub
      end

      # A fact, or the value of a property. What JSON lacks becomes text, as Puppet does it.
      def plain(value, null = nil)
        case value
        when nil then null
        when Hash then value.to_h { |key, item| [text(key), plain(item, null)] }
        when Array then value.map { |item| plain(item, null) }
        else scalar(value)
        end
      end

      # A parameter or a function's result, in Puppet's rich JSON.
      def rich(value)
        options = { rich_data: true, local_reference: false, symbol_as_string: true }
        Puppet::Pops::Serialization::ToDataConverter.convert(with_references(value), options)
      end

      def revive(data)
        Puppet::Pops::Serialization::FromDataConverter.convert(data)
      end

      private

      def scalar(value)
        case value
        when true, false, Integer then value
        when Float then value.finite? ? value : text(value)
        else text(value)
        end
      end

      def with_references(value)
        return value.map { |item| with_references(item) } if value.is_a?(Array)
        return value.class.name if value.is_a?(Puppet::Provider)

        value.is_a?(Puppet::Resource) || value.is_a?(Puppet::Type) ? value.ref : value
      end
    end
  end
end
