//! Counts and places, as a person reads them.

pub use kukla_compiler::source::{place, relative};

/// `1 node`, `2 classes`
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}
