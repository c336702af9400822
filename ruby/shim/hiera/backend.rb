# frozen_string_literal: true

class Hiera
  # The backends, and the helpers that they share.
  module Backend
    extend Kukla::Partial
    FUNCTIONS = { array: 'hiera_array', hash: 'hiera_hash' }.freeze
    @instances = {}

    class << self
      def datadir(backend, scope)
        parse_string(Config[backend.to_sym]&.fetch(:datadir, nil) || Util.var_dir, scope)
      end

      def datafile(backend, scope, source, extension)
        datafile_in(datadir(backend, scope), source, extension)
      end

      def datafile_in(datadir, source, extension)
        File.join(datadir, "#{source}.#{extension}").then { |file| file if File.exist?(file) }
      end

      def datasources(scope, override = nil, hierarchy = nil)
        [override, hierarchy || Config[:hierarchy]].flatten.compact.map do |pattern|
          source = parse_string(pattern, scope)
          yield source unless source.split('/', -1).then { |parts| parts.empty? || parts.any?(&:empty?) }
        end
      end

      def datasourcefiles(backend, scope, extension, override = nil, hierarchy = nil)
        folder = datadir(backend, scope)
        datasources(scope, override, hierarchy) do |source|
          file = datafile_in(folder, source, extension)
          yield source, file if file
        end
      end

      def parse_string(data, scope, extra = nil, _context = nil)
        Kukla::HieraInterpolation.new(scope, extra).text(data)
      end

      def parse_answer(data, scope, extra = nil, _context = nil)
        Kukla::HieraInterpolation.new(scope, extra).value(data)
      end

      def resolve_answer(answer, resolution)
        resolution == :array ? [answer].flatten.uniq.compact : answer
      end

      def merge_answer(lower, higher, resolution = nil)
        options = resolution.is_a?(Hash) ? resolution : configured_merge
        return lower.merge(higher) unless %w[deep deeper].include?(options[:behavior].to_s)

        rest = options.transform_keys(&:to_s).reject { |name, _| name == 'behavior' }
        rest = rest.merge('preserve_unmergeables' => true) if options[:behavior].to_s == 'deep'
        Kukla::Channel.ask('deep_merge', rest, higher, lower)
      end

      # A lookup in all backends. The compiler makes it, so it can have no other variables than the compile's.
      def lookup(key, default, scope, *details)
        override, resolution = details
        raise Kukla::Unsupported, "A Hiera lookup with a backend's own variables" unless scope.is_a?(Scope)

        function = resolution.is_a?(Hash) ? 'hiera_hash' : FUNCTIONS.fetch(resolution, 'hiera')
        missing = { 'kukla' => 'no such key' }
        found = scope.call_function(function, [key, missing, *override])
        found == missing ? parse_string(default, scope) : found
      end

      # An array of what the backend found, which is empty if it found nothing.
      def kukla_ask((name, config, key, override, resolution), scope)
        Config.kukla_use(config)
        backend = @instances[name] ||= instantiate(name)
        arguments = [key, Scope.new(scope), override, symbolic(resolution)]
        catch(:no_such_key) do
          return [backend.lookup(*arguments, { recurse_guard: nil })] unless backend.method(:lookup).arity == 4

          return [backend.lookup(*arguments.map { |part| part.is_a?(Hash) ? :hash : part })].compact
        end
        []
      end

      private

      def configured_merge
        (Kukla::PUPPET3 ? {} : Config[:deep_merge_options].to_h).merge(behavior: Config[:merge_behavior])
      end

      def instantiate(name)
        require "hiera/backend/#{name.downcase}_backend"
        const_get("#{name.capitalize}_backend").new
      end

      def symbolic(resolution)
        return resolution&.to_sym unless resolution.is_a?(Hash)

        resolution.transform_keys(&:to_sym).merge(behavior: resolution['behavior'].to_sym)
      end
    end

    # Hiera's own backends, which others wrap or extend.
    class FileBackend
      def initialize(cache = nil)
        @cache = cache || Filecache.new
      end

      def lookup(key, scope, override, resolution, _context = nil)
        answers = []
        Backend.datasourcefiles(format, scope, format.to_s, override) do |_, file|
          data = @cache.read_file(file, Hash) { |text| parse(text) || {} }
          next unless data.include?(key)

          answers << Backend.parse_answer(data[key], scope)
          break if [nil, :priority].include?(resolution)
        end
        answers.empty? && !Kukla::PUPPET3 ? throw(:no_such_key) : combine(answers, resolution)
      end

      private

      def combine(answers, resolution)
        return answers if resolution == :array && answers.any?

        answers.reduce { |higher, lower| Backend.merge_answer(lower, higher, resolution) }
      end
    end

    { yaml: ->(text) { Puppet::Util::Yaml.safe_load(text, [Symbol]) }, json: ->(text) { JSON.parse(text) } }
      .each do |format, parse|
      backend = const_set("#{format.capitalize}_backend", Class.new(FileBackend))
      backend.define_method(:format) { format }
      backend.define_method(:parse, &parse)
    end
  end
end
