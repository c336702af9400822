//! `kukla test` as a runner. `suites/specs` compares its verdicts with those of rspec-puppet.

use std::process::Command;

use nix::sys::signal::Signal;

use crate::support::{Outcome, Run, Site, kukla, require, wait_until};

const HELPER: &str = "RSpec.configure { _1.mock_with :rspec }\nrequire 'puppetlabs_spec_helper/module_spec_helper'";

fn module(specs: &[(&str, &str)]) -> Site {
    require("rspec");
    let site = Site::new(&[
        ("puppet-web/metadata.json", r#"{"name": "acme-web"}"#),
        ("puppet-web/manifests/init.pp", "class web($port = 80) { notify { 'web': message => $port } }"),
        ("puppet-web/manifests/log.pp", "class web::log { notify { 'log': } }"),
        ("puppet-web/spec/spec_helper.rb", HELPER),
    ]);
    for (name, text) in specs {
        site.write(&format!("puppet-web/spec/{name}_spec.rb"), &format!("require 'spec_helper'\n{text}"));
    }
    site
}

fn test(site: &Site, arguments: &[&str]) -> Command {
    let mut command = kukla(&["test", &format!("--vardir={}", site.path("var").display())]);
    command.args(arguments).current_dir(site.path("puppet-web"));
    command
}

/// Each example's status, and why it has that.
fn verdicts(outcome: &Outcome) -> Vec<String> {
    let examples = outcome.json()["examples"].as_array().unwrap().clone();
    let verdict = |example: &serde_json::Value| {
        let why = example["exception"]["message"].as_str().or(example["pending_message"].as_str());
        format!("{} {}", example["status"].as_str().unwrap(), why.unwrap_or_default()).trim().to_owned()
    };
    examples.iter().map(verdict).collect()
}

const WEB: &str = "describe 'web' do
  it('listens', :quick) { is_expected.to contain_notify('web').with_message(80) }
  it('is secure') { is_expected.to contain_notify('web').with_message(443) }
end";
const LOG: &str = "describe('web::log') { it { puts 'noise'; is_expected.to contain_notify('log') } }";

#[test]
fn several_processes_report_what_one_does() {
    let coverage = "RSpec.configure { |c| c.after(:suite) { RSpec::Puppet::Coverage.report!(100) } }
        describe('web') { it('waits') { pending 'later'; raise Class.new(StandardError), 'odd' } }";
    let site = module(&[("classes/a", WEB), ("classes/b", LOG), ("classes/c", coverage)]);
    for jobs in ["1", "3"] {
        let outcome = test(&site, &["--format", "json", "--jobs", jobs]).run().exits(1).says("Touched resources: 2");
        let failure =
            "failed expected that the catalogue would contain Notify[web] with message set to 443 but it is set to 80";
        assert_eq!(verdicts(&outcome), ["passed", failure, "passed", "pending later", "passed"]);
        assert_eq!(outcome.json()["examples"][2]["description"], "is expected to contain Notify[log]");
    }
}

#[test]
fn an_error_that_holds_a_catalog_comes_back_from_another_process() {
    let site = module(&[("classes/a", "describe('web') { it { catalogue; absent_helper } }"), ("classes/b", LOG)]);
    test(&site, &["--jobs", "2"]).run().exits(1).says("absent_helper").says("2 examples, 1 failure\n");
}

#[test]
fn a_suite_for_an_older_voxpupuli_test_has_its_helpers() {
    let spec = "describe('web') { it { expect(param_value(catalogue, 'notify', 'web', :message)).to eq(80) } }";
    let site = module(&[("classes/a", spec)]);
    site.write("puppet-web/spec/spec_helper.rb", "require 'voxpupuli/test/spec_helper'");
    test(&site, &[]).run().exits(0).says("2 examples, 0 failures");
}

#[test]
fn a_process_that_dies_fails_the_run() {
    let site = module(&[("classes/a", "describe('web') { it { exit!(0) } }"), ("classes/b", LOG)]);
    test(&site, &["--jobs", "2"]).run().exits(1).says("a_spec.rb has no results").says("1 example, 0 failures");
}

#[test]
fn rspecs_filters_choose_the_examples() {
    let site = module(&[("classes/web", WEB), ("unit/fact", "raise 'not for kukla'")]);
    for filter in ["--example=listens", "--tag=quick", "spec/classes/web_spec.rb:3", "spec/classes/web_spec.rb[1:1]"] {
        test(&site, &[filter]).run().exits(0).says("1 example, 0 failures");
    }
    let mut elsewhere = test(&site, &["puppet-web", "-f", "documentation", "--", "--failure-exit-code", "7"]);
    elsewhere.current_dir(site.root()).run().exits(7).says("  is secure (FAILED - 1)").says("providers or facts: 1");
    test(&site, &["spec/none"]).run().exits(1).says("cannot read spec/none");
}

#[test]
fn an_example_that_needs_puppet_itself_never_passes() {
    let mocks = "describe 'web' do
      it { allow(Puppet::Util::Platform).to receive(:windows?); is_expected.to contain_class('web') }
      it { allow_any_instance_of(Puppet::Parser::Scope).to receive(:lookupvar) }
      it { stub_const('Puppet::PUPPETVERSION', '3.0.0') }
      it { Puppet::Parser::Functions.newfunction(:fail) { nil } }
      it { expect { Puppet::Parser::Ripper }.to raise_error(Exception) }
      it { allow(Puppet.features).to receive(:root?); is_expected.to contain_class('web') }
    end";
    let site = module(&[("classes/a", mocks), ("classes/b", "Puppet::Indirector")]);
    let outcome = test(&site, &["--format=json"]).run().exits(1).says("6 unsupported");
    let unsupported: Vec<_> = verdicts(&outcome).iter().map(|it| it.starts_with("pending unsupported: ")).collect();
    assert_eq!(unsupported, [true, true, true, true, true, false, true]);
    test(&site, &["--allow-unsupported"]).run().exits(0);
}

#[test]
fn dependencies_come_from_beside_the_clone_unless_a_path_is_given() {
    let spec = "describe('web') { let(:pre_condition) { 'include base' }; it { should contain_notify('near') } }";
    let site = module(&[("classes/web", spec)]);
    site.write("puppet-base/manifests/init.pp", "class base { notify { 'near': } }");
    site.write("other/base/manifests/init.pp", "class base { }");
    test(&site, &[]).run().exits(0);
    test(&site, &["--modulepath", "../other"]).run().exits(1).says("would contain Notify[near]");
}

#[test]
fn watching_runs_again_what_an_edit_affects() {
    let site = module(&[("classes/web", WEB), ("classes/log", LOG)]);
    let mut watcher = test(&site, &["--watch"]).start();
    let summaries = |count: usize| {
        wait_until("a run", || (watcher.log().matches("waiting for an edit").count() >= count).then_some(()));
        watcher.log().lines().filter(|line| line.contains(" failure")).map(String::from).collect::<Vec<_>>()
    };
    summaries(1);
    // An editor replaces a file at once.
    let save = |name: &str, text: &str| {
        site.write("new", text);
        std::fs::rename(site.path("new"), site.path(name)).unwrap();
    };
    save("puppet-web/manifests/log.pp", "class web::log { }");
    summaries(2);
    save("puppet-web/spec/spec_helper.rb", &format!("{HELPER}\n"));
    assert_eq!(summaries(3), ["3 examples, 1 failure", "1 example, 1 failure", "3 examples, 2 failures"]);
    watcher.signal(Signal::SIGINT);
    assert_eq!(watcher.wait(), Some(0));
}
