//! `ruby_mode`: running all Ruby in workers, and comparing that with the usual way.

use crate::support::{Outcome, Run, Site, require};

/// A worker's stand-in for Puppet can be changed by the code that it runs, which no other code would find out.
const MEDDLER: &str =
    "Puppet::Parser::Functions.newfunction(:meddle) { |_| String.class_eval('def upcase; :changed; end') }";

fn compile(manifest: &str, mode: &str) -> Outcome {
    let site = Site::for_puppet_7(&[
        ("facts.json", "{}"),
        ("manifests/site.pp", manifest),
        ("modules/m/lib/puppet/parser/functions/meddle.rb", MEDDLER),
    ]);
    site.kukla(&["compile", "a.example.com", "--facts=facts.json", "--ruby_mode", mode, "--profile"]).run()
}

#[test]
fn calls_that_agree_are_counted() {
    require("ruby");
    let manifest = "notify { inline_template('<%= 1 %>'): message => inline_template('<%= 2 %>') }";
    compile(manifest, "compare").exits(0).says("2 calls of Ruby agree").says("Ran in Ruby: 0");
    compile(manifest, "worker").exits(0).says("by the setting `ruby_mode`");
}

#[test]
fn a_call_that_differs_fails_the_compile_and_shows_no_value() {
    require("ruby");
    let manifest = "$word = 'hunter2'\nmeddle()\n$text = inline_template('<%= @word.upcase %>')";
    let outcome = compile(manifest, "compare");
    assert!(!outcome.stderr.to_lowercase().contains("hunter2"));
    outcome.exits(1).says("`inline_template` differs").says("site.pp:3").says("differ from line 1");
}

#[test]
fn code_that_never_repeats_itself_is_no_fault() {
    require("ruby");
    let manifest = "$id = inline_template('<%= SecureRandom.hex %>')\n";
    compile(manifest, "compare").exits(0).says("cannot be compared");
    let and_a_fault = format!("{manifest}meddle()\n$text = inline_template('<%= \"a\".upcase %>')");
    compile(&and_a_fault, "compare").exits(1).says("site.pp:3");
}
