# frozen_string_literal: true

module Kukla
  module Test
    # Picks the facts of some systems from FacterDB's files, each from the newest Facter up to a given one. The gem's
    # own search parses every file for each system; this goes by the names of the folders and files.
    class FactSets
      # A release and a processor are patterns or texts.
      Wanted = Struct.new(:name, :release, :hardware)
      HARDWARE = { /BSD/i => 'amd64', /Solaris/i => 'i86pc', /AIX/i => /\AIBM,/, /Windows/i => 'x86_64' }.freeze
      PARSED = Hash.new { |parsed, path| parsed[path] = JSON.parse(File.read(path, encoding: 'bom|utf-8')) }

      # The files, and the series of Facter that each is from. Those of `FACTERDB_SEARCH_PATHS` may have any name.
      module Files
        class << self
          def all
            own + shipped
          end

          # Those that may be of a system, by series, from a limit down.
          def of(system, limit)
            files = (own + by_stem.fetch(letters(system), [])).reject { |_, series| (series <=> limit).positive? }
            files.group_by(&:last).transform_values { |some| some.map(&:first) }.sort.reverse
          end

          def series(version)
            version.split('.').first(2).map(&:to_i)
          end

          private

          def own
            folders = ENV.fetch('FACTERDB_SEARCH_PATHS', '').split(File::PATH_SEPARATOR)
            Dir[*folders.map { File.join(_1.strip, '**/*.facts') }].map { [_1, series(PARSED[_1]['facterversion'])] }
          end

          def shipped
            return [] if ENV['FACTERDB_SKIP_DEFAULTDB']

            @shipped ||= Dir[File.join(folder, '*/*.facts')].sort.map { [_1, series(_1.split('/')[-2])] }
          end

          def by_stem
            shipped.empty? ? {} : @by_stem ||= shipped.group_by { |path, _| letters(File.basename(path)[/[^-]*/]) }
          end

          def letters(name)
            name.downcase.delete('^a-z')
          end

          def folder
            gem = Releases.installed('facterdb')
            gem or raise '`on_supported_os` needs FacterDB; `gem install facterdb` installs it'
            File.join(gem.gem_dir, 'facts')
          end
        end
      end

      def initialize(supported, processors, version)
        raise ArgumentError, "`#{version}` is not a version of Facter" unless /\A\d+(?:\.\d+)+\z/.match?(version)

        @version = version
        @is_old = Releases.old?('rspec-puppet-facts')
        @wanted = supported.flat_map do |system|
          releases = system['operatingsystemrelease'] ? Array(system['operatingsystemrelease']) : [nil]
          releases.product(processors).map { |release, model| wanted(system['operatingsystem'], release, model) }
        end
      end

      # Such as `debian-12-x86_64`.
      def by_name
        paths = @wanted.flat_map { |wanted| best(wanted) }
        warn "FacterDB has no facts for #{@wanted.map(&:name).uniq.join(', ')}" if paths.empty?
        paths = Files.all.map(&:first) & paths if @is_old
        paths.to_h { |path| [name_of(PARSED[path]), PARSED[path]] }
      end

      private

      def wanted(name, release, processor)
        return Wanted.new(name, //, processor) unless release

        hardware = HARDWARE.find { |pattern, _| pattern.match?(name) }&.last || processor
        return Wanted.new('windows', release.sub(/\AServer /i, ''), hardware) if name.match?(/Windows/i)

        Wanted.new(name, release_pattern(name, release), hardware)
      end

      def release_pattern(name, release)
        return /\A#{release.include?('.') ? "#{release.delete('.')}00" : release}-/ if name.match?(/AIX/i)

        name.match?(/Amazon/i) && release == '2' ? release : /\A#{Regexp.escape(release.split.first)}/
      end

      def best(wanted)
        limit = Files.series(@version)
        Files.of(wanted.name, limit).each do |series, candidates|
          paths = candidates.select { |path| fits?(wanted, PARSED[path]) }
          return @is_old && series == limit ? paths : newest(wanted, paths) if paths.any?
        end
        []
      end

      def newest(wanted, paths)
        by_version = paths.group_by { |path| PARSED[path]['facterversion'] }
        found = by_version[closest(wanted, by_version.keys).max_by { |version| Gem::Version.new(version) }]
        @is_old ? found : found.last(1)
      end

      def closest(wanted, versions)
        exact = versions.select { |version| "#{version}.".start_with?("#{@version}.") }
        return exact if exact.any?
        return versions unless ENV['SPEC_FACTS_STRICT'] == 'yes'

        raise ArgumentError, "FacterDB has no facts of Facter #{@version} for #{wanted.name}"
      end

      def fits?(wanted, facts)
        wanted.to_a.zip(identity(facts)).all? { |pattern, fact| pattern === fact } # rubocop:disable Style/CaseEquality
      end

      def identity(facts)
        return facts.values_at('operatingsystem', 'operatingsystemrelease', 'hardwaremodel') if @is_old

        [facts.dig('os', 'name'), facts.dig('os', 'release', 'full').to_s, facts.dig('os', 'hardware')]
      end

      def name_of(facts)
        name, release, hardware = identity(facts)
        major = @is_old ? old_major(name, release, facts) : facts.dig('os', 'release', 'major')
        [name.downcase, major, hardware].join('-')
      end

      def old_major(name, release, facts)
        return release[/\A[^.]*(?:\.[^.]*)?/] if %w[Ubuntu OpenBSD].include?(name)

        facts['operatingsystemmajrelease'] || release[/[^.]*/]
      end
    end
  end
end
