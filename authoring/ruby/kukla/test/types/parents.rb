# frozen_string_literal: true

# The classes of Puppet's that modules' attributes most often inherit from.
module Puppet
  # Booleans, as manifests spell them.
  module Coercion
    TRUTH = { 'true' => true, 'false' => false, 'yes' => true, 'no' => false }.freeze

    def self.boolean(value)
      TRUTH.fetch(value.to_s.downcase) { raise 'expected a boolean value' }
    end
  end

  [Parameter::Boolean, Property::Boolean].each { |parent| parent.munge { |value| Coercion.boolean(value) } }
  Parameter::Boolean.define_singleton_method(:initvars) { newvalues(*Coercion::TRUTH.keys) }

  Parameter::Path.class_eval do
    def self.accept_arrays(accepts = true) # rubocop:disable Style/OptionalBooleanParameter -- as Puppet takes it
      @accepts_arrays = accepts
    end

    def self.arrays?
      @accepts_arrays
    end

    def validate_path(paths)
      is_too_many = paths.is_a?(Array) && !self.class.arrays?
      raise Error, "#{name} only accepts a single path, not an array of paths" if is_too_many
      raise Error, "#{name} must be a fully qualified path" unless Array(paths).all? { |path| absolute_path?(path) }

      paths
    end

    validate { |paths| validate_path(paths) }
    munge { |paths| paths }
  end

  # What these should be depends on what the node has, which is not asked.
  Property::List.class_eval do
    def delimiter
      ','
    end

    def should
      @should&.join(delimiter)
    end
  end

  Property::KeyValue.class_eval do
    def separator
      '='
    end

    def should
      @should
    end

    validate do |pair|
      next if pair.is_a?(Hash) || (pair.is_a?(String) && pair.include?(separator))
      raise ArgumentError, "Key/value pairs must be separated by '#{separator}'" if pair.is_a?(String)

      raise ArgumentError, "The #{name} property must be specified as a hash or an array of key/value pairs (strings)!"
    end
  end
end

module Kukla
  module Test
    # Those of the type `file`, for the types that write files.
    module FileProperties
      MODE = /\A(?:0?[0-7]{1,4}|(?<clause>[ugoa]*[-=+][-=+rstwxXugo]*)(?:,\g<clause>)*)\z/.freeze

      %w[owner group].each do |role|
        const_set(role.capitalize, Class.new(Puppet::Property)).validate do |who|
          raise Puppet::Error, "Invalid #{role} name '#{who}'" if !who || who == ''
        end
      end

      Mode = Class.new(Puppet::Property) do
        validate do |mode|
          problem = mode.is_a?(String) ? "is invalid: #{mode.inspect}" : "must be a string, not '#{mode.class.name}'"
          raise Puppet::Error, "The file mode specification #{problem}" unless mode.is_a?(String) && MODE.match?(mode)
        end
      end
    end
  end
end
