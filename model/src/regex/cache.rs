//! Patterns made at run time, kept per thread so that a lookup takes no lock.

use std::cell::RefCell;

use super::{Regex, RegexError};
use crate::Map;

/// Facts can end up in patterns, so the cache must not grow with the fleet.
const GENERATION_SIZE: usize = 256;

/// When the young generation fills, it becomes the old one. A pattern in steady use always moves back in time.
#[derive(Default)]
struct Generations {
    young: Map<Box<str>, Regex>,
    old: Map<Box<str>, Regex>,
}

thread_local! {
    static CACHE: RefCell<Generations> = RefCell::default();
}

pub(super) fn get(source: &str) -> Result<Regex, RegexError> {
    CACHE.with_borrow_mut(|cache| {
        if let Some(regex) = cache.young.get(source) {
            return Ok(regex.clone());
        }
        let regex = cache.old.swap_remove(source).map_or_else(|| Regex::new(source), Ok)?;
        if cache.young.len() == GENERATION_SIZE {
            cache.old = std::mem::take(&mut cache.young);
        }
        cache.young.insert(source.into(), regex.clone());
        Ok(regex)
    })
}
