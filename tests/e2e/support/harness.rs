//! Runs the tests. Rust's own harness cannot ignore a test for what it finds missing as it runs.

use std::process::ExitCode;
use std::{env, panic, thread};

use clap::{ArgAction, CommandFactory, FromArgMatches};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// What `#[test]` registers.
pub struct Test {
    pub module: &'static str,
    pub name: &'static str,
    pub body: fn(),
}

inventory::collect!(Test);

/// What a test unwinds with when it cannot go on without something.
pub(super) struct Missing(pub String);

pub fn run_tests() -> ExitCode {
    // The library takes one filter, where Rust's harness takes any number.
    let matches = Arguments::command().mut_arg("filter", |filter| filter.action(ArgAction::Append)).get_matches();
    let filters: Vec<&String> = matches.get_many("filter").into_iter().flatten().collect();
    let arguments = Arguments { filter: None, ..Arguments::from_arg_matches(&matches).unwrap() };

    let mut trials = Vec::new();
    for test in inventory::iter::<Test> {
        let path = test.path();
        let is_match = |filter: &&String| if arguments.exact { path == **filter } else { path.contains(*filter) };
        if filters.is_empty() || filters.iter().any(is_match) {
            trials.push(Trial::ignorable_test(path, || test.run()));
        }
    }
    trials.sort_by(|left, right| left.name().cmp(right.name()));
    libtest_mimic::run(&arguments, trials).exit_code()
}

impl Test {
    fn path(&self) -> String {
        format!("{}::{}", self.module.trim_start_matches("e2e::"), self.name)
    }

    fn run(&self) -> Result<Completion, Failed> {
        // A panic's message, and `isolated`, take the test's name from its thread.
        let thread = thread::Builder::new().name(self.path()).spawn(self.body)?;
        let Err(payload) = thread.join() else { return Ok(Completion::Completed) };
        let Some(Missing(what)) = payload.downcast_ref() else { panic::resume_unwind(payload) };
        if env::var_os("KUKLA_TEST_ALL").is_some_and(|value| value == "1") {
            return Err(format!("this test needs {what}").into());
        }
        Ok(Completion::ignored_with(format!("needs {what}")))
    }
}
