# frozen_string_literal: true

module Kukla
  # Loads custom types and their providers in a worker.
  module TypeReader
    # Stands for any part of Puppet's library that a type names while it loads, but uses only on an agent.
    module Placeholder
      def method_missing(name, *)
        is_loading = Session[:types][:loading] || (Loading.any? && self <= Puppet::Provider)
        raise Unsupported, "#{self}.#{name}" unless is_loading

        self
      end

      def respond_to_missing?(*)
        false
      end
    end

    def kukla_load(name, path)
      kukla_loading { require path }
      Puppet::Type.kukla_types.fetch(name.to_sym) { raise ArgumentError, "#{path} does not define the type `#{name}`" }
    end

    # A provider that only an agent can load is passed over, as what it would have added is then an error anyway.
    def kukla_attributes_with_providers(name, paths)
      paths.each do |path|
        kukla_loading(:providers) { require path }
      rescue StandardError, ScriptError => e
        Puppet.debug("#{path} was not loaded whole: #{e.message}")
      end
      type(name).allattrs.map(&:to_s)
    end

    def kukla_provider(&block)
      provider = Class.new(Puppet::Provider)
      type = provider.instance_variable_set(:@resource_type, self)
      provider.define_singleton_method(:resource_type) { type }
      provider.class_eval(&block) if block && Session[:types][:loading] == :providers
      provider
    end

    # What Puppet keeps inside its classes is there to inherit from, and what it keeps in modules, to include.
    def kukla_placeholder(owner)
      (owner.is_a?(Class) ? Class : Module).new.extend(Placeholder)
    end

    # One of Puppet's own types, for a custom type that borrows its attributes.
    def kukla_builtin(name)
      schema = Channel.ask('builtin_type', name.to_s) or return
      newtype(name) do
        schema['properties'].each { |property| newproperty(property) }
        schema['parameters'].each { |parameter| newparam(parameter, namevar: schema['keys'].include?(parameter)) }
      end
    end

    private

    def kukla_loading(what = :type)
      outer = Session[:types][:loading]
      Session[:types][:loading] = what
      yield
    ensure
      Session[:types][:loading] = outer
    end

    Puppet::Type.extend(self)
  end
end

module Puppet
  # Only something for helper code to inherit from or to reopen.
  class Provider
    extend Kukla::TypeReader::Placeholder
  end
end
