//! The `deep` merge, with the results of Ruby's deep_merge gem.
//!
//! The gem merges a source (the higher level) into a destination. A value that only the source has is merged into a
//! shallow copy of itself, which is why its arrays lose their duplicates and knockouts too.

use kukla_model::regex::Regex;
use kukla_model::{Hash, Set, Str, Value};

use super::union;
use crate::{Error, Result, bail};

const OPTIONS: [&str; 4] = ["knockout_prefix", "merge_debug", "merge_hash_arrays", "sort_merged_arrays"];

#[derive(Clone, Debug, Default)]
pub struct Deep {
    knockout: Option<Knockout>,
    merge_hash_arrays: bool,
    sort_merged_arrays: bool,
    overwrite_arrays: bool,
    extend_existing_arrays: bool,
    preserve_unmergeables: bool,
    /// The lower level wins, as in Hiera 3's `deep`.
    is_reversed: bool,
}

#[derive(Clone, Debug)]
struct Knockout {
    prefix: Str,
    /// The gem reads the prefix as a regex. Most prefixes mean themselves, and need none.
    pattern: Option<Regex>,
}

/// What the destination is to the source, in the gem's mutable objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Separate,
    ShallowCopy,
    SameObject,
}

impl Relation {
    fn of_children(self) -> Self {
        if self == Self::Separate { self } else { Self::SameObject }
    }
}

impl Deep {
    /// This merge as a custom backend of Hiera 3 is told it.
    pub fn in_hiera_3(&self) -> Value {
        let behavior = Value::from(if self.is_reversed { "deep" } else { "deeper" });
        let prefix = self.knockout.as_ref().map(|knockout| ("knockout_prefix", knockout.prefix.clone().into()));
        let flags = [("merge_hash_arrays", self.merge_hash_arrays), ("sort_merged_arrays", self.sort_merged_arrays)];
        let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name, true.into()));
        Value::hash_of([("behavior", behavior)].into_iter().chain(prefix).chain(flags))
    }

    /// The strategies other than `deep` serve version 3 configurations, and take more of the gem's options.
    pub fn parse<'a>(strategy: &str, options: impl Iterator<Item = (&'a Value, &'a Value)>) -> Result<Self> {
        let mut deep = Self { is_reversed: strategy == "reverse_deep", ..Self::default() };
        for (name, value) in options {
            let name = name.as_str().unwrap_or_default();
            if strategy == "deep" && !OPTIONS.contains(&name) {
                return Err(Error::new(format!("a deep merge has no option `{name}`")).suggest(name, OPTIONS));
            }
            match (name, value) {
                (_, Value::Undef) | ("merge_debug", Value::Bool(_)) => {}
                ("knockout_prefix", Value::String(prefix)) => deep.knockout = Some(Knockout::new(prefix)?),
                ("merge_hash_arrays", Value::Bool(flag)) => deep.merge_hash_arrays = *flag,
                ("sort_merged_arrays", Value::Bool(flag)) => deep.sort_merged_arrays = *flag,
                ("overwrite_arrays", Value::Bool(flag)) => deep.overwrite_arrays = *flag,
                ("extend_existing_arrays", Value::Bool(flag)) => deep.extend_existing_arrays = *flag,
                ("preserve_unmergeables", Value::Bool(flag)) => deep.preserve_unmergeables = *flag,
                _ => bail!("a deep merge does not support a {} for the option `{name}`", value.type_name()),
            }
        }
        if deep.knockout.is_some() && deep.preserve_unmergeables {
            bail!("a deep merge cannot have both `knockout_prefix` and `preserve_unmergeables`");
        }
        Ok(deep)
    }

    pub fn merge(&self, higher: &Value, lower: &Value) -> Result<Value> {
        let (source, destination) = if self.is_reversed { (lower, higher) } else { (higher, lower) };
        self.values(source, destination, Relation::Separate)
    }

    fn values(&self, source: &Value, destination: &Value, relation: Relation) -> Result<Value> {
        match (source, destination) {
            (Value::Undef, _) => Ok(destination.clone()),
            _ if !destination.is_truthy() && !self.preserve_unmergeables => Ok(source.clone()),
            (Value::Hash(source), _) if source.is_empty() => Ok(destination.clone()),
            (Value::Hash(source), Value::Hash(destination)) => self.hashes(source, destination, relation),
            (Value::Array(_), _) if self.overwrite_arrays => Ok(source.clone()),
            (Value::Array(source), Value::Array(destination)) => self.arrays(source, destination, relation),
            (_, Value::Array(items)) if self.extend_existing_arrays => {
                let copies = source.as_hash().map_or(1, Hash::len);
                Ok(Value::array(items.iter().chain(std::iter::repeat_n(source, copies)).cloned()))
            }
            _ if self.preserve_unmergeables => Ok(destination.clone()),
            _ => self.overwrite(source),
        }
    }

    fn hashes(&self, source: &Hash, destination: &Hash, relation: Relation) -> Result<Value> {
        let mut merged = destination.clone();
        for (key, value) in source {
            let value = match destination.get(key).filter(|old| old.is_truthy()) {
                Some(old) => self.values(value, old, relation.of_children())?,
                None => self.values(value, value, Relation::ShallowCopy)?,
            };
            merged.insert(key.clone(), value);
        }
        Ok(merged.into())
    }

    fn arrays(&self, source: &[Value], destination: &[Value], relation: Relation) -> Result<Value> {
        let mut source = source.to_vec();
        let mut destination = destination.to_vec();
        match &self.knockout {
            Some(knockout) if relation == Relation::SameObject => {
                knockout.apply_in_place(&mut source)?;
                destination.clone_from(&source);
            }
            Some(knockout) => knockout.apply(&mut source, &mut destination)?,
            None => {}
        }
        let mut merged = if self.merge_hash_arrays && source.iter().chain(&destination).all(|v| v.as_hash().is_some()) {
            let pairs = source.iter().zip(&destination).map(|(new, old)| self.values(new, old, relation.of_children()));
            let longer = if source.len() > destination.len() { &source } else { &destination };
            let rest = longer.iter().skip(source.len().min(destination.len())).cloned().map(Ok);
            pairs.chain(rest).collect::<Result<_>>()?
        } else {
            union(destination.iter().chain(&source))
        };
        if self.sort_merged_arrays {
            sort(&mut merged)?;
        }
        Ok(merged.into())
    }

    fn overwrite(&self, source: &Value) -> Result<Value> {
        Ok(match (&self.knockout, source) {
            (Some(knockout), Value::Array(items)) => knockout.survivors(items)?.into(),
            (Some(knockout), _) if knockout.target(source)?.is_some() => "".into(),
            _ => source.clone(),
        })
    }
}

