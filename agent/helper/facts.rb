# frozen_string_literal: true

module Kukla
  # Runs modules' facts on the real Facter. Every other fact comes from kukla, so Facter probes nothing.
  module Facts
    Known = Struct.new(:name, :value)

    # Takes the place of Facter's own look-ups.
    module Overlay
      def add(name, *, &block)
        super.tap { Facts.note(name) }
      end

      def define_fact(name, *, &block)
        super.tap { Facts.note(name) }
      end

      def value(name)
        Facts.value(name.to_s.downcase)
      end

      def fact(name)
        found = value(name)
        Known.new(name.to_s, found) unless found.nil?
      end

      def core_value(name)
        Facts.core[name.to_s]
      end

      def to_hash
        Facts.all
      end
    end

    class << self
      attr_reader :core

      def install(core)
        require 'facter'
        @core = core
        @external = {}
        @custom = {}
        Facter.singleton_class.prepend(Overlay)
      end

      def note(name)
        @custom[name.to_s.downcase] = LegacyFacter.collection.define_fact(name)
      end

      # The facts that these files define.
      def resolve(files, external)
        @external = external
        @unloaded = files.dup
        load_files
        custom.transform_values { |value| Data.plain(value, '') }
      end

      def value(name)
        found = top(name)
        return found unless found.nil? && name.include?('.')

        first, *path = name.split('.')
        path.reduce(top(first)) { |value, key| inside(value, key) }
      end

      def all
        @core.merge(custom, @external)
      end

      private

      def custom
        @custom.keys.to_h { |name| [name, top(name)] }.compact
      end

      # A file may ask, as it loads, for a fact that a later file defines.
      def top(name)
        load_files { @custom.key?(name) } unless @core.key?(name)
        @external.fetch(name) { @custom.key?(name) ? @custom[name].value : @core[name] }
      end

      def inside(value, key)
        return value[key.to_i] if value.is_a?(Array)

        value.fetch(key) { value[key.to_sym] } if value.is_a?(Hash)
      end

      def load_files
        until @unloaded.nil? || @unloaded.empty? || (block_given? && yield)
          file = @unloaded.shift
          load_file(file)
        end
      end

      def load_file(file)
        load(file)
      rescue ScriptError, StandardError => e
        Puppet.err("Could not load the facts in #{file}: #{e.message}")
      end
    end
  end
end
