# frozen_string_literal: true

module Kukla
  # What kukla can ask of a worker.
  module Requests
    class << self
      def describe_function(name, path, source)
        Functions.load(name, path, source).kukla_description
      end

      # `choice` is the dispatch that the compiler has already matched to the arguments, if it could.
      # The reply is the result, then the arguments if the function changed them; or nil if Hiera's key was not found.
      def call_function(name, path, choice, arguments, (scope, block_arity))
        block = Functions.puppet_block(*block_arity) if block_arity
        before = Frame.digest(arguments)
        catch(:no_such_key) do
          result = Functions.instance(name, path).kukla_call(scope, choice, arguments, &block)
          Frame.digest(arguments) == before ? [result] : [result, arguments]
        end
      end

      def call_legacy_function(name, path, scope, arguments)
        Puppet::Parser::Scope.kukla_numbered(scope).kukla_call_legacy(name, path, arguments)
      end

      def rvalue?(name, path)
        Puppet::Parser::Functions.kukla_find(name, path).fetch(:type) == :rvalue
      end

      def run_body(path, index, scope, variables)
        Kukla.part('three/manifest')
        Puppet::DSL::ResourceAPI.new(Puppet::Parser::Scope.kukla_numbered(scope)).kukla_run(path, index, variables)
      end

      def compute_defaults(scope, type)
        Session[:computing_scopes].fetch(scope).lookupdefaults(type).to_h { |name, given| [name.to_s, given.value] }
      end

      def assign_globals(globals)
        globals.each do |name, value|
          TOPLEVEL_BINDING.eval(format('->(value) { %<name>s = value }', name: name)).call(value)
        end
        nil
      end

      def call_block(block, arguments)
        block.call(*arguments)
      end

      def render(source, path, variables)
        Puppet::Parser::TemplateWrapper.new(Puppet::Parser::Scope.new).kukla_render(source, path, variables)
      end

      def describe_type(name, path)
        Kukla.part('resource_types', 'type_reader')
        [Puppet::Type.kukla_load(name, path).kukla_description, Loading.files_behind(path)]
      end

      def parse_title(name, path, title)
        Kukla.part('resource_types', 'type_reader')
        Puppet::Type.kukla_load(name, path).kukla_parse_title(title)
      end

      def load_providers(name, paths)
        Puppet::Type.kukla_attributes_with_providers(name, paths)
      end

      def describe_data_type(name, path)
        Kukla::DataTypes.load(name, path).then { |type| [type.name, type.kukla_interface, !type.kukla_class.nil?] }
      end

      def instantiate(name, path, attributes)
        Kukla::DataTypes.instantiate(name, path, attributes)
      end

      def call_method(name, (receiver, *arguments), block_arity)
        receiver.public_send(name, *arguments, &(Functions.puppet_block(*block_arity) if block_arity))
      end

      def ask_backend(query, scope)
        Kukla.part(*Preloaded::HIERA)
        Hiera::Backend.kukla_ask(query, Puppet::Parser::Scope.kukla_numbered(scope))
      end

      def decrypt(method, encoded, options)
        %w[eyaml eyaml/encryptor eyaml/options eyaml/utils].each { |part| require "hiera/backend/#{part}" }
        Hiera::Backend::Eyaml::Options.set(options.to_h)
        encryptor = Hiera::Backend::Eyaml::Encryptor.find(method)
        encryptor.decrypt(encryptor.decode(encoded.delete(' '))).b
      end

      def process_report(name, path, report)
        Kukla.part('reports')
        Puppet::Reports.kukla_process(name, path, report)
      end
    end
  end
end
