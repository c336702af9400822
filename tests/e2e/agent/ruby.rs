//! Modules' Ruby on the node.

use std::os::unix::fs::PermissionsExt;

use super::{Pair, with_pair};
use crate::support::{Run, require};

const TYPE: &str = r##"Puppet::Type.newtype(:note) do
  ensurable
  newparam(:path, namevar: true)
  newparam(:copy)
  newparam(:meddle)
  newparam(:fill)
  newparam(:late)
  newproperty(:text) { def should_to_s(text); text.start_with?('private') ? '[hidden]' : super; end }
  autorequire(:file) { File.dirname(self[:path]) }
  def refresh; notice("refreshed #{self[:text].size}"); end

  def eval_generate
    catalog.resource(self[:meddle].to_s)[:mode] = '0777' if self[:meddle]
    self[:copy] ? [Puppet::Type.type(:file).new(path: self[:copy], content: self[:text])] : []
  end
end"##;

const PROVIDER: &str = "Puppet::Type.type(:note).provide(:plain) do
  confine rack: 'r-linux'
  def exists?
    resource.catalog.resource(resource[:fill].to_s)[:content] = 'filled' if resource[:fill]
    File.exist?(resource[:path])
  end
  def create
    resource.catalog.resource(resource[:late].to_s)[:mode] = '0700' if resource[:late]
    self.text = resource[:text]
  end
  def text; File.read(resource[:path]); end
  def text=(value); File.write(resource[:path], value); end
end";

const FUNCTION: &str = "Puppet::Functions.create_function(:'site::secret') do
  def secret(word); Puppet::Pops::Types::PSensitiveType::Sensitive.new(word.reverse + Facter.value(:rack)); end
end";

impl Pair {
    fn add_ruby(&self) {
        self.add_to_module("lib/puppet/type/note.rb", TYPE);
        self.add_to_module("lib/puppet/provider/note/plain.rb", PROVIDER);
        self.add_to_module("lib/puppet/functions/site/secret.rb", FUNCTION);
        self.add_to_module(
            "lib/facter/rack.rb",
            "Facter.add(:rack) { setcode { 'r-' + Facter.value(:kernel).downcase } }",
        );
    }
}

#[test]
fn synced_types_facts_and_functions_run_in_our_graph() {
    require("puppet");
    with_pair(|pair| {
        pair.add_ruby();
        pair.node.write("secret", "old");
        pair.serve(
            r#"note { "$home/notes/a": ensure => present, text => $facts['rack'], copy => "$home/copy" }
            ~> note { "$home/secret": text => Deferred('site::secret', ['2retnuh']) }
            file { "$home/notes": ensure => directory }"#,
        );
        pair.test(&[]).exits(2).says("refreshed 14").never_says("hunter2");
        assert_eq!(
            ["notes/a", "copy", "secret"].map(|name| pair.node.read(name)),
            ["r-linux", "r-linux", "hunter2r-linux"]
        );
        assert!(!pair.node.read("var/state/last_run_report.yaml").contains("hunter2"));
        pair.test(&[]).exits(0);

        pair.serve(
            r#"note { "$home/secret": text => 'private words', fill => "File[$home/copy]", noop => true }
            -> file { "$home/copy": content => 'to be replaced' }"#,
        );
        pair.test(&[]).exits(2).says("[hidden]").never_says("private words");
        assert_eq!(pair.node.read("copy"), "filled");

        pair.serve(r#"note { "$home/a": meddle => "File[$home/b]" } file { "$home/b": ensure => file }"#);
        pair.test(&[]).exits(2);
        assert_eq!(pair.node.path("b").metadata().unwrap().permissions().mode() & 0o777, 0o777);

        pair.serve(r#"note { "$home/c": text => 'c', late => "File[$home/b]" } file { "$home/b": ensure => file }"#);
        pair.test(&[]).says("which kukla manages natively");
    });
}

#[test]
fn without_the_library_what_calls_for_it_fails_when_it_is_needed() {
    require("ruby");
    with_pair(|pair| {
        pair.add_ruby();
        pair.serve(r#"note { "$home/a": text => 'a' } file { "$home/b": ensure => file }"#);
        pair.add_to_module("lib/facter/wrapped.rb", "Facter.add(:wrapped) { setcode { Puppet::Util::Warnings.name } }");
        pair.node.write("broken/facter.rb", "raise LoadError, 'no library here'");
        let run = |flags: &[&str]| {
            pair.on_node(&["agent", "--test"]).args(flags).env("RUBYLIB", pair.node.path("broken")).run()
        };
        run(&[]).exits(6).says("/a] needs Ruby").says("Some facts are left out");
        assert!(pair.node.path("b").exists());

        pair.serve(r#"file { "$home/c": content => "${facts['wrapped']}" }"#);
        run(&[]).exits(1).says("wrapped.rb").says("no library here").says("ruby_facts = false");
        assert!(!pair.node.path("c").exists());
        run(&["--no-ruby_facts"]).exits(2);
        pair.test(&[]).exits(2);
        assert_eq!(pair.node.read("c"), "Puppet::Util::Warnings");
    });
}

#[test]
fn a_modules_default_provider_is_used_and_runtimeout_ends_its_command() {
    const PROVIDER: &str = "Puppet::Type.type(:service).provide(:own) do
      defaultfor kernel: :linux, osfamily: Facter.value(:osfamily), operatingsystem: Facter.value(:operatingsystem)
      def status; execute([File.join(Facter.value(:home), 'status')]).strip.to_sym; end
    end";
    require("puppet");
    with_pair(|pair| {
        pair.add_to_module("lib/puppet/provider/service/own.rb", PROVIDER);
        pair.serve("service { 'only-its-provider-knows': ensure => running }");
        pair.node.write("status", "#!/bin/sh\necho running");
        pair.test(&[]).exits(0);
        pair.node.write("status", "#!/bin/sh\nexec flock $ROOT/held sleep 600");
        pair.test(&["--runtimeout=8"]).exits(1).says("longer than `runtimeout`");
        std::process::Command::new("flock").arg("-w60").arg(pair.node.path("held")).arg("true").run().exits(0);
    });
}
