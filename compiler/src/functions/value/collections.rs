//! Functions on arrays and hashes.

use kukla_model::regex::Regex;
use kukla_model::value::RawText;
use kukla_model::{Map, Set};

use super::text::joined;
use crate::functions::prelude::*;
use crate::values::{self, Items, identical};

builtins!(
    /// Counts the items of an array or hash, the characters of a string, or the bytes of a Binary.
    #[example("length('naïve')", "5")]
    fn length(value: Variant<Collection, &str, Binary, &RawText>) -> Option<usize> {
        length_of(&value)
    }

    /// The same as `length`.
    #[example("{ 'a' => 1 }.size", "1")]
    fn size(value: Variant<Collection, &str, Binary, &RawText>) -> Option<usize> {
        length_of(&value)
    }

    /// Tells whether a value is undef or has a length of 0. A number is never empty.
    #[example("[empty([]), empty(undef), empty(0)]", "[true, true, false]")]
    fn empty(value: Variant<Variant<&str, Collection, Undef, &RawText>, Numeric, Binary, Sensitive<&str>>) -> bool {
        value.is_undef() || length_of(value.unwrapped()) == Some(0)
    }

    /// Lists the keys of a hash, in order.
    #[example("{ 'b' => 1, 'a' => 2 }.keys", "['b', 'a']")]
    fn keys(hash: &Hash) -> Value {
        Value::array(hash.keys().cloned())
    }

    /// Lists the values of a hash, in order.
    #[example("{ 'b' => 1, 'a' => 2 }.values", "[1, 2]")]
    fn values(hash: &Hash) -> Value {
        Value::array(hash.values().cloned())
    }

    /// Makes one array of its arguments and the items of all the arrays nested in them.
    #[example("flatten([1, [2, [3]]], 4)", "[1, 2, 3, 4]")]
    fn flatten(values: Rest<&Value>) -> Value {
        Value::array(values.iter().flat_map(Value::flattened).cloned())
    }

    /// Drops repeated items, or those for which the block repeats itself; in a hash, groups the keys by value.
    #[example("['a', 'B', 'A'].unique |$x| { $x.downcase }", "['a', 'B']")]
    fn unique(evaluator: &mut Evaluator, items: Iterable, identity: Option<Lambda<1>>) -> Result<Value> {
        if let Value::Hash(entries) = items.value {
            return unique_entries(evaluator, entries, identity.as_deref());
        }
        let mut firsts = Hash::default();
        for item in items.items.into_vec()? {
            firsts.entry(through(evaluator, identity.as_deref(), item.clone())?).or_insert(item);
        }
        let kept: Vec<_> = firsts.into_values().collect();
        Ok(if items.value.as_str().is_some() { joined(&kept, "")?.into() } else { kept.into() })
    }

    /// Makes a hash from each answer of the block to the items that gave it.
    #[example("['a', 'bc', 'd'].group_by |$s| { $s.length }", "{ 1 => ['a', 'd'], 2 => ['bc'] }")]
    fn group_by(evaluator: &mut Evaluator, items: Collection, lambda: Lambda<1, 2>) -> Result<Value> {
        Ok(Value::hash_of(grouped(evaluator, &items, &lambda, |answer| answer)?))
    }

    /// Parts the items into those for which the block is true and the rest.
    #[example("[1, 2, 3].partition |$n| { $n % 2 == 1 }", "[[1, 3], [2]]")]
    fn partition(evaluator: &mut Evaluator, items: Collection, lambda: Lambda<1, 2>) -> Result<Value> {
        let mut groups = grouped(evaluator, &items, &lambda, |answer| answer.is_truthy().into())?;
        Ok(Value::array([true, false].map(|side| groups.swap_remove(&Value::Bool(side)).unwrap_or_default())))
    }

    /// Gives the index or key of the first item that is equal to a value or for which the block is true, or where in a
    /// string a text or pattern first occurs.
    #[example("[['a', 'b'].index('b'), 'naïve'.index(/v/), { 'k' => 5 }.index |$v| { $v > 1 }]", "[1, 3, 'k']")]
    fn index(text: &str, wanted: Variant<&str, &Regex>) -> Result<Option<usize>> {
        let offset = match &*wanted {
            Value::Regex(pattern) => {
                pattern.captures_at(text, 0)?.and_then(|groups| Some(groups.into_iter().next()??.start))
            }
            part => part.as_str().and_then(|part| text.find(part)),
        };
        Ok(offset.and_then(|offset| text.get(..offset)).map(|before| before.chars().count()))
    }

    #[overload]
    fn index_of_item(items: Items, wanted: &Value) -> Option<Value> {
        items.keyed().find(|(_, value)| identical(value, wanted)).map(|(key, _)| key)
    }

    #[overload]
    fn index_by_lambda(evaluator: &mut Evaluator, items: Items, lambda: Lambda<1, 2>) -> Result<Option<Value>> {
        for (key, value) in items.keyed() {
            let answer = match lambda.arity().end() {
                1 => evaluator.call_block(&lambda, [value])?,
                _ => evaluator.call_block(&lambda, [key.clone(), value])?,
            };
            if answer.is_truthy() {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
);

fn length_of(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Hash(entries) => Some(entries.len()),
        Value::String(text) => Some(text.chars().count()),
        Value::Binary(bytes) => Some(bytes.len()),
        _ => value.as_rich().map(RawText::length),
    }
}

fn unique_entries(evaluator: &mut Evaluator, entries: &Hash, identity: Option<&Block>) -> Result<Value> {
    let mut groups = Map::<Value, (Vec<Value>, Set<Value>)>::default();
    for (key, value) in entries {
        let (keys, values) = groups.entry(through(evaluator, identity, value.clone())?).or_default();
        keys.push(key.clone());
        values.insert(value.clone());
    }
    Ok(Value::hash_of(groups.into_values().map(|(keys, values)| (keys, Value::array(values)))))
}

fn grouped(
    evaluator: &mut Evaluator,
    collection: &Value,
    lambda: &Block,
    key_of: fn(Value) -> Value,
) -> Result<Map<Value, Vec<Value>>> {
    let mut groups = Map::<Value, Vec<Value>>::default();
    let Some(items) = values::iterate(collection) else { return Ok(groups) };
    let takes_one = lambda.arity().contains(&1);
    for (item, (key, value)) in items.clone().zip(items.keyed()) {
        let answer = if takes_one {
            evaluator.call_block(lambda, [item.clone()])
        } else {
            evaluator.call_block(lambda, [key, value])
        };
        groups.entry(key_of(answer?)).or_default().push(item);
    }
    Ok(groups)
}
