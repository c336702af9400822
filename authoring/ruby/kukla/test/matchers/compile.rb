# frozen_string_literal: true

module Kukla
  module Test
    # What examples call.
    module Matchers
      def compile
        Test.unsupported!('the `compile` matcher')
      end
    end
  end
end
