# frozen_string_literal: true

module Kukla
  module Test
    # Puppet's settings during one example: those of RSpec's configuration, and what the example assigns.
    module Settings
      # rspec-puppet reads these itself before an example starts, or they have no bearing on a catalog.
      WITHOUT_EFFECT = %w[
        autosign code color config disable_warnings environment environmentpath libdir log_level logdir manifest
        manifestdir modulepath ordering parser rundir stringify_facts templatedir trace trusted_node_data vardir
        basemodulepath vendormoduledir
      ].freeze
      NOWHERE = '/dev/null'
      @values = {}

      class << self
        attr_reader :values

        def start(example)
          @values = { 'vardir' => OPTIONS['vardir'], 'environment' => example.environment.to_s,
                      'modulepath' => modulepath, 'environmentpath' => RSpec.configuration.environmentpath }
          %w[confdir hiera_config strict_variables].each do |name|
            @values[name] = (example.kukla_has?(name) ? example : RSpec.configuration).public_send(name) || false
          end
          @place = @values.slice('environment', 'modulepath').tap { |place| move_to(place) unless place == @place }
        end

        # As text, by kukla's names.
        def for_compiler
          settings = @values.reject { |name, _| WITHOUT_EFFECT.include?(name) }.transform_values(&:to_s)
          hiera = settings['hiera_config']
          settings['hiera_config'] = [NOWHERE, '', 'false'].include?(hiera) ? '' : File.expand_path(hiera)
          settings['ruby_mode'] = 'worker' if Mocks.any?
          settings.update(@place)
        end

        # The text of the main manifests.
        def site
          path = RSpec.configuration.manifest || fixtures('manifests').find { |folder| File.exist?(folder) } or return
          files = File.directory?(path) ? Dir[File.join(path, '*.pp')].sort : [path]
          files.select { |file| File.file?(file) }.map { |file| File.read(file, encoding: 'bom|utf-8') }.join("\n")
        end

        private

        def modulepath
          configuration = RSpec.configuration
          folders = configuration.module_path&.split(File::PATH_SEPARATOR) || fixtures('modules')
          folders.reject(&:empty?).map { |folder| File.expand_path(folder) }.join(File::PATH_SEPARATOR)
        end

        def fixtures(kind)
          RSpec.configuration.environmentpath.split(File::PATH_SEPARATOR).map { File.join(_1, 'fixtures', kind) }
        end

        # The shim was set up before the suite said where its modules are.
        def move_to(place)
          Loading::LIBS.replace(Jobs.run('enter', place))
          SETUP['environment'] = place['environment']
          Puppet::Node::Environment::CURRENT.instance_variable_set(:@modules, nil)
        end
      end

      # Lets a spec assign what the shim only reads.
      module Assignable
        def [](name)
          Settings.values.fetch(name.to_s) { super }
        end
        alias value []

        def []=(name, value)
          Settings.values[name.to_s] = value
        end
      end
      Puppet::Settings.prepend(Assignable)

      def Puppet.[]=(name, value)
        settings[name] = value
      end

      # A helper may say where the log goes. Nothing is logged.
      module Quiet
        def method_missing(name, *) # rubocop:disable Style/MissingRespondToMissing -- as the shim answers
          super unless %i[level= newdestination close_all].include?(name) && to_s == 'Puppet::Util::Log'
        end
      end
      Partial.prepend(Quiet)
    end
  end
end
