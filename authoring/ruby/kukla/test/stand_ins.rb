# frozen_string_literal: true

module Kukla
  module Test
    # Answers a `require` of the gems that would load Puppet, whether or not they are installed.
    module StandIns
      FILES = {
        %r{\Arspec-puppet/spec_helper(?:\.rb)?\z} => 'kukla/test/helpers/fixtures',
        %r{\Arspec-puppet(?:/|\.rb\z|\z)} => 'kukla/test/configuration',
        /\Arspec-puppet-facts(?:\.rb)?\z/ => 'kukla/test/helpers/supported_os',
        %r{\Apuppetlabs_spec_helper/} => 'kukla/test/helpers/puppetlabs',
        %r{\Avoxpupuli/test/(?:spec_helper|facts)(?:\.rb)?\z} => 'kukla/test/helpers/voxpupuli'
      }.freeze

      private

      def require(feature)
        name = File.path(feature)
        super(FILES.find { |pattern, _| pattern.match?(name) }&.last || feature)
      end

      Object.include(self)
    end
  end
end