impl Knockout {
    fn new(prefix: &Str) -> Result<Self> {
        if prefix.is_empty() {
            bail!("`knockout_prefix` cannot be empty");
        }
        let is_pattern = prefix.contains(|c| r"\.+*?()|[]{}^$".contains(c));
        let pattern = is_pattern.then(|| Regex::cached(&format!("^{prefix}"))).transpose()?;
        Ok(Self { prefix: prefix.clone(), pattern })
    }

    /// What this value knocks out, if it is a knockout. The prefix counts at the start of any line.
    fn target(&self, value: &Value) -> Result<Option<Value>> {
        let Some(text) = value.as_str() else { return Ok(None) };
        let mut target = String::new();
        for line in text.split_inclusive('\n') {
            let length = match &self.pattern {
                Some(pattern) => pattern
                    .captures_at(line, 0)?
                    .and_then(|groups| groups.first().cloned()?)
                    .map_or(0, |found| found.end),
                None => usize::from(line.starts_with(self.prefix.as_str())) * self.prefix.len(),
            };
            target.push_str(line.get(length..).unwrap_or_default());
        }
        Ok((target.len() != text.len()).then(|| target.into()))
    }

    fn survivors(&self, items: &[Value]) -> Result<Vec<Value>> {
        let kept = items.iter().map(|item| Ok(self.target(item)?.is_none().then(|| item.clone())));
        kept.filter_map(Result::transpose).collect()
    }

    /// The bare prefix knocks out everything.
    fn is_wipe(&self, items: &[Value]) -> bool {
        items.iter().any(|item| item.as_str() == Some(&self.prefix))
    }

    fn apply(&self, source: &mut Vec<Value>, destination: &mut Vec<Value>) -> Result<()> {
        let mut gone = Set::default();
        for item in source.iter() {
            gone.extend(self.target(item)?.into_iter().flat_map(|target| [target, item.clone()]));
        }
        let is_wipe = self.is_wipe(source);
        destination.retain(|item| !is_wipe && !gone.contains(item));
        *source = self.survivors(source)?;
        Ok(())
    }

    /// Here the gem deletes from the array that it is walking, and so loses items near a knockout. Sites' catalogs
    /// have that loss in them, so this walks the same way.
    fn apply_in_place(&self, items: &mut Vec<Value>) -> Result<()> {
        if self.is_wipe(items) {
            items.clear();
        }
        let mut read = 0;
        let mut kept = 0;
        while let Some(item) = items.get(read).cloned() {
            read += 1;
            if let Some(target) = self.target(&item)? {
                items.retain(|other| *other != target && *other != item);
            } else if let Some(slot) = items.get_mut(kept) {
                *slot = item;
                kept += 1;
            }
        }
        items.truncate(kept);
        Ok(())
    }
}

/// Sorts strings by their bytes, or numbers.
fn sort(items: &mut [Value]) -> Result<()> {
    let number = |value: &Value| match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    };
    if items.iter().all(|item| item.as_str().is_some()) {
        items.sort_by(|left, right| left.as_str().cmp(&right.as_str()));
    } else if items.iter().all(|item| number(item).is_some()) {
        items.sort_by(|left, right| number(left).unwrap_or_default().total_cmp(&number(right).unwrap_or_default()));
    } else if items.len() > 1 {
        bail!("`sort_merged_arrays` needs arrays of all strings or all numbers");
    }
    Ok(())
}
