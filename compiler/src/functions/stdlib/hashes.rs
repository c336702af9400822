//! Hashes, and choosing among values.

use std::sync::Arc;

use itertools::Itertools;
use kukla_ruby::format;

use super::{decline, is_blank, require_current};
use crate::functions::prelude::*;
use crate::values::{self, identical};

builtins!(
    /// Merges hashes, the last one winning; or merges the hashes that a lambda gives for each item.
    #[example("merge({ 'a' => 1, 'b' => 1 }, { 'b' => 2 })", "{ 'a' => 1, 'b' => 2 }")]
    fn merge(first: &mut Arc<Hash>, more: Rest<Mergeable, 1>) -> Value {
        absorb(Arc::make_mut(first), &more);
        Value::Hash(Arc::clone(first))
    }

    #[overload]
    fn merge_any(environment: &Environment, hashes: Rest<Mergeable>) -> Result<Hash> {
        if hashes.len() < 2 {
            require_current(environment)?;
        }
        let mut merged = Hash::default();
        absorb(&mut merged, &hashes);
        Ok(merged)
    }

    #[overload]
    fn merge_results(evaluator: &mut Evaluator, collection: Collection, lambda: Lambda<2, 3>) -> Result<Value> {
        require_current(evaluator.environment())?;
        let mut merged = Arc::default();
        for (key, value) in values::iterate(&collection).ok_or_else(decline)?.keyed() {
            let so_far = Value::Hash(Arc::clone(&merged));
            let result = match lambda.arity().end() {
                3.. => evaluator.call_block(&lambda, [so_far, key, value])?,
                _ if collection.as_hash().is_some() => {
                    evaluator.call_block(&lambda, [so_far, vec![key, value].into()])?
                }
                _ => evaluator.call_block(&lambda, [so_far, value])?,
            };
            absorb(Arc::make_mut(&mut merged), &[result]);
        }
        Ok(Value::Hash(merged))
    }

    /// Merges hashes and the hashes inside them. Other values, arrays too, are replaced.
    #[example("deep_merge({ 'a' => { 'x' => 1 } }, { 'a' => { 'y' => 2 } })", "{ 'a' => { 'x' => 1, 'y' => 2 } }")]
    fn deep_merge(first: Variant<&Hash, EmptyString>, more: Rest<Variant<&Hash, EmptyString>, 1>) -> Hash {
        let mut merged = first.as_hash().cloned().unwrap_or_default();
        for next in more.iter().filter_map(Value::as_hash) {
            absorb_deeply(&mut merged, next);
        }
        merged
    }

    /// Removes the undef items of an array or values of a hash.
    #[example("delete_undef_values({ 'a' => undef, 'b' => '' })", "{ 'b' => '' }")]
    fn delete_undef_values(collection: Collection) -> Value {
        without_undef(&collection)
    }

    /// Removes the entries that have a value.
    #[example("delete_values({ 'a' => 1, 'b' => 2 }, 1)", "{ 'b' => 2 }")]
    fn delete_values(hash: &Hash, unwanted: &Value) -> Value {
        retained(hash, |_, value| !identical(value, unwanted))
    }

    /// Whether a hash has a key.
    #[example("has_key({ 'a' => undef }, 'a')", "true")]
    fn has_key(hash: &Hash, key: &Value) -> bool {
        hash.contains_key(key)
    }

    /// Makes a hash of keys and values that come in turn.
    #[example("hash(['a', 1, ['b', 2]])", "{ 'a' => 1, 'b' => 2 }")]
    fn hash(items: &[Value]) -> Result<Hash> {
        let flat = items.iter().flat_map(Value::flattened).cloned().collect_vec();
        if flat.len().is_multiple_of(2) { Ok(flat.into_iter().tuples().collect()) } else { Err(decline()) }
    }

    /// Joins each key to its value, or to each item of its array.
    #[example("join_keys_to_values({ 'a' => [1, 2] }, '=')", "['a=1', 'a=2']")]
    fn join_keys_to_values(hash: HashOf<ScalarData, Data>, separator: &str) -> Result<Value> {
        if hash.values().any(|value| value.as_str() == Some("undef")) {
            return Err(decline());
        }
        let join = |key, value| format!("{}{separator}{}", format::to_s(key), format::to_s(value));
        Ok(Value::array(hash.iter().flat_map(|(key, value)| items(value).iter().map(move |item| join(key, item)))))
    }

    /// The value at a path of keys and indexes, or a default.
    #[example("dig44({ 'a' => [1, 2] }, ['a', '1'], 0)", "2")]
    fn dig44(data: Collection, path: ArrayOf<Variant<&str, i64>>, default: Option<&Value>) -> Option<Value> {
        path.iter().try_fold(&*data, child).filter(|value| !value.is_undef()).or(default).cloned()
    }

    /// The first value that is neither undef nor empty text.
    #[example("pick(undef, '', false)", "false")]
    fn pick(values: Rest<&Value>) -> Result<Value> {
        let picked = values.iter().find(|value| !is_blank(value)).cloned();
        picked.ok_or_else(|| Error::new("pick(): must receive at least one non empty value"))
    }

    /// The first value that is neither undef nor empty text, or else the last.
    #[example("pick_default(undef, '')", "''")]
    fn pick_default(values: Rest<&Value, 1>) -> Option<Value> {
        values.iter().find_or_last(|value| !is_blank(value)).cloned()
    }

    /// The values of a hash, with those of the hashes inside it in their place.
    #[example("stdlib::nested_values({ 'a' => 1, 'b' => { 'c' => [2] } })", "[1, [2]]")]
    #[name = "stdlib::nested_values"]
    fn nested_values(hash: &Hash) -> Vec<Value> {
        hash.values().flat_map(|value| value.as_hash().map_or_else(|| vec![value.clone()], nested_values)).collect()
    }
);

type Mergeable<'a> = Variant<'a, &'a Hash, Undef<'a>, EmptyString<'a>>;

fn absorb(merged: &mut Hash, values: &[Value]) {
    for entries in values.iter().filter_map(Value::as_hash) {
        merged.extend(entries.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
}

fn absorb_deeply(merged: &mut Hash, next: &Hash) {
    for (key, new) in next {
        match (merged.entry(key.clone()).or_default(), new) {
            (Value::Hash(old), Value::Hash(new)) => absorb_deeply(Arc::make_mut(old), new),
            (slot, _) => *slot = new.clone(),
        }
    }
}

/// One step into a collection. An array takes an index from either end, also as text.
pub fn child<'a>(parent: &'a Value, key: &Value) -> Option<&'a Value> {
    let Some(all) = parent.as_array() else { return parent.as_hash()?.get(key) };
    let index = key.as_int().or_else(|| format::parse_integer(key.as_str()?, None))?;
    all.get(usize::try_from(if index < 0 { index + all.len() as i64 } else { index }).ok()?)
}

pub fn retained(entries: &Hash, keep: impl Fn(&Value, &Value) -> bool) -> Value {
    Value::hash_of(
        entries.iter().filter(|(key, value)| keep(key, value)).map(|(key, value)| (key.clone(), value.clone())),
    )
}

pub fn without_undef(collection: &Value) -> Value {
    match collection {
        Value::Hash(entries) => retained(entries, |_, value| !value.is_undef()),
        _ => Value::array(items(collection).iter().filter(|item| !item.is_undef()).cloned()),
    }
}
