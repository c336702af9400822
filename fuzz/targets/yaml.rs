//! Reads YAML as Hiera does.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(kukla_model::yaml::load(text)));
