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

fn main() -> ExitCode {
    let outcome = std::thread::Builder::new().name("kukla".into()).stack_size(STACK_SIZE).spawn(cli::run);
    match outcome.map(|thread| thread.join()) {
        Ok(Ok(Ok(code))) => code,
        Ok(Ok(Err(error))) => output::fail(&error),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => output::fail(&error.into()),
    }
}
