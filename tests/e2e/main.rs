//! Tests of the `kukla` binary, as its users run it. They are one program because linking many is slow.
#![cfg(test)]

// Its `#[test]` takes the place of the usual one.
#[macro_use]
extern crate kukla_test_attribute;

mod agent;
mod apply;
mod command_line;
mod compiler;
mod dialects;
mod erb;
mod exactness;
mod explain;
mod facts;
mod functions;
mod harness;
mod hiera;
mod language;
mod lsp;
mod manual;
mod master;
mod modules;
mod named;
mod packaging;
mod preview;
mod production;
mod push;
mod reference;
mod ruby_comparison;
mod ruby_in_process;
mod ruby_of_puppet_3;
mod ruby_workers;
mod specs;
mod stdlib;
mod store;
pub mod support;
mod templates;
mod upgrade;
mod validate;

fn main() -> std::process::ExitCode {
    support::run_tests()
}
