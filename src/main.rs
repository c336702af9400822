//! The `kukla` command.

mod census;
mod cli;
mod commands;
mod deferred;
mod diff;
mod local;
mod logging;
mod output;
mod pusher;
mod starter;
mod structure;
mod subject;
mod veil;
mod views;

use std::process::ExitCode;

use kukla_compiler::STACK_SIZE;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The deep stack is not a second thread's: with one, the kernel takes 10 ms to set up the first lock-free map.
fn main() -> ExitCode {
    stacker::grow(STACK_SIZE, cli::run).unwrap_or_else(|error| output::fail(&error))
}
