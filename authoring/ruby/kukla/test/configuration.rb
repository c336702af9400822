# frozen_string_literal: true

module Kukla
  # rspec-puppet's part of RSpec's configuration.
  module Test
    # By the `type` of a group, the folder that implies it and the module that its examples get.
    KINDS = { class: %w[classes ClassExample], define: %w[defines DefineExample], host: %w[hosts HostExample],
              puppet_function: %w[functions FunctionExample], type_alias: %w[type_aliases TypeAliasExample] }.freeze

    DEFAULTS = {
      environmentpath: Settings::NOWHERE, confdir: Settings::NOWHERE, hiera_config: Settings::NOWHERE,
      module_path: nil, manifest: nil, strict_variables: false, trusted_server_facts: false,
      default_facts: {}, default_node_params: {}, default_trusted_facts: {}, default_trusted_external_data: {},
      derive_node_facts_from_nodename: true, facter_implementation: :facter,
      disable_module_hiera: false, fixture_hiera_configs: {}, use_fixture_spec_hiera: false
    }.freeze

    # These are for Puppet 3, or for running Puppet itself.
    IGNORED = %i[
      adapter basemodulepath config enable_pathname_stubbing fallback_to_default_hiera manifest_dir ordering parser
      platform setup_fixtures stringify_facts template_dir trusted_node_data vendormoduledir
    ].freeze

    def self.kind_of_group(metadata)
      return KINDS[metadata[:type].to_s.to_sym] if metadata[:type]

      KINDS.each_value.find { |folder, _| metadata[:file_path].include?("spec/#{folder}") }
    end

    RSpec.configure do |configuration|
      DEFAULTS.each { |name, default| configuration.add_setting(name, default: default) }
      IGNORED.each { |name| configuration.add_setting(name) }

      configuration.on_example_group_definition do |group|
        helpers = Test.kind_of_group(group.metadata)&.then { |_, name| Test.const_get(name) }
        group.include(helpers) if helpers && !group.include?(helpers)
      end

      configuration.before do |example|
        next kukla_start if is_a?(Example)
        next if example.metadata[:kukla_own]

        Test.unsupported!('it is not about a class, a defined type, a host, a function or a type alias')
      end
    end
  end
end

module RSpec
  # The names by which suites know all this.
  module Puppet
    Coverage = Kukla::Test::Coverage
    RawString = Kukla::Test::RawString
    Sensitive = Kukla::Test::Sensitive
    Support = Kukla::Test::Example
    ManifestMatchers = Kukla::Test::Matchers
    ManifestMatchers::CreateGeneric = Kukla::Test::Contain
    ClassExampleGroup = Kukla::Test::ClassExample
    DefineExampleGroup = Kukla::Test::DefineExample
    HostExampleGroup = Kukla::Test::HostExample

    def self.const_missing(name)
      raise Kukla::Unsupported, "RSpec::Puppet::#{name}"
    end
  end
end
