//! Ruby's conversions between values and text, exactly. Puppet's functions, stdlib and templates all use them.

mod inspect;
mod json;
mod number;
mod sprintf;
mod substitute;
mod symbol;
mod text;
mod yaml;

pub use inspect::{inspect, inspect_regex, inspect_str, regex_to_s, to_s};
pub use json::{JsonLayout, to_json};
pub use kukla_model::regex::escape as regexp_escape;
pub use number::{float_to_s, int_to_s, parse_float, parse_integer, to_f, to_i};
pub use sprintf::{sprintf, sprintf_in};
pub use substitute::{Occurrences, Separator, expand, gsub, replace_with, split};
pub use symbol::Symbol;
pub use text::{capitalize, chomp, chop, downcase, lstrip, rstrip, strip, succ, swapcase};
pub use yaml::{YamlLayout, to_yaml};

/// The longest string that any of these will build, in bytes.
pub const SIZE_LIMIT: usize = 64 << 20;

/// What Ruby would raise, or what cannot be done exactly.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FormatError(String);

impl FormatError {
    fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }
}

impl From<kukla_model::regex::RegexError> for FormatError {
    fn from(error: kukla_model::regex::RegexError) -> Self {
        Self::new(error)
    }
}

fn check_size(bytes: usize) -> Result<(), FormatError> {
    if bytes > SIZE_LIMIT { Err(FormatError::new("the result would be longer than 64 MiB")) } else { check_memory() }
}

fn check_memory() -> Result<(), FormatError> {
    kukla_model::allowance::check_memory().map_err(FormatError::new)
}
