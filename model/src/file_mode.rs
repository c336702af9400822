//! File modes, in digits (`0644`) or in symbols (`u=rw,go+r`).

use anyhow::{Context, Result, bail};

use crate::{Str, Value};

#[derive(Clone)]
pub enum Mode {
    Numeric(u32),
    Symbolic(Str),
}

impl Mode {
    pub fn new(value: &Value) -> Result<Self> {
        let Value::String(text) = value.unwrapped() else {
            bail!("`mode` must be a string, not {}", value.type_name())
        };
        let is_numeric = text.len() <= 5 && text.bytes().all(|digit| digit.is_ascii_digit());
        let numeric = u32::from_str_radix(text, 8).ok().filter(|&bits| is_numeric && bits <= 0o7777).map(Self::Numeric);
        // Puppet finds an `X` that does not follow `+` only when it applies the mode.
        let symbolic = || apply(&text.as_str().replace('X', "x"), 0, false).map(|_| Self::Symbolic(text.clone()));
        numeric.or_else(symbolic).with_context(|| format!("`{text}` is not a file mode"))
    }

    /// The mode for a file that now has `current`. Whoever may read a folder may also search it.
    pub fn applied(&self, current: u32, is_folder: bool) -> Result<u32> {
        Ok(match self {
            Self::Numeric(bits) if is_folder => bits | (bits & 0o444) >> 2,
            Self::Numeric(bits) => *bits,
            Self::Symbolic(text) => {
                apply(text, current, is_folder).with_context(|| format!("in `{text}`, `X` must follow `+`"))?
            }
        })
    }
}

/// Unlike `chmod`, Puppet ignores the umask, and its `=` leaves the set-id and sticky bits alone.
fn apply(symbols: &str, original: u32, is_folder: bool) -> Option<u32> {
    let is_searchable = is_folder || original & 0o111 != 0;
    symbols.split(',').try_fold(original & 0o7777, |before, clause| {
        let (classes, actions) = clause.split_at(clause.find(['+', '-', '='])?);
        let classes = if classes.is_empty() { "ugo".into() } else { classes.replace('a', "ugo") };
        classes.chars().try_fold(before, |mode, class| act(mode, class, actions, before, is_searchable))
    })
}

/// Applies `=rw+x` and the like to one of `u`, `g` and `o`.
fn act(mut mode: u32, class: char, actions: &str, before: u32, is_searchable: bool) -> Option<u32> {
    let shift = |class| "ogu".find(class).map(|position| 3 * position);
    let (own, mut operator) = (shift(class)?, '+');
    for symbol in actions.chars() {
        let bits = match symbol {
            '+' | '-' | '=' => {
                operator = symbol;
                mode &= if symbol == '=' { !(7 << own) } else { !0 };
                continue;
            }
            'r' => 4 << own,
            'w' => 2 << own,
            'x' => 1 << own,
            'X' if operator == '+' => u32::from(is_searchable) << own,
            's' => 0o1000 << (own / 3),
            't' => 0o1000,
            other => (before >> shift(other)? & 7) << own,
        };
        mode = if operator == '-' { mode & !bits } else { mode | bits };
    }
    Some(mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(mode: &str, current: u32, is_folder: bool) -> Option<u32> {
        Mode::new(&mode.into()).and_then(|mode| mode.applied(current, is_folder)).ok()
    }

    #[test]
    fn symbols_change_the_current_mode() {
        assert_eq!(applied("u=rw,go=r", 0o777, false), Some(0o644));
        assert_eq!(applied("g=u,o-r", 0o604, false), Some(0o660));
        assert_eq!(applied("a+X", 0o644, false), Some(0o644));
        assert_eq!(applied("a+X,g+s,+t", 0o644, true), Some(0o3755));
        assert_eq!(applied("u=rwx", 0o4644, false), Some(0o4744));
    }

    #[test]
    fn digits_let_readers_search_a_folder() {
        assert_eq!(applied("2640", 0, true), Some(0o2750));
        assert_eq!(applied("640", 0, false), Some(0o640));
    }

    #[test]
    fn other_text_is_refused() {
        for mode in ["", "999", "+644", "17777", "u", "z+r", "u+q", "u=r,", "u=rX"] {
            assert_eq!(applied(mode, 0, false), None, "{mode}");
        }
    }
}
