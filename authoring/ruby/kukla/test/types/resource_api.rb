# frozen_string_literal: true

module Kukla
  module Test
    # A resource of a type of the Resource API. The compiler checks each value against its attribute's data type.
    module TypedResource
      def initialize(declared)
        given = declared.parameters
        declared.sensitive_parameters.each do |name|
          given[name] = Puppet::Pops::Types::PSensitiveType::Sensitive.new(given[name]) if given.key?(name)
        end
        given.replace(kukla_canonical(given.dup))
        given.delete(:name) unless kukla_definition[:attributes].key?(:name)
        super
      end

      def name
        title
      end

      def validate
        missing = kukla_definition[:attributes].select do |name, options|
          options[:behaviour] == :parameter && value(name).nil? && !options[:type].start_with?('Optional')
        end
        return if missing.empty?

        raise Puppet::ResourceError,
              "The following mandatory parameters were not provided:\n    *  #{missing.keys.sort.join(", \n    *  ")}"
      end

      private

      def kukla_canonical(given)
        return given unless kukla_definition[:features]&.include?('canonicalize')

        namespace = Puppet::ResourceApi.kukla_namespace(type)
        provider = namespace.const_get(namespace.name[/\w+\z/], false)
        provider.new.canonicalize(Object.new.extend(Partial, Puppet::Logging), [given]).first
      end
    end

    # An attribute of such a type.
    module TypedAttribute
      attr_reader :value
      alias should value

      def kukla_take_default
        self.value = default
        true
      end

      def value=(given)
        if kukla_options[:behaviour] == :read_only
          raise Puppet::ResourceError, "Attempting to set `#{name}` read_only attribute value to `#{given}`"
        end

        fault = resource.catalog.kukla_job('mistyped', "#{resource.type}.#{name}", kukla_options[:type], given)
        raise Puppet::ResourceError, fault if fault

        @value = name == :ensure ? given.to_sym : given
      end
    end

    # Gives a type that the shim has registered the rest of its definition.
    module TypedDeclarations
      def register_type(definition)
        kukla_namespace(definition[:name])
        super.tap do |type|
          type.prepend(TypedResource).define_method(:kukla_definition) { definition }
          definition[:attributes].each { |name, options| kukla_type_attribute(type.attrclass(name), options) }
          TypeDeclarations::RELATIONS.each { |relation| kukla_relate(type, :"auto#{relation}", definition) }
        end
      end

      # The module that the provider's class is in. Both have the same name.
      def kukla_namespace(type)
        constant = type.to_s.split('_').map(&:capitalize).join
        Puppet::Provider.const_set(constant, Module.new) unless Puppet::Provider.const_defined?(constant, false)
        Puppet::Provider.const_get(constant, false)
      end

      private

      def kukla_type_attribute(attribute, options)
        options[:behaviour] ||= options[:behavior]
        attribute.prepend(TypedAttribute).define_method(:kukla_options) { options }
        attribute.defaultto(options[:default]) if !options[:default].nil? && options[:behaviour] != :read_only
      end

      # `'$path'` stands for the value of that attribute.
      def kukla_relate(type, declaration, definition)
        definition[declaration]&.each do |other, titles|
          type.public_send(declaration, other.downcase.to_sym) do
            [*titles].flat_map { |title| title.start_with?('$') ? value(title.delete_prefix('$')) : title }
          end
        end
      end

      Puppet::ResourceApi.singleton_class.prepend(self)
    end
  end
end
