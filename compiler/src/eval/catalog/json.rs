//! JSON that is put together from pieces. Only the library escapes text.

use std::ops::Range;

use kukla_model::Str;
use serde::Serialize;

use crate::{Error, Result};

#[derive(Default)]
pub struct Json(pub Vec<u8>);

/// Pieces of JSON, numbered in the order of their writing.
pub struct Pieces {
    text: Json,
    ranges: Vec<Range<usize>>,
}

impl Json {
    #[inline]
    pub fn raw(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    pub fn value(&mut self, value: &impl Serialize) -> Result<&mut Self> {
        sonic_rs::to_writer(&mut self.0, value).map_err(unwritable)?;
        Ok(self)
    }

    /// Ends a list in which a comma follows each item.
    #[inline]
    pub fn close(&mut self, end: &str) -> &mut Self {
        self.0.pop_if(|last| *last == b',');
        self.raw(end)
    }

    /// `"File[/etc/motd]"`, made from two strings by turning the quotes between them into a bracket.
    pub fn reference(&mut self, [type_name, title]: [&Str; 2]) -> Result<&mut Self> {
        self.value(type_name)?.0.pop();
        let joint = self.0.len();
        self.value(title)?.0.pop();
        self.0.get_mut(joint).into_iter().for_each(|quote| *quote = b'[');
        Ok(self.raw("]\""))
    }
}

impl Pieces {
    pub fn with_room(count: usize) -> Self {
        const USUAL_BYTES: usize = 64;
        Self { text: Json(Vec::with_capacity(count * USUAL_BYTES)), ranges: Vec::with_capacity(count) }
    }

    pub fn add(&mut self, write: impl FnOnce(&mut Json) -> Result<&mut Json>) -> Result<()> {
        let start = self.text.0.len();
        let end = write(&mut self.text)?.0.len();
        self.ranges.push(start..end);
        Ok(())
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[u8] {
        self.ranges.get(number).and_then(|range| self.text.0.get(range.clone())).unwrap_or_default()
    }
}

#[cold]
pub fn unwritable(error: sonic_rs::Error) -> Error {
    Error::new(format!("the catalog cannot be written as JSON: {error}"))
}
