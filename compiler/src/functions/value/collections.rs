//! Functions on arrays and hashes.

use kukla_model::{Hash, Map, Set, Value};

use super::text::joined;
use crate::Result;
use crate::functions::{Builtin, Call, Signatures};
use crate::values::identical;

const SIZED: &[&str] = &["Variant[Collection, String, Binary] $value"];

pub(super) static LENGTH: Builtin = Builtin {
    name: "length",
    signatures: Signatures::new(SIZED),
    summary: "Counts the items of an array or hash, the characters of a string, or the bytes of a Binary.",
    example: ("length('naïve')", "5"),
    run: |call| Ok(length(call.value(0)).into()),
};

pub(super) static SIZE: Builtin = Builtin {
    name: "size",
    signatures: Signatures::new(SIZED),
    summary: "The same as `length`.",
    example: ("{ 'a' => 1 }.size", "1"),
    run: LENGTH.run,
};

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Hash(entries) => Some(entries.len()),
        Value::String(text) => Some(text.chars().count()),
        Value::Binary(bytes) => Some(bytes.len()),
        _ => None,
    }
}

pub(super) static EMPTY: Builtin = Builtin {
    name: "empty",
    signatures: Signatures::new(&["Variant[String, Collection, Undef, Numeric, Binary, Sensitive[String]] $value"]),
    summary: "Tells whether a value is undef or has a length of 0. A number is never empty.",
    example: ("[empty([]), empty(undef), empty(0)]", "[true, true, false]"),
    run: |call| Ok((call.value(0).is_undef() || length(call.value(0).unwrapped()) == Some(0)).into()),
};

pub(super) static KEYS: Builtin = Builtin {
    name: "keys",
    signatures: Signatures::new(&["Hash $hash"]),
    summary: "Lists the keys of a hash, in order.",
    example: ("{ 'b' => 1, 'a' => 2 }.keys", "['b', 'a']"),
    run: |call| Ok(Value::array(call.hash(0)?.keys().cloned())),
};

pub(super) static VALUES: Builtin = Builtin {
    name: "values",
    signatures: Signatures::new(&["Hash $hash"]),
    summary: "Lists the values of a hash, in order.",
    example: ("{ 'b' => 1, 'a' => 2 }.values", "[1, 2]"),
    run: |call| Ok(Value::array(call.hash(0)?.values().cloned())),
};

pub(super) static FLATTEN: Builtin = Builtin {
    name: "flatten",
    signatures: Signatures::new(&["Any *$values"]),
    summary: "Makes one array of its arguments and the items of all the arrays nested in them.",
    example: ("flatten([1, [2, [3]]], 4)", "[1, 2, 3, 4]"),
    run: |call| Ok(Value::array(call.arguments.iter().flat_map(Value::flattened).cloned())),
};

pub(super) static UNIQUE: Builtin = Builtin {
    name: "unique",
    signatures: Signatures::new(&["Iterable $items |$value|?"]),
    summary: "Drops repeated items, or those for which the block repeats itself; in a hash, groups the keys by value.",
    example: ("['a', 'B', 'A'].unique |$x| { $x.downcase }", "['a', 'B']"),
    run: |call| {
        if let Value::Hash(entries) = call.value(0).clone() {
            return unique_entries(call, &entries);
        }
        let mut firsts = Hash::default();
        for item in call.items(0)?.into_vec()? {
            firsts.entry(call.through_block(item.clone())?).or_insert(item);
        }
        let items: Vec<_> = firsts.into_values().collect();
        Ok(if call.value(0).as_str().is_some() { joined(&items, "")?.into() } else { items.into() })
    },
};

fn unique_entries(call: &mut Call, entries: &Hash) -> Result<Value> {
    let mut groups = Map::<Value, (Vec<Value>, Set<Value>)>::default();
    for (key, value) in entries {
        let (keys, values) = groups.entry(call.through_block(value.clone())?).or_default();
        keys.push(key.clone());
        values.insert(value.clone());
    }
    Ok(Value::hash_of(groups.into_values().map(|(keys, values)| (keys, Value::array(values)))))
}

pub(super) static GROUP_BY: Builtin = Builtin {
    name: "group_by",
    signatures: Signatures::new(&["Collection $items |$key?, $value|"]),
    summary: "Makes a hash from each answer of the block to the items that gave it.",
    example: ("['a', 'bc', 'd'].group_by |$s| { $s.length }", "{ 1 => ['a', 'd'], 2 => ['bc'] }"),
    run: |call| Ok(Value::hash_of(grouped(call, |answer| answer)?)),
};

pub(super) static PARTITION: Builtin = Builtin {
    name: "partition",
    signatures: Signatures::new(&["Collection $items |$key?, $value|"]),
    summary: "Parts the items into those for which the block is true and the rest.",
    example: ("[1, 2, 3].partition |$n| { $n % 2 == 1 }", "[[1, 3], [2]]"),
    run: |call| {
        let mut groups = grouped(call, |answer| answer.is_truthy().into())?;
        Ok(Value::array([true, false].map(|side| groups.swap_remove(&Value::Bool(side)).unwrap_or_default())))
    },
};

fn grouped(call: &mut Call, key_of: fn(Value) -> Value) -> Result<Map<Value, Vec<Value>>> {
    let (items, mut groups) = (call.items(0)?, Map::<Value, Vec<Value>>::default());
    let takes_one = call.block.is_some_and(|block| block.arity().contains(&1));
    for (item, (key, value)) in items.clone().zip(items.keyed()) {
        let answer = if takes_one { call.yield_to([item.clone()]) } else { call.yield_to([key, value]) };
        groups.entry(key_of(answer?)).or_default().push(item);
    }
    Ok(groups)
}

pub(super) static INDEX: Builtin = Builtin {
    name: "index",
    signatures: Signatures::new(&["Iterable $items, Any $wanted", "Iterable $items |$key?, $value|"]),
    summary: "Gives the index or key of the first item that is equal to a value or for which the block is true, \
              or where in a string a text or pattern first occurs.",
    example: ("[['a', 'b'].index('b'), 'naïve'.index(/v/), { 'k' => 5 }.index |$v| { $v > 1 }]", "[1, 3, 'k']"),
    run: |call| {
        let before = |text: &str, offset: Option<usize>| Some(text.get(..offset?)?.chars().count());
        match call.rest(0) {
            [Value::String(text), Value::String(part)] => Ok(before(text, text.find(part.as_str())).into()),
            [Value::String(text), Value::Regex(pattern)] => {
                let whole = pattern.captures_at(text, 0)?.and_then(|groups| groups.into_iter().next()?);
                Ok(before(text, whole.map(|whole| whole.start)).into())
            }
            _ => first_key(call),
        }
    },
};

fn first_key(call: &mut Call) -> Result<Value> {
    for (key, value) in call.items(0)?.keyed() {
        let is_found = match call.block_arity() {
            0 => identical(&value, call.value(1)),
            1 => call.yield_to([value])?.is_truthy(),
            _ => call.yield_to([key.clone(), value])?.is_truthy(),
        };
        if is_found {
            return Ok(key);
        }
    }
    Ok(Value::Undef)
}
