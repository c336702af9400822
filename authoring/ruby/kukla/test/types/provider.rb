# frozen_string_literal: true

module Kukla
  module Test
    # What decides whether a provider is chosen, and what it can do. As in rspec-puppet, the facts are the example's,
    # and every command and file that a provider needs counts as installed.
    module ProviderDeclarations
      attr_accessor :name, :resource_type

      %i[confine defaultfor notdefaultfor].each do |kind|
        define_method(kind) { |conditions| kukla_conditions[kind] << conditions }
      end

      def kukla_declare(name, type, options)
        @name = name
        @resource_type = type
        options.each { |option, value| define_singleton_method(option) { value } }
        type.kukla_features.each_key do |feature|
          define_singleton_method(:"#{feature}?") { feature?(feature) }
          define_method(:"#{feature}?") { feature?(feature) }
        end
      end

      def has_features(*names) # rubocop:disable Naming/PredicateName -- Puppet's name for it
        kukla_conditions[:features].concat(names.flatten.map(&:to_sym))
      end
      alias has_feature has_features

      def feature?(feature)
        methods = resource_type.kukla_features.fetch(feature.to_sym) { return false }
        kukla_conditions[:features].include?(feature.to_sym) || methods&.all? { public_method_defined?(_1) } || false
      end

      def satisfies?(*features)
        features.flatten.all? { |feature| feature?(feature) }
      end

      def supports_parameter?(attribute)
        satisfies?(*(attribute.is_a?(Class) ? attribute : resource_type.attrclass(attribute)).required_features)
      end

      def mk_resource_methods
        (resource_type.validproperties + resource_type.parameters - [:name]).each do |attribute|
          define_method(attribute) { @property_hash.fetch(attribute, :absent) }
          define_method(:"#{attribute}=") { |value| @property_hash[attribute] = value }
        end
      end

      def get_env(name, *)
        ENV.fetch(name, nil)
      end

      def set_env(name, value = nil, *)
        ENV[name] = value
      end

      def suitable?
        kukla_conditions[:confine].all? { |all| all.all? { |test, values| kukla_passes?(test, [values].flatten) } }
      end

      # The highest wins.
      def kukla_rank
        default = kukla_match(:defaultfor) unless kukla_match(:notdefaultfor)
        [default ? 1 : 0, default.to_h.size, ancestors.grep(Class).size]
      end

      private

      def kukla_conditions
        @kukla_conditions ||= Hash.new { |conditions, kind| conditions[kind] = [] }
      end

      def kukla_match(kind)
        kukla_conditions[kind].find { |all| all.all? { |test, values| kukla_passes?(test, [values].flatten) } }
      end

      def kukla_passes?(test, values)
        case test.to_s
        when 'exists', 'for_binary' then true
        when 'true', 'any' then kukla_any?(values)
        when 'false' then !kukla_any?(values)
        when 'feature' then values.all? { |feature| Puppet.features.public_send(:"#{feature}?") }
        else kukla_fact?(Facter.value(test).to_s.downcase, values)
        end
      end

      def kukla_any?(values)
        values.any? { |value| value.respond_to?(:call) ? value.call : value }
      end

      def kukla_fact?(fact, values)
        values.any? { |value| value.is_a?(Regexp) ? value.match?(fact) : value.to_s.downcase == fact }
      end
    end

    # The attribute that names one.
    class ProviderParameter < Puppet::Parameter
      defaultto { resource.class.defaultprovider&.name }

      validate do |given|
        name = [*given].first
        raise ArgumentError, "Invalid #{resource.type} provider '#{name}'" unless resource.class.provider(name)
      end

      munge { |given| [*given].first.to_sym.tap { |name| resource.provider = name } }
    end

    # A type's providers.
    module Providers
      attr_writer :defaultprovider

      def feature(name, _description = nil, options = {})
        kukla_features[name.to_sym] = options[:methods]
      end

      def kukla_features
        @kukla_features ||= {}
      end

      def provide(name, options = {}, &block)
        providify
        made = kukla_providers[name.to_sym] = Class.new(kukla_parent(options[:parent]))
        made.kukla_declare(name.to_sym, self, options)
        kukla_loading(:providers) { made.class_eval(&block) } if block
        made
      end

      def providify
        newparam(:provider, parent: ProviderParameter) unless attrclass(:provider)
      end

      def provider(name)
        kukla_providers.fetch(name.to_sym) do
          kukla_load_provider(Loading.find("puppet/provider/#{self.name}/#{name}"))
          kukla_providers[name.to_sym]
        end
      end

      def providers
        kukla_load_providers
        kukla_providers.keys
      end

      def defaultprovider
        kukla_load_providers
        kukla_providers.values.select(&:suitable?).max_by(&:kukla_rank)
      end

      def kukla_load_providers
        @kukla_load_providers ||= Loading::LIBS.each do |lib|
          Dir.glob("puppet/provider/#{name}/*.rb", base: lib).sort.each { kukla_load_provider(Loading.find(_1)) }
        end
      end

      private

      def kukla_providers
        @kukla_providers ||= {}
      end

      def kukla_parent(given)
        parent = given.is_a?(Symbol) || given.is_a?(String) ? provider(given) : given
        parent.is_a?(ProviderDeclarations) ? parent : Puppet::Provider
      end

      def kukla_load_provider(path)
        kukla_loading(:providers) { require path } if path
      rescue SyntaxError => e
        raise Puppet::Error, "Could not autoload #{path[%r{puppet/provider/.*(?=\.rb)}]}: #{e.message}"
      rescue StandardError, LoadError => e
        Test.unsupported!("#{path} does not load without Puppet: #{e.message}")
      end
    end
  end
end

module Puppet
  # As far as validation asks it. It runs no command.
  class Provider
    extend Kukla::Test::ProviderDeclarations
    include Kukla::Test::Complaining
    attr_accessor :resource

    def initialize(resource = nil)
      @resource = resource
      @property_hash = {}
    end

    %i[feature? satisfies?].each { |method| define_method(method) { |*all| self.class.public_send(method, *all) } }

    def name
      resource.name
    end
  end
end

# What the providers of cron and yumrepo inherit from. Validation calls none of it.
module Puppet
  module Util
    # The parts of an INI file.
    module IniConfig
      %i[Section PhysicalFile FileCollection].each { |name| const_set(name, Class.new) }
    end

    # A kind of file that a provider keeps its records in.
    class FileType
      def self.newfiletype(_name); end
    end
  end
end
