//! Reads what a module in any language printed.
#![no_main]

use kukla_agent::modules::Answer;
use kukla_system::command::Output;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(Answer::parse(&Output { code: 0, stdout: bytes.into(), stderr: Vec::new() }));
});
