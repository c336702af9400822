//! Arrays, hashes and checks. Ruby's comparisons apply, so case matters.

use std::cell::Cell;
use std::sync::{Arc, Weak};

use kukla_model::regex::Regex;
use kukla_ruby::format;

use super::decline;
use crate::functions::prelude::*;
use crate::functions::value::spelled_type;
use crate::values::limits;

builtins!(
    /// Makes an array of anything: a hash gives its keys and values in turn.
    #[example("any2array({ 'a' => 1 })", "['a', 1]")]
    fn any2array(values: Rest<&Value>) -> Value {
        match &values[..] {
            [array @ Value::Array(_)] => array.clone(),
            [Value::String(text)] if text.is_empty() => Vec::new().into(),
            [Value::Hash(entries)] => {
                Value::array(entries.iter().flat_map(|(key, value)| [key.clone(), value.clone()]))
            }
            values => values.to_vec().into(),
        }
    }

    /// Appends values, and the items of arrays, to an array.
    #[example("concat([1], [2], 3)", "[1, 2, 3]")]
    fn concat(array: &mut Arc<Vec<Value>>, more: Rest<&Value, 1>) -> Result<Value> {
        for value in more.iter() {
            Arc::make_mut(array).extend_from_slice(items(value));
            limits::check_items(array.len())?;
        }
        Ok(Value::Array(Arc::clone(array)))
    }

    /// Whether an array has an item.
    #[example("member(['a', 'b'], 'A')", "false")]
    fn member(array: &[Value], item: Variant<&str, i64>) -> bool {
        array.contains(&item)
    }

    /// Removes the undef items of an array, or the entries of a hash whose value is undef.
    #[example("delete_undef_values({ 'a' => undef, 'b' => '' })", "{ 'b' => '' }")]
    fn delete_undef_values(hash: &Hash) -> Value {
        let kept = hash.iter().filter(|(_, value)| !value.is_undef());
        Value::hash_of(kept.map(|(key, value)| (key.clone(), value.clone())))
    }

    #[overload]
    fn delete_undef_items(array: &[Value]) -> Value {
        Value::array(array.iter().filter(|item| !item.is_undef()).cloned())
    }

    /// Puts a text before each item of an array.
    #[example("prefix(['a', 1], '-')", "['-a', '-1']")]
    fn prefix(array: ArrayOf<Variant<&str, i64>>, prefix: &str) -> Result<Vec<Value>> {
        let mut prefixed = Vec::with_capacity(array.len());
        for item in array.iter() {
            let text = [prefix, &format::to_s(item)].concat();
            limits::check_string(text.len())?;
            prefixed.push(text.into());
        }
        Ok(prefixed)
    }

    /// Merges hashes, the last one winning.
    #[example("merge({ 'a' => 1, 'b' => 1 }, { 'b' => 2 })", "{ 'a' => 1, 'b' => 2 }")]
    fn merge(first: &mut Arc<Hash>, more: Rest<Mergeable, 1>) -> Result<Value> {
        let is_checked = LAST_MERGED.take().as_ptr() == Arc::as_ptr(first);
        if !is_checked && !first.keys().all(|key| ScalarData::read(key).is_some()) {
            return Err(decline());
        }
        let merged = Arc::make_mut(first);
        for entries in more.iter().filter_map(Value::as_hash) {
            merged.extend(entries.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
        LAST_MERGED.set(Arc::downgrade(first));
        Ok(Value::Hash(Arc::clone(first)))
    }

    /// Whether a hash has a key.
    #[example("has_key({ 'a' => undef }, 'a')", "true")]
    fn has_key(hash: &Hash, key: &Value) -> bool {
        hash.contains_key(key)
    }

    /// The first value that is neither undef nor empty text.
    #[example("pick(undef, '', false)", "false")]
    fn pick(values: Rest<&Value>) -> Result<Value> {
        values.iter().find(|value| !value.is_undef() && value.as_str() != Some("")).cloned().ok_or_else(decline)
    }

    /// Accepts a value that is of a type and also passes an older `validate_*` function.
    #[example("validate_legacy(String, 'validate_string', 'a')", "undef")]
    fn validate_legacy(
        evaluator: &mut Evaluator,
        r#type: Variant<&Type, &str>,
        function: &str,
        value: &Value,
        patterns: Option<&Value>,
    ) -> Result<()> {
        let passes = match (function, value, patterns) {
            ("validate_array", Value::Array(_), None)
            | ("validate_bool", Value::Bool(_), None)
            | ("validate_hash", Value::Hash(_), None)
            | ("validate_string", Value::String(_) | Value::Undef, None) => true,
            ("validate_absolute_path", Value::String(path), None) => path.starts_with('/'),
            ("validate_re", Value::String(text), Some(patterns)) => matches_any(text, patterns)?,
            _ => false,
        };
        let wanted = spelled_type(evaluator, &r#type).map_err(|_| decline())?;
        if passes && wanted.is_instance(value) { Ok(()) } else { Err(decline()) }
    }
);

thread_local! {
    /// Not checking its keys again keeps a loop that grows one hash linear. A change elsewhere moves the hash.
    static LAST_MERGED: Cell<Weak<Hash>> = const { Cell::new(Weak::new()) };
}

type Mergeable<'a> = Variant<'a, HashOf<'a, ScalarData<'a>, &'a Value>, Undef<'a>, EmptyString<'a>>;

fn matches_any(text: &str, patterns: &Value) -> Result<bool> {
    for pattern in patterns.flattened() {
        let pattern = pattern.as_str().ok_or_else(decline)?;
        if Regex::cached(pattern).and_then(|regex| regex.is_match(text)).map_err(|_| decline())? {
            return Ok(true);
        }
    }
    Ok(false)
}
