# frozen_string_literal: true

module Kukla
  # The `%{...}` of Hiera 1 and 3. A backend may bring variables of its own, so the compiler cannot do this.
  class HieraInterpolation
    PLACEHOLDER = /%\{([^}]*)\}/.freeze
    METHOD = /\A(#{PUPPET3 ? 'scope|hiera' : 'scope|hiera|literal|alias'})\(['"]([^'"]*)['"]\)\z/.freeze
    SEGMENT = /"([^"]+)"|'([^']+)'|([^.]+)/.freeze

    def initialize(scope, extra)
      @scope = scope
      @extra = extra || {}
      @open = []
    end

    def value(data)
      case data
      when Hash then data.to_h { |key, item| [text(key), value(item)] }
      when Array then data.map { |item| value(item) }
      when String, Numeric, true, false then text(data)
      end
    end

    def text(data)
      return data unless data.is_a?(String)
      return expand(data[PLACEHOLDER, 1]) if !PUPPET3 && data.match?(/\A%\{alias\([^}]*\}\z/)

      data.gsub(PLACEHOLDER) { expand(Regexp.last_match(1)) }
    end

    private

    def expand(expression)
      raise ArgumentError, "`%{#{expression}}` refers to itself" if @open.include?(expression)

      method, argument = METHOD.match(expression)&.captures
      return argument if method == 'literal'

      @open.push(expression)
      is_lookup = %w[hiera alias].include?(method)
      found = is_lookup ? Hiera::Backend.lookup(argument, nil, @scope) : variable(argument || expression)
      text(found).tap { @open.pop }
    end

    def variable(name)
      return if name.match?(/\A\s*(?:::)?\s*\z/)

      root, *path = PUPPET3 ? name : name.strip.scan(SEGMENT).map(&:join)
      path.reduce(plain_variable(root)) { |found, key| found.is_a?(Array) ? found[Integer(key)] : found&.[](key) }
    end

    def plain_variable(name)
      @scope[name].then { |found| found.nil? ? @extra[name] : found }
    end
  end
end
