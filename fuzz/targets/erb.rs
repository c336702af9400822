//! Splits an ERB template and lowers its Ruby. A refusal must point into the template.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(failure) = kukla_ruby::interpreter::Template::parse(text, kukla_model::settings::Dialect::Seven) {
        assert!(failure.offset <= text.len());
    }
});
