# frozen_string_literal: true

# What puppetlabs_spec_helper sets up.

require 'kukla/test/helpers/fixtures'

def param_value(catalog, type, title, parameter)
  catalog.resource(type, title).parameters[parameter.to_sym]
end

# The file has these lines, and perhaps others.
def verify_contents(catalog, title, lines)
  expect(param_value(catalog, 'file', title, :content).split("\n") & lines).to match_array(lines.uniq)
end

module PuppetlabsSpec
  FIXTURE_DIR = 'spec/fixtures'

  # Temporary files.
  module Files
    def self.cleanup
      FileUtils.rm_rf(made.slice!(0..)) if made.any?
    end

    def self.made
      @made ||= []
    end

    def make_absolute(path)
      File.expand_path(path)
    end

    def tmpfilename(name)
      File.join(Kukla::Test::OPTIONS['vardir'], "#{name}#{SecureRandom.hex(8)}").tap { |path| Files.made << path }
    end

    def tmpdir(name)
      tmpfilename(name).tap { |path| FileUtils.mkdir_p(path) }
    end
  end

  # The files under spec/fixtures that belong to the calling spec.
  module Fixtures
    def fixtures(*parts)
      File.join(FIXTURE_DIR, *parts)
    end

    def my_fixture_dir
      fixtures(caller.filter_map { |line| line[%r{/spec/(.*)_spec\.rb:}, 1] }.first)
    end

    def my_fixture(name)
      File.join(my_fixture_dir, name).tap { |path| raise "there is no fixture #{path}" unless File.readable?(path) }
    end

    def my_fixture_read(name)
      File.read(my_fixture(name))
    end

    def my_fixtures(pattern = '*', flags = 0, &block)
      paths = Dir.glob(File.join(my_fixture_dir, pattern), flags)
      raise "no fixture in #{my_fixture_dir} matches #{pattern}" if paths.empty?

      block ? paths.each(&block) : paths
    end
  end
end

RSpec::Core::ExampleGroup.extend(PuppetlabsSpec::Files, PuppetlabsSpec::Fixtures)
RSpec::Core::ExampleGroup.include(PuppetlabsSpec::Fixtures)

RSpec.configure do |configuration|
  is_strict = ENV['STRICT_VARIABLES'] != 'no'
  next configuration.strict_variables = is_strict unless Kukla::Test::Releases.old?('puppetlabs_spec_helper')

  configuration.before { Puppet[:strict_variables] = true } if is_strict
  configuration.mock_with(:mocha) unless configuration.instance_variable_get(:@mock_framework)
end
