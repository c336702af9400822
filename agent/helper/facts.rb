# frozen_string_literal: true

module Kukla
  # Runs modules' facts on the real Facter, when they are asked for. The others come from kukla, so it probes nothing.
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
        Known.new(name.to_s, found) if !found.nil? || Facts.defines?(name.to_s.downcase)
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

      def install(known)
        require 'facter'
        @core, @settled, @files = known.values_at('core', 'settled', 'files')
        @custom = {}
        @defined_in = Hash.new { |all, file| all[file] = [] }
        Facter.singleton_class.prepend(Overlay)
      end

      # Types and providers may use what the facts' files define.
      def load_all
        @unloaded = @files.dup
        load_files
      end

      def note(name)
        @defined_in[@loading] << name.to_s.downcase
        @custom[name.to_s.downcase] = LegacyFacter.collection.define_fact(name)
      end

      def resolve(groups, settled)
        @settled = settled
        facts = groups.flat_map { |group| names_in(group) }.to_h { |name| [name, top(name)] }
        { facts: Data.plain(facts), symbolic: facts.reject { |_, value| Data.plain(value) == value }.keys }
      end

      def defines?(name)
        @custom.key?(name)
      end

      def value(name)
        found = top(name)
        return found unless found.nil? && name.include?('.')

        first, *path = name.split('.')
        path.reduce(top(first)) { |value, key| inside(value, key) }
      end

      def all
        @core.merge(custom, @settled.compact)
      end

      private

      def names_in(group)
        defined = group['files'].flat_map { |file| @defined_in[file] }
        defined.select { |name| group['names'].any? { |pattern| File.fnmatch(pattern, name, File::FNM_DOTMATCH) } }
      end

      def custom
        @custom.keys.to_h { |name| [name, top(name)] }.compact
      end

      # A file may ask, as it loads, for a fact that a later file defines.
      def top(name)
        load_files { @custom.key?(name) } unless @core.key?(name)
        @settled.fetch(name) { @custom.key?(name) ? @custom[name].value : @core[name] }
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
        outer = @loading
        load(@loading = file)
      rescue ScriptError, StandardError => e
        Puppet.err("Could not load the facts in #{file}: #{e.message}")
      ensure
        @loading = outer
      end
    end
  end
end
