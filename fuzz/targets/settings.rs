//! Reads a `puppet.conf`.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(kukla_fuzz::settings(text)));
