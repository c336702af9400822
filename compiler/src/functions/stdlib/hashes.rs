//! Hashes, and choosing among values.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::{Hash, Value};
use kukla_ruby::format;

use super::arrays::items;
use super::{decline, equal, is_blank};
use crate::functions::{Builtin, Call, Signatures};
use crate::{Error, Result};

pub static ALL: &[&Builtin] = &[
    &MERGE,
    &DEEP_MERGE,
    &DELETE_UNDEF_VALUES,
    &DELETE_VALUES,
    &HAS_KEY,
    &HASH,
    &JOIN_KEYS_TO_VALUES,
    &DIG44,
    &PICK,
    &PICK_DEFAULT,
    &NESTED_VALUES,
];

static MERGE: Builtin = Builtin {
    name: "merge",
    signatures: Signatures::new(&[
        "Variant[Hash, Undef, String[0, 0]] *$hashes",
        "Variant[Array, Hash] $items |$merged, $key, $value?|",
    ]),
    summary: "Merges hashes, the last one winning; or merges the hashes that a lambda gives for each item.",
    example: ("merge({ 'a' => 1, 'b' => 1 }, { 'b' => 2 })", "{ 'a' => 1, 'b' => 2 }"),
    run: |call| {
        if call.block.is_some() {
            return merge_results(call);
        }
        if call.arguments.len() < 2 {
            super::require_current(call)?;
        }
        let mut merged = if let Value::Hash(first) = call.take(0) { first } else { Arc::default() };
        call.rest(1).iter().for_each(|next| absorb(&mut merged, next));
        // The result is a new hash even if nothing was added.
        Arc::make_mut(&mut merged);
        Ok(Value::Hash(merged))
    },
};

fn merge_results(call: &mut Call) -> Result<Value> {
    super::require_current(call)?;
    let (mut merged, is_hash) = (Arc::default(), call.value(0).as_hash().is_some());
    let takes_key = call.block_arity() > 2;
    for (index, item) in call.items(0)?.enumerate() {
        let mut arguments = vec![Value::Hash(Arc::clone(&merged))];
        match (takes_key, is_hash) {
            (true, true) => arguments.extend_from_slice(items(&item)),
            (true, false) => arguments.extend([index.into(), item]),
            (false, _) => arguments.push(item),
        }
        let result = call.yield_to(arguments)?;
        absorb(&mut merged, &result);
    }
    Ok(Value::Hash(merged))
}

