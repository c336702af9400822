# frozen_string_literal: true

module Kukla
  # The installed Puppet or OpenVox library, set up as its own agent would.
  module Library
    # Puppet's own types load these early, so modules get away without asking for them.
    PRELOADED = %w[parameter/boolean property/boolean property/list property/ordered_list property/keyvalue].freeze

    class << self
      def start(setup)
        $LOAD_PATH.concat(setup['libraries'])
        Facts.install(setup['facts'])
        require 'puppet'
        PRELOADED.each { |name| require "puppet/#{name}" }
        restore_newtype
        Puppet.initialize_settings(setup['settings'].map { |name, value| "--#{name}=#{value}" })
        Puppet[:noop] = setup['noop']
        capture_logs
        enter_environment(setup['modulepath'])
      end

      # Calls a function as a `Deferred` value does.
      def call(name, arguments)
        compiler = Puppet::Parser::ScriptCompiler.new(@environment, Puppet[:certname])
        facts = Puppet::Node::Facts.new(Puppet[:certname], Facts.all)
        call = Puppet::Pops::Types::TypeFactory.deferred.create(name, Data.revive(arguments))
        resolver = Puppet::Pops::Evaluator::DeferredResolver.new(compiler)
        resolver.set_facts_variable(facts)
        Data.rich(resolver.resolve(call))
      end

      private

      # Modules of Puppet 3's time declare their types so.
      def restore_newtype
        Puppet.define_singleton_method(:newtype) do |name, options = {}, &body|
          Puppet::Type.newtype(name, options, &body)
        end
      end

      def capture_logs
        Puppet::Util::Log.level = Puppet[:log_level]
        Puppet::Util::Log.newdesttype(:kukla) do
          define_method(:handle) { |log| LOGS << [log.level, Data.text(log.message)] }
        end
        Puppet::Util::Log.close_all
        Puppet::Util::Log.newdestination(:kukla)
        Puppet::Util::Logging.setup_facter_logging!
      end

      def enter_environment(modulepath)
        Puppet[:default_file_terminus] = :file_server if modulepath.any?
        @environment = Puppet::Node::Environment.create(Puppet[:environment].to_sym, modulepath)
        environments = Puppet::Environments::Static.new(@environment)
        Puppet.push_context(current_environment: @environment, environments: environments, rich_data: true)
        Puppet.push_context(loaders: Puppet::Pops::Loaders.new(@environment, true))
      end
    end
  end
end
