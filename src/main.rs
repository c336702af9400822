//! The `kukla` command.

mod aim;
mod cli;
mod commands;
mod logging;
mod options;
mod output;
mod views;

use std::process::ExitCode;

use alloc_metrics::MetricAlloc;
use kukla_compiler::STACK_SIZE;
use tikv_jemallocator::Jemalloc;

/// Its lists of free blocks are not kept in the blocks, which a master that has been waiting no longer has in its cache.
/// That makes a catalog 3 to 12% cheaper than with mimalloc. The count for each thread bounds the memory of a request.
#[global_allocator]
static ALLOCATOR: MetricAlloc<Jemalloc> = MetricAlloc::new(Jemalloc);

/// Where the kernel gives huge pages unasked, they would add a quarter to the memory.
#[expect(unsafe_code, reason = "jemalloc reads its options from a symbol of this name")]
#[unsafe(export_name = "_rjem_malloc_conf")]
static ALLOCATOR_OPTIONS: &[u8; 10] = b"thp:never\0";

/// The deep stack is not a second thread's: with one, the kernel takes 10 ms to set up the first lock-free map.
fn main() -> ExitCode {
    stacker::grow(STACK_SIZE, cli::run).unwrap_or_else(|error| output::fail(&error))
}
