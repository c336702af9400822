//! Bounds on the size of a value, so that runaway code ends in an error.

use std::any::Any;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use kukla_model::{Value, allowance};

use crate::{Result, bail};

pub const MAX_STRING_BYTES: usize = 128 << 20;
pub const MAX_ITEMS: usize = 10_000_000;
const MAX_VALUE_BYTES: usize = 256 << 20;
const MAX_VALUE_DEPTH: usize = 100;

pub fn check_string(bytes: usize) -> Result<()> {
    if bytes > MAX_STRING_BYTES {
        bail!("a string grew past {} MiB", MAX_STRING_BYTES >> 20);
    }
    Ok(allowance::check_memory()?)
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        bail!("a value grew past {MAX_ITEMS} items");
    }
    Ok(allowance::check_memory()?)
}

/// How large a value is to walk, counting a shared part each time that it appears.
#[derive(Clone, Copy)]
struct Extent {
    items: usize,
    /// Of its strings.
    bytes: usize,
    depth: usize,
}

/// Values are shared, so a few lines can build one that is small in memory and endless to walk. Each is therefore
/// measured as it is put inside another. The extents of large ones are remembered, which keeps that linear.
#[derive(Default)]
pub struct Extents(HashMap<usize, (Extent, Weak<dyn Any + Send + Sync>)>);

impl Extents {
    const WORTH_REMEMBERING: usize = 256;

    /// Refuses a value that is too deep or too large to walk.
    #[inline]
    pub fn check(&mut self, value: &Value) -> Result<()> {
        self.of(value, 0)?;
        Ok(())
    }

    #[inline]
    fn of(&mut self, value: &Value, level: usize) -> Result<Extent> {
        match value {
            Value::Array(items) => self.of_parts(items, items.iter(), level),
            Value::Hash(entries) => self.of_parts(entries, entries.iter().flat_map(|(key, value)| [key, value]), level),
            Value::Deferred(call) => self.of_parts(call, call.arguments.iter(), level),
            Value::Sensitive(secret) => self.of_parts(secret, std::iter::once(&**secret), level),
            Value::String(text) => Ok(Extent { items: 1, bytes: text.len(), depth: 0 }),
            Value::Binary(bytes) => Ok(Extent { items: 1, bytes: bytes.len(), depth: 0 }),
            _ => Ok(Extent { items: 1, bytes: 0, depth: 0 }),
        }
    }

    fn of_parts<'a, T: Send + Sync + 'static>(
        &mut self,
        whole: &Arc<T>,
        parts: impl Iterator<Item = &'a Value>,
        level: usize,
    ) -> Result<Extent> {
        // The weak pointer keeps the address from being used again, and makes a change in place move the value.
        let address = Arc::as_ptr(whole).addr();
        if let Some((extent, _)) = self.0.get(&address) {
            return Ok(*extent);
        }
        check_depth(level)?;
        let mut extent = Extent { items: 1, bytes: 0, depth: 1 };
        for part in parts {
            let inner = self.of(part, level + 1)?;
            extent.items += inner.items;
            extent.bytes += inner.bytes;
            extent.depth = extent.depth.max(inner.depth + 1);
        }
        if extent.bytes > MAX_VALUE_BYTES {
            bail!("the strings in a value grew past {} MiB", MAX_VALUE_BYTES >> 20);
        }
        check_items(extent.items).and(check_depth(extent.depth))?;
        if extent.items > Self::WORTH_REMEMBERING {
            self.0.insert(address, (extent, Arc::downgrade(whole) as Weak<_>));
        }
        Ok(extent)
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_VALUE_DEPTH {
        bail!("a value is nested more than {MAX_VALUE_DEPTH} levels deep");
    }
    Ok(())
}
