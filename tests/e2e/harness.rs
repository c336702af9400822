//! How a test that lacks something is reported.

use std::process::Command;
use std::{env, thread};

use crate::support::{Outcome, Run, isolated, require};

/// The calling test's own report, when it needs a program that no machine has.
fn report(all: &str, wrap: fn(fn())) -> Outcome {
    const MARK: &str = "KUKLA_TEST_REPORTED";
    if env::var_os(MARK).is_some() {
        wrap(|| require("/no/such/program"));
        unreachable!("the test went on");
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again.args([thread::current().name().unwrap(), "--exact"]).env(MARK, "1").env("KUKLA_TEST_ALL", all).run()
}

#[test]
fn a_test_that_lacks_a_program_is_ignored_with_the_reason() {
    report("", |test| test()).exits(0).says("ignored (needs /no/such/program)").says("0 passed; 0 failed; 1 ignored");
}

#[test]
fn so_is_one_in_its_own_namespaces() {
    report("", isolated).exits(0).says("ignored (needs ").says("0 passed; 0 failed; 1 ignored");
}

#[test]
fn it_fails_when_all_must_run() {
    report("1", |test| test()).exits(101).says("this test needs /no/such/program");
}
