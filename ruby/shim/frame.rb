# frozen_string_literal: true

module Kukla
  # The variables that one request has read. Ruby can change them in place, and Puppet code must see the change, so
  # each is written back before any call out and at the end of the request.
  class Frame
    # A name starts with `@` for a variable of Puppet 3's dynamic scope, which only templates see.
    Watched = Struct.new(:scope, :name, :value, :digest) do
      def write_back
        question = name.start_with?('@') ? 'replace_template_variable' : 'replace_variable'
        scope.ask(question, name.delete_prefix('@'), value)
      end
    end

    # The variables that Puppet freezes, with everything in them.
    FROZEN = (PUPPET3 ? [] : %w[facts trusted server_facts ::facts ::trusted ::server_facts]).freeze

    class << self
      attr_reader :current

      # For the variables that nothing may change.
      def deep_freeze(value)
        (value.is_a?(Hash) ? value.values : value).each { |item| deep_freeze(item) } if value.is_a?(Enumerable)
        value.freeze
      end

      # Differs once a value has changed. `hash` alone does not see the order of a hash's keys.
      def digest(value)
        value.frozen? || value.is_a?(String) ? value.hash : [value, value.inspect].hash
      end

      def run
        outer = @current
        @current = new
        yield.tap { @current.write_back }
      ensure
        @current = outer
      end
    end

    def initialize
      @watched = {}
    end

    # Reading a variable twice gives one object, as in Puppet.
    def read(scope, name)
      @watched.fetch([scope, name]) do
        value = yield
        twin = @watched[[scope, "@#{name}"]]
        return twin && twin.digest == Frame.digest(value) ? twin.value : watch(scope, name, value)
      end.value
    end

    def watch(scope, name, value)
      deep_freeze(value) if FROZEN.include?(name)
      @watched[[scope, name]] = Watched.new(scope, name, value, Frame.digest(value)) if value.respond_to?(:replace)
      value
    end

    def write_back
      @watched.each_value do |variable|
        digest = Frame.digest(variable.value)
        variable.write_back unless digest == variable.digest
        variable.digest = digest
      end
    end

    def forget(scope, names)
      names.each { |name| @watched.delete([scope, name]) }
    end

    # Takes in what a nested template changed.
    def refresh
      @watched.each_value do |variable|
        now = variable.scope.ask('variable', variable.name).first
        next if now == variable.value || !now.instance_of?(variable.value.class)

        variable.digest = Frame.digest(variable.value.replace(now))
      end
    end

    private

    def deep_freeze(value)
      value.to_a.each { |part| deep_freeze(part) } if value.is_a?(Array) || value.is_a?(Hash)
      value.freeze if value.respond_to?(:replace)
    end
  end
end
