# frozen_string_literal: true

module Kukla
  # YAML as Puppet 3 writes it: every collection is indented, and a collection that comes twice is an alias.
  class OldYaml
    PLAIN = %r{\A[a-zA-Z/][-\[\]_/.a-zA-Z0-9]*\z}.freeze
    KEYWORD = /\A(?:true|false|yes|no|on|off|null)\z/i.freeze
    ESCAPES = { '"' => '\x22', '\\' => '\x5c', "\n" => '\n', "\r" => '\r', "\t" => '\t' }.freeze

    # Where a collection starts. It is written only if an alias refers to it.
    Anchor = Struct.new(:indent, :name) do
      def to_s
        name ? "&#{name}#{indent}" : ''
      end
    end

    # Ruby's own YAML library brings a `to_yaml`, so this runs again once that has loaded.
    def self.install
      Object.define_method(:to_yaml) { |*| OldYaml.new.dump(self) }
      return unless Object.const_defined?(:Psych)

      Psych.define_singleton_method(:dump) { |value, out = nil| out ? out << value.to_yaml : value.to_yaml }
      return unless Psych.respond_to?(:unsafe_load)

      # Puppet 3's version takes options, which matter only with `safe`.
      Psych.define_singleton_method(:load) do |text, *, **options|
        raise Unsupported, '`YAML.load` with `safe`' if options[:safe]

        unsafe_load(text, **options.slice(:filename, :fallback))
      end
    end

    def initialize
      @pieces = ['--- ']
      @anchors = {}.compare_by_identity
      @indent = "\n"
    end

    def dump(value)
      write(value)
      @pieces.join
    end

    private

    def write(value)
      case value
      when Array, Hash then once(value) { collection(value) }
      when String then string(value)
      when Symbol then emit('!ruby/sym ').then { string(value.to_s) }
      when Numeric, true, false, nil then emit(value.to_s)
      else raise Unsupported, "Writing a #{value.class} as YAML"
      end
    end

    def once(value)
      if (anchor = @anchors[value])
        anchor.name ||= format('id%03d', @anchors.values.count(&:name) + 1)
        return emit("*#{anchor.name}")
      end
      @pieces << (@anchors[value] = Anchor.new("#{@indent}  "))
      yield
    end

    def collection(value)
      return emit(value.is_a?(Hash) ? '{}' : '[]') if value.empty?

      indented { value.is_a?(Hash) ? value.each { |key, item| entry(key, item) } : value.each { |item| element(item) } }
    end

    def element(item)
      start_line('- ')
      write(item)
    end

    def entry(key, item)
      raise Unsupported, 'A collection or several lines as a YAML key' if key.is_a?(Enumerable) || /\n/ =~ key.to_s

      start_line('')
      write(key)
      emit(': ')
      write(item)
    end

    def string(text)
      text = text.dup.force_encoding(Encoding::UTF_8)
      return emit('!binary ').then { string([text].pack('m')) } if binary?(text)
      return lines(text) if text.include?("\n") && !text.match?(/\A\s|\s\z/)

      emit(one_line(text))
    end

    def one_line(text)
      PLAIN.match?(text) && !KEYWORD.match?(text) ? text : %("#{text.gsub(/["\\\n\r\t]/, ESCAPES)}")
    end

    def binary?(text)
      !text.valid_encoding? || text.match?(/[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/)
    end

    def lines(text)
      emit('|-')
      indented { text.split("\n").each { |line| start_line('').then { emit(line) } } }
    end

    def indented
      outer = @indent
      @indent += '  '
      yield
      @indent = outer
    end

    # What follows a dash stays on its line.
    def start_line(mark)
      @pieces << @indent unless @is_line_open
      @pieces << mark
      @is_line_open = true
    end

    def emit(text)
      @pieces << text
      @is_line_open = false
    end

    install
  end
end
