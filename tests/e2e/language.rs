//! The conformance cases that need no real module, against the answers recorded from Puppet.

use std::process::Command;

use crate::support::{Run, Site, require};

fn check(puppet: &str, needs: &str) {
    require("python3");
    let cache = Site::new(&[]);
    let mut suite = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/suites/conformance/conformance"));
    suite.args(["--puppet", puppet, "check", "--needs", needs, "--kukla", env!("CARGO_BIN_EXE_kukla")]);
    suite.env("XDG_CACHE_HOME", cache.root()).run().exits(0);
}

#[test]
fn cases_without_ruby_match_puppet_3() {
    check("3", "nothing");
}

#[test]
fn cases_with_ruby_match_puppet_3() {
    require("ruby");
    check("3", "ruby");
}

#[test]
fn cases_without_ruby_match_puppet_7() {
    check("7", "nothing");
}

#[test]
fn cases_with_ruby_match_puppet_7() {
    require("ruby");
    check("7", "ruby");
}

#[test]
fn cases_without_ruby_match_puppet_8() {
    check("8", "nothing");
}

#[test]
fn cases_with_ruby_match_puppet_8() {
    require("ruby");
    check("8", "ruby");
}
