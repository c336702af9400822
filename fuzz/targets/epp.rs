//! Parses an EPP template, and prints its faults.
#![no_main]

use kukla_compiler::source::Source;
use kukla_compiler::syntax;

libfuzzer_sys::fuzz_target!(|text: &str| kukla_fuzz::render_faults(syntax::check_template(&Source::new(
    "a.epp", text
))));
