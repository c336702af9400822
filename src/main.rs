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

/// It asks for no huge pages, which saves a quarter of the memory for 4% of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The deep stack is not a second thread's: with one, the kernel takes 10 ms to set up the first lock-free map.
fn main() -> ExitCode {
    // The allocator has also forbidden huge pages, which every service that the agent starts would inherit.
    let _ = nix::sys::prctl::set_thp_disable(false);
    stacker::grow(STACK_SIZE, cli::run).unwrap_or_else(|error| output::fail(&error))
}
