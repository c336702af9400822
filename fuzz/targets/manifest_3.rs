//! Parses a manifest as Puppet 3 does, and prints its faults.
#![no_main]

use kukla_model::settings::Dialect;

libfuzzer_sys::fuzz_target!(|text: &str| kukla_fuzz::check_manifest(text, Dialect::Three));
