# frozen_string_literal: true

module Puppet
  module Pops
    # Hiera.
    module Lookup
      def self.lookup(name, type, default, *has_default_and_merge, invocation, &block)
        has_default, merge = has_default_and_merge
        options = { 'value_type' => type, 'merge' => merge.is_a?(Symbol) ? merge.to_s : merge,
                    'override' => invocation.override_values, 'default_values_hash' => invocation.default_values }
        options = options.compact.merge(has_default && !block ? { 'default_value' => default } : {})
        invocation.scope.call_function('lookup', [name, options], &block)
      end

      # The one helper of Hiera's that backends use.
      module HieraConfig
        extend Kukla::Partial

        def self.symkeys_to_string(data)
          return data.map { |item| symkeys_to_string(item) } if data.is_a?(Array)
          return data unless data.is_a?(Hash)

          data.to_h { |key, item| [key.is_a?(Symbol) ? key.to_s : key, symkeys_to_string(item)] }
        end
      end

      # What Hiera gives to a backend. Its cache stays in Ruby, because backends keep connections there.
      class Context < Kukla::Handle
        def not_found
          throw :no_such_key
        end

        def interpolate(value)
          Kukla::Channel.ask('interpolate', value)
        end

        def explain; end

        def cache(key, value)
          entries[key] = value
        end

        def cache_all(hash)
          entries.merge!(hash)
          nil
        end

        def cache_has_key(key)
          entries.key?(key)
        end

        def cached_value(key)
          entries[key]
        end

        def cached_entries(&block)
          return entries.each unless block

          entries.to_a.each(&block)
          nil
        end

        # The block may use what belongs to one node, so the data lasts for one compile.
        def cached_file_data(path)
          files = Kukla::Session[:file_data]
          files.fetch(path) do
            text = Kukla::Channel.ask('read', path)
            files[path] = block_given? ? yield(text) : text
          end
        end

        private

        def entries
          Kukla::Session[[:lookup, @wire['id']]]
        end
      end
    end

    # Its parts are loaded at first need.
    module Parser; end

    # Where the running function was called from.
    module PuppetStack
      def self.stacktrace
        [top_of_stack]
      end

      def self.top_of_stack
        Kukla::Channel.ask('call_site')
      end
    end
  end
end
