//! How large a type may grow. Code can nest a type in itself in a loop, and every question about a type recurses.

use super::Type;
use crate::{Result, bail};

const DEEPEST: usize = 500;
const MOST_PARTS: usize = 1_000_000;

impl Type {
    pub fn check_size(&self) -> Result<()> {
        let mut pending = vec![(self, 1)];
        let mut parts = 0;
        while let Some((ty, depth)) = pending.pop() {
            parts += 1;
            if depth > DEEPEST || parts > MOST_PARTS {
                bail!("a type may be at most {DEEPEST} levels deep and have at most {MOST_PARTS} parts");
            }
            pending.extend(ty.parts().into_iter().map(|part| (part, depth + 1)));
        }
        Ok(())
    }

    /// The types among the parameters. An alias was checked when it was defined.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Array(Some(inner), _)
            | Self::Optional(Some(inner))
            | Self::NotUndef(Some(inner))
            | Self::Sensitive(Some(inner))
            | Self::Iterable(Some(inner))
            | Self::Iterator(Some(inner))
            | Self::Type(Some(inner))
            | Self::Init(Some(inner), _) => vec![inner],
            Self::Hash(Some(entry), _) => vec![&entry.0, &entry.1],
            Self::Tuple(tuple) => tuple.types.iter().collect(),
            Self::Variant(members) => members.iter().collect(),
            Self::Struct(members) => members.iter().map(|member| &member.value).collect(),
            Self::Callable(Some(call)) => call.parameters.types.iter().chain(&call.block).chain(&call.result).collect(),
            Self::Object(Some(object)) => object.attributes.iter().map(|attribute| &attribute.ty).collect(),
            _ => Vec::new(),
        }
    }
}
