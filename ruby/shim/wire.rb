# frozen_string_literal: true

module Kukla
  # Writes values for kukla to read: a letter for the kind, then a number or a size, then any contents.
  module Wire
    MAX_DEPTH = 256
    ATOMS = { nil => 'n', true => 't', false => 'f', default: 'd' }.compare_by_identity
    ATOMS[:undef] = 'n' unless PUPPET3 # There it is a symbol like any other.
    ATOMS.freeze

    # The numbers by which both sides know arrays and hashes. Those that Ruby made are negative.
    NUMBERS = Hash.new { |numbers, object| numbers[object] = -1 - numbers.size }.compare_by_identity
    # By name, the types without parameters that have been read.
    PLAIN_TYPES = {} # rubocop:disable Style/MutableConstant -- it is filled

    class << self
      def frame(message)
        body = ''.b
        write_items(body, 'a', message, 0)
        [body.bytesize, body].pack('L<a*')
      end

      def read
        *message, objects, first = Kukla.receive
        objects.each_with_index { |object, index| NUMBERS[object] = first + index }
        message
      end

      # For when no request is open.
      def read_afresh
        NUMBERS.clear
        PLAIN_TYPES.clear
        read
      end

      private

      def write(out, value, depth)
        raise ArgumentError, "a value is nested more than #{MAX_DEPTH} deep, or holds itself" if depth > MAX_DEPTH

        case value
        when String then write_bytes(out, 's', value.encoding == Encoding::BINARY ? value : value.encode('UTF-8'))
        when Array then write_items(numbered(out, value), 'a', value, depth)
        when Hash then write_items(numbered(out, value), 'h', value.flatten, depth)
        else write_scalar(out, value, depth)
        end
      end

      def numbered(out, object)
        ['#', NUMBERS[object]].pack('aq<', buffer: out)
      end

      def write_scalar(out, value, depth)
        return out << ATOMS[value] if ATOMS.key?(value)

        case value
        when Integer then write_integer(out, value)
        when Float then ['r', value].pack('aE', buffer: out)
        when Symbol then write_bytes(out, 'y', value.to_s)
        else write_items(out, 'o', Rich.dump(value), depth)
        end
      end

      def write_integer(out, value)
        return ['u', value].pack('aQ<', buffer: out) if value.positive? && value.bit_length == 64
        raise RangeError, "#{value} is outside the range of Puppet's integers" if value.bit_length > 63

        ['i', value].pack('aq<', buffer: out)
      end

      def write_bytes(out, kind, bytes)
        [kind, bytes.bytesize, bytes].pack('aL<a*', buffer: out)
        out.force_encoding(Encoding::BINARY)
      end

      def write_items(out, kind, items, depth)
        [kind, items.size].pack('aL<', buffer: out)
        items.each { |item| write(out, item, depth + 1) }
      end
    end
  end
end
