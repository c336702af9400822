//! The `kukla` command.

mod cli;
mod commands;
mod logging;
mod output;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The compiler's depth limits assume this much stack. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 256 << 20;

fn main() -> ExitCode {
    let outcome = std::thread::Builder::new().name("kukla".into()).stack_size(STACK_SIZE).spawn(cli::run);
    match outcome.map(|thread| thread.join()) {
        Ok(Ok(Ok(code))) => code,
        Ok(Ok(Err(error))) => output::fail(&error),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => output::fail(&error.into()),
    }
}
