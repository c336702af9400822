# frozen_string_literal: true

module Puppet
  module Parser
    # The legacy function API. Each function becomes the method `function_NAME` of every scope.
    module Functions
      # Holds the methods.
      module Defined; end

      # Functions load when they are called, so there is nothing to do ahead of that.
      module Autoloader
        def self.loadall(*); end

        def self.load(name, *)
          Functions.function(name)
        end
        singleton_class.alias_method :loaded?, :load
      end

      # Converts values to and from what legacy functions know.
      module Values
        AS_TEXT = %w[SemVer SemVerRange Timespan Timestamp].freeze
        BINARY = Pops::Types::PBinaryType::Binary

        class << self
          def arguments(values)
            deeply(values) { |item| argument(item) }
          end

          def result(value)
            deeply(value) { |item| item unless item == :undef }
          end

          def with_references(value)
            deeply(value) { |item| reference(item) }
          end

          private

          def deeply(value, &leaf)
            case value
            when Array then value.map { |item| deeply(item, &leaf) }
            when Hash then value.to_h { |key, item| [deeply(key, &leaf), deeply(item, &leaf)] }
            else yield value
            end
          end

          def argument(value)
            return value.inspect if value.is_a?(Regexp)

            text?(value) ? value.to_s : reference(value)
          end

          def reference(value)
            case value
            when Pops::Types::PResourceType then Puppet::Resource.new(value.type_name, value.title || '')
            when Pops::Types::PClassType then Puppet::Resource.new('Class', value.class_name)
            else value
            end
          end

          def text?(value)
            type = value.is_a?(Kukla::Handle) ? value.kukla_type_name : Kukla::Rich::NATIVE[value.class.name]
            AS_TEXT.include?(type) || value.is_a?(BINARY)
          end
        end
      end

      # The functions of Puppet's own that this API has heard of.
      CORE = %w[alert assert_type binary_file break contain create_resources crit debug defined dig digest each emerg
                epp err fail file filter find_file fqdn_rand generate hiera hiera_array hiera_hash hiera_include include
                info inline_epp inline_template lest lookup map match md5 new next notice realize reduce regsubst
                require return reverse_each scanf sha1 sha256 shellquote slice split sprintf step strftime tag tagged
                template then type versioncmp warning with].freeze
      @known = {}

      class << self
        def newfunction(name, options = {}, &body)
          info = { name: "function_#{name}", arity: options[:arity] || -1, type: options[:type] || :statement }
          Defined.define_method("real_function_#{name}", &body)
          Defined.define_method(info[:name]) do |arguments|
            Functions.kukla_check(name, info[:arity], arguments)
            Functions.kukla_result(info[:type], __send__("real_function_#{name}", arguments))
          end
          @known[name.to_sym] = info
        end

        # The name of a function's method, or false if there is no such function.
        def function(name, _environment = nil)
          (CORE.include?(name.to_s) || !kukla_find(name).nil?) && "function_#{name}"
        end

        def rvalue?(name, _environment = nil)
          kukla_find(name)&.fetch(:type) == :rvalue
        end

        def arity(name, _environment = nil)
          kukla_find(name)&.fetch(:arity) || -1
        end

        def autoloader
          Autoloader
        end

        # Loads a module's legacy function, if there is one.
        def kukla_find(name, path = nil)
          @known.fetch(name.to_sym) do
            path ||= Kukla::Loading.find("puppet/parser/functions/#{name}")
            Kukla::Loading.evaluate(path) if path
            raise ArgumentError, "#{path} does not define the function `#{name}`" if path && !@known[name.to_sym]

            @known[name.to_sym] ||= nil
          end
        end

        # A function that was not found by its name may be in the file of another.
        def kukla_load(name, path)
          @known.compact! unless @known[name.to_sym]
          kukla_find(name, path)
        end

        def kukla_result(type, value)
          Values.result(value) if type == :rvalue
        end

        def kukla_check(name, arity, arguments)
          raise ArgumentError, "function_#{name} takes its arguments in one array" unless arguments.is_a?(Array)
          return if arity.negative? ? arguments.size >= -arity - 1 : arguments.size == arity

          expected = arity.negative? ? "at least #{-arity - 1}" : arity
          raise ArgumentError, "wrong number of arguments: expected #{expected}, got #{arguments.size}"
        end
      end
    end

    # The part of a scope that runs legacy functions.
    class Scope
      include Functions::Defined

      def kukla_call_legacy(name, path, arguments)
        Functions.kukla_load(name, path)
        [__send__("function_#{name}", Functions::Values.arguments(arguments))]
      end

      # A module's legacy function runs here. Any other function is the compiler's.
      def method_missing(method, *arguments, &block)
        name = method[/\Afunction_(.+)/, 1] or return super
        return __send__(method, *arguments) if Functions.kukla_find(name)

        Functions.kukla_check(name, -1, arguments.first)
        call_function(name, arguments.first, &block)
      end

      # `method(:function_NAME)` asks with `true`.
      def respond_to_missing?(method, include_private)
        include_private && method.start_with?('function_') && Functions.function(method[/_(.*)/, 1]) != false
      end
    end
  end
end