fn absorb(merged: &mut Arc<Hash>, next: &Value) {
    if let Some(entries) = next.as_hash().filter(|entries| !entries.is_empty()) {
        Arc::make_mut(merged).extend(entries.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
}

static DEEP_MERGE: Builtin = Builtin {
    name: "deep_merge",
    signatures: Signatures::new(&[
        "Variant[Hash, String[0, 0]] $first, Variant[Hash, String[0, 0]] $second, Variant[Hash, String[0, 0]] *$more",
    ]),
    summary: "Merges hashes and the hashes inside them. Other values, arrays too, are replaced.",
    example: ("deep_merge({ 'a' => { 'x' => 1 } }, { 'a' => { 'y' => 2 } })", "{ 'a' => { 'x' => 1, 'y' => 2 } }"),
    run: |call| {
        let mut merged = Hash::default();
        call.rest(0).iter().filter_map(Value::as_hash).for_each(|next| absorb_deeply(&mut merged, next));
        Ok(merged.into())
    },
};

fn absorb_deeply(merged: &mut Hash, next: &Hash) {
    for (key, new) in next {
        match (merged.entry(key.clone()).or_default(), new) {
            (Value::Hash(old), Value::Hash(new)) => absorb_deeply(Arc::make_mut(old), new),
            (slot, _) => *slot = new.clone(),
        }
    }
}

static DELETE_UNDEF_VALUES: Builtin = Builtin {
    name: "delete_undef_values",
    signatures: Signatures::new(&["Variant[Array, Hash] $collection"]),
    summary: "Removes the undef items of an array or values of a hash.",
    example: ("delete_undef_values({ 'a' => undef, 'b' => '' })", "{ 'b' => '' }"),
    run: |call| Ok(without_undef(call.value(0))),
};

static DELETE_VALUES: Builtin = Builtin {
    name: "delete_values",
    signatures: Signatures::new(&["Hash $hash, Any $unwanted"]),
    summary: "Removes the entries that have a value.",
    example: ("delete_values({ 'a' => 1, 'b' => 2 }, 1)", "{ 'b' => 2 }"),
    run: |call| Ok(retained(call.hash(0)?, |_, value| !equal(value, call.value(1)))),
};

static HAS_KEY: Builtin = Builtin {
    name: "has_key",
    signatures: Signatures::new(&["Hash $hash, Any $key"]),
    summary: "Whether a hash has a key.",
    example: ("has_key({ 'a' => undef }, 'a')", "true"),
    run: |call| Ok(call.hash(0)?.contains_key(call.value(1)).into()),
};

static HASH: Builtin = Builtin {
    name: "hash",
    signatures: Signatures::new(&["Array $items"]),
    summary: "Makes a hash of keys and values that come in turn.",
    example: ("hash(['a', 1, ['b', 2]])", "{ 'a' => 1, 'b' => 2 }"),
    run: |call| {
        let flat: Vec<_> = call.value(0).flattened().cloned().collect();
        if flat.len().is_multiple_of(2) {
            Ok(Value::hash_of(flat.into_iter().tuples::<(_, _)>()))
        } else {
            Err(decline())
        }
    },
};

static JOIN_KEYS_TO_VALUES: Builtin = Builtin {
    name: "join_keys_to_values",
    signatures: Signatures::new(&["Hash[ScalarData, Data] $hash, String $separator"]),
    summary: "Joins each key to its value, or to each item of its array.",
    example: ("join_keys_to_values({ 'a' => [1, 2] }, '=')", "['a=1', 'a=2']"),
    run: |call| {
        let (entries, separator) = (call.hash(0)?, call.str(1)?);
        if entries.values().any(|value| value.as_str() == Some("undef")) {
            return Err(decline());
        }
        let join = |key, value| format!("{}{separator}{}", format::to_s(key), format::to_s(value));
        Ok(Value::array(entries.iter().flat_map(|(key, value)| items(value).iter().map(move |item| join(key, item)))))
    },
};

static DIG44: Builtin = Builtin {
    name: "dig44",
    signatures: Signatures::new(&["Variant[Array, Hash] $data, Array[Variant[String, Integer]] $path, Any $default?"]),
    summary: "The value at a path of keys and indexes, or a default.",
    example: ("dig44({ 'a' => [1, 2] }, ['a', '1'], 0)", "2"),
    run: |call| {
        let found = call.array(1)?.iter().try_fold(call.value(0), child);
        Ok(found.filter(|value| !value.is_undef()).unwrap_or(call.value(2)).clone())
    },
};

/// One step into a collection. An array takes an index from either end, also as text.
pub fn child<'a>(parent: &'a Value, key: &Value) -> Option<&'a Value> {
    let Some(all) = parent.as_array() else { return parent.as_hash()?.get(key) };
    let index = key.as_int().or_else(|| format::parse_integer(key.as_str()?, None))?;
    all.get(usize::try_from(if index < 0 { index + all.len() as i64 } else { index }).ok()?)
}

static NESTED_VALUES: Builtin = Builtin {
    name: "stdlib::nested_values",
    signatures: Signatures::new(&["Hash $hash"]),
    summary: "The values of a hash, with those of the hashes inside it in their place.",
    example: ("stdlib::nested_values({ 'a' => 1, 'b' => { 'c' => [2] } })", "[1, [2]]"),
    run: |call| Ok(leaves(call.value(0)).into()),
};

fn leaves(value: &Value) -> Vec<Value> {
    value.as_hash().map_or_else(|| vec![value.clone()], |entries| entries.values().flat_map(leaves).collect())
}

static PICK: Builtin = Builtin {
    name: "pick",
    signatures: Signatures::new(&["Any *$values"]),
    summary: "The first value that is neither undef nor empty text.",
    example: ("pick(undef, '', false)", "false"),
    run: |call| {
        let picked = call.rest(0).iter().find(|value| !is_blank(value)).cloned();
        picked.ok_or_else(|| Error::new("pick(): must receive at least one non empty value"))
    },
};

static PICK_DEFAULT: Builtin = Builtin {
    name: "pick_default",
    signatures: Signatures::new(&["Any $first, Any *$more"]),
    summary: "The first value that is neither undef nor empty text, or else the last.",
    example: ("pick_default(undef, '')", "''"),
    run: |call| Ok(call.rest(0).iter().find_or_last(|value| !is_blank(value)).cloned().into()),
};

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
