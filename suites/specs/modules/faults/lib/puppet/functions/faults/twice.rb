# frozen_string_literal: true

Puppet::Functions.create_function(:'faults::twice') do
  dispatch :twice do
    param 'Integer', :number
    optional_block_param 'Callable[1, 1]', :block
    return_type 'Integer'
  end

  dispatch :all do
    param 'Array[String]', :words
    optional_param 'Faults::State', :state
  end

  def twice(number)
    raise RangeError, 'zero has no double' if number.zero?

    block_given? ? yield(number * 2) : number * 2
  end

  def all(words, _state = nil)
    words.map { |word| call_function('faults_shout', word) }
  end
end
