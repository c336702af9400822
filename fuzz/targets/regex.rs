//! Translates the first line from Ruby's regex syntax, and searches the rest with it.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (source, subject) = text.split_once('\n').unwrap_or((text, text));
    if let Ok(regex) = kukla_model::regex::Regex::new(source) {
        regex.matches(subject).map_while(Result::ok).for_each(drop);
    }
});
