//! A nested hash under construction, and the ways that Facter writes quantities.

use std::sync::Arc;

use kukla_model::value::Key;
use kukla_model::{Hash, Value};

#[derive(Clone, Default)]
pub(super) struct Tree(Hash);

impl Tree {
    /// Sets the entry at a dotted path. `undef` sets nothing, so a fact that is not known is absent.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.is_undef() {
            return;
        }
        let mut hash = &mut self.0;
        let mut rest = path;
        while let Some((key, after)) = rest.split_once('.') {
            let Value::Hash(inner) = hash.entry(key.into()).or_insert_with(|| Hash::default().into()) else { return };
            (hash, rest) = (Arc::make_mut(inner), after);
        }
        hash.insert(rest.into(), value);
    }

    /// Like [`Self::set`], for a key that may itself have dots.
    pub fn insert(&mut self, key: &str, value: impl Into<Value>) {
        self.0.extend(Some((key.into(), value.into())).filter(|(_, value)| !value.is_undef()));
    }

    /// Puppet sends a null inside a fact as empty text.
    pub fn insert_as_sent(&mut self, key: &str, value: &Value) {
        self.insert(key, (!value.is_undef()).then(|| without_null(value)));
    }

    /// Sets `name` to a size such as `1.50 GiB`, and `name_bytes` to the number.
    pub fn set_size(&mut self, name: &str, bytes: u64) {
        self.set(name, size(bytes));
        self.set(&format!("{name}_bytes"), i64::try_from(bytes).unwrap_or(i64::MAX));
    }

    pub fn get(&self, path: &str) -> Option<&Value> {
        let mut keys = path.split('.');
        let top = self.0.get(&Key(keys.next()?))?;
        keys.try_fold(top, Value::get)
    }

    /// The text at a path, or nothing.
    pub fn text(&self, path: &str) -> &str {
        self.get(path).and_then(Value::as_str).unwrap_or_default()
    }

    /// The entries of the hash at a path.
    pub fn entries(&self, path: &str) -> impl Iterator<Item = (&str, &Value)> {
        let entries = self.get(path).and_then(Value::as_hash).into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.as_str()?, value)))
    }

    pub fn hash(&self) -> &Hash {
        &self.0
    }

    pub fn extend(&mut self, other: Tree) {
        self.0.extend(other.0);
    }

    /// Removes the entries, at any depth, whose dotted paths pass the test.
    pub fn remove_if(&mut self, test: &dyn Fn(&str) -> bool) {
        remove_below(&mut self.0, "", test);
    }

    pub fn unless_empty(self) -> Option<Self> {
        Some(self).filter(|tree| !tree.0.is_empty())
    }

    pub fn sorted(mut self) -> Self {
        self.0.sort_by(|a, _, b, _| a.as_str().cmp(&b.as_str()));
        self
    }
}

impl From<Tree> for Value {
    fn from(tree: Tree) -> Self {
        tree.0.into()
    }
}

impl From<Hash> for Tree {
    fn from(hash: Hash) -> Self {
        Self(hash)
    }
}

pub(super) fn without_null(value: &Value) -> Value {
    match value {
        Value::Undef => "".into(),
        Value::Array(items) => Value::array(items.iter().map(without_null)),
        Value::Hash(entries) => {
            Value::hash_of(entries.iter().map(|(key, value)| (without_null(key), without_null(value))))
        }
        other => other.clone(),
    }
}

fn remove_below(hash: &mut Hash, prefix: &str, test: &dyn Fn(&str) -> bool) {
    hash.retain(|key, value| {
        let path = format!("{prefix}{}", key.as_str().unwrap_or_default());
        if let Value::Hash(inner) = value {
            remove_below(Arc::make_mut(inner), &format!("{path}."), test);
        }
        !test(&path)
    });
}

fn size(bytes: u64) -> String {
    let mut amount = bytes as f64;
    for unit in ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] {
        amount /= 1024.0;
        let rounded = (amount * 100.0).round() / 100.0;
        if bytes >= 1024 && rounded < 1024.0 {
            return format!("{rounded:.2} {unit}");
        }
    }
    format!("{bytes} bytes")
}

pub(super) fn percentage(part: u64, whole: u64) -> String {
    format!("{:.2}%", part as f64 / whole as f64 * 100.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_round_into_the_next_unit() {
        let sizes = [0, 1023, 1024, 1536, (1 << 20) - 1, 25_273_536_512].map(super::size);
        assert_eq!(sizes, ["0 bytes", "1023 bytes", "1.00 KiB", "1.50 KiB", "1.00 MiB", "23.54 GiB"]);
    }
}
