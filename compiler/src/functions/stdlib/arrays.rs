//! Arrays. Ruby's comparisons apply, so case matters.

use std::sync::Arc;

use kukla_model::Set;
use kukla_ruby::format;

use super::numbers::whole_number;
use super::{decline, is_blank, require_current};
use crate::functions::prelude::*;
use crate::values::{identical, limits};

builtins!(
    /// Makes an array of anything: a hash gives its keys and values in turn.
    #[example("any2array({ 'a' => 1 })", "['a', 1]")]
    fn any2array(environment: &Environment, values: Rest<&Value>) -> Result<Value> {
        Ok(match &values[..] {
            [array @ Value::Array(_)] => array.clone(),
            [Value::String(text)] if text.is_empty() => {
                require_current(environment)?;
                Vec::new().into()
            }
            [Value::Hash(entries)] => {
                Value::array(entries.iter().flat_map(|(key, value)| [key.clone(), value.clone()]))
            }
            values => values.to_vec().into(),
        })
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

    /// Counts the items equal to one, or else those that are neither undef nor empty text.
    #[example("count(['a', undef, 'a'])", "2")]
    fn count(array: &[Value], item: Option<&Value>) -> usize {
        match item.filter(|item| item.is_truthy()) {
            Some(wanted) => array.iter().filter(|item| identical(item, wanted)).count(),
            None => array.iter().filter(|item| !is_blank(item)).count(),
        }
    }

    /// Removes items from an array, keys from a hash, or parts from a text.
    #[example("delete(['a', 'b', 'a'], 'a')", "['b']")]
    fn delete(array: &[Value], unwanted: Variant<ScalarData, &[Value]>) -> Value {
        Value::array(array.iter().filter(|item| !items(&unwanted).iter().any(|gone| identical(item, gone))).cloned())
    }

    #[overload]
    fn delete_keys(hash: &Hash, unwanted: Variant<ScalarData, &[Value]>) -> Value {
        super::hashes::retained(hash, |key, _| !items(&unwanted).contains(key))
    }

    #[overload]
    fn delete_parts(text: &str, unwanted: OneOrMany<&str>) -> String {
        unwanted.each().fold(text.to_owned(), |text, part| text.replace(part, ""))
    }

    /// Removes the item at an index.
    #[example("delete_at([1, 2, 3], -1)", "[1, 2]")]
    fn delete_at(array: &[Value], index: i64) -> Result<Vec<Value>> {
        let index = usize::try_from(if index < 0 { index + array.len() as i64 } else { index });
        let mut kept = array.to_vec();
        kept.remove(index.ok().filter(|index| *index < array.len()).ok_or_else(decline)?);
        Ok(kept)
    }

    /// The items of the first array that are not in the second.
    #[example("difference([1, 2, 1], [2])", "[1, 1]")]
    fn difference(first: ArrayOf<Data>, second: ArrayOf<Data>) -> Value {
        let second = set(&second);
        Value::array(first.iter().filter(|item| !second.contains(item)).cloned())
    }

    /// The distinct items that are in both arrays.
    #[example("intersection([1, 2, 2], [2, 3])", "[2]")]
    fn intersection(first: ArrayOf<Data>, second: ArrayOf<Data>) -> Value {
        Value::array(set(&first).intersection(&set(&second)).copied().cloned())
    }

    /// The distinct items of several arrays.
    #[example("union([1, 2], [2, 3])", "[1, 2, 3]")]
    fn union(first: ArrayOf<Data>, more: Rest<ArrayOf<Data>, 1>) -> Value {
        Value::array(first.iter().chain(more.iter().flat_map(items)).collect::<Set<_>>().into_iter().cloned())
    }

    /// Whether an array has an item, or all of several.
    #[example("member(['a', 'b'], 'A')", "false")]
    fn member(array: &[Value], wanted: Variant<&str, i64, NonEmpty<ArrayOf<Data>>>) -> bool {
        match items(&wanted) {
            [item] => array.contains(item),
            several => set(several).is_subset(&set(array)),
        }
    }

    /// The strings that match a regex.
    #[example("grep(['eth0', 'lo'], '^eth')", "['eth0']")]
    fn grep(array: ArrayOf<Data>, pattern: &str) -> Result<Value> {
        matching(&array, pattern, true)
    }

    /// The items that do not match a regex.
    #[example("reject(['eth0', 'lo'], '^eth')", "['lo']")]
    fn reject(array: ArrayOf<Optional<&str>>, pattern: &str) -> Result<Value> {
        matching(&array, pattern, false)
    }

    /// Puts a text before each item of an array, or each key of a hash.
    #[example("prefix(['a', 1], '-')", "['-a', '-1']")]
    fn prefix(collection: Affixable, prefix: Option<&str>) -> Result<Value> {
        affixed(&collection, prefix.unwrap_or_default(), "")
    }

    /// Puts a text after each item of an array, or each key of a hash.
    #[example("suffix(['a', 1], '-')", "['a-', '1-']")]
    fn suffix(collection: Affixable, suffix: Option<&str>) -> Result<Value> {
        affixed(&collection, "", suffix.unwrap_or_default())
    }

    /// An array or a text, backwards.
    #[example("reverse('abc')", "'cba'")]
    fn reverse(array: &[Value]) -> Value {
        Value::array(array.iter().rev().cloned())
    }

    #[overload]
    fn reverse_text(text: &str) -> String {
        text.chars().rev().collect()
    }

    /// The items at some indexes, without those that are undef.
    #[example("values_at(['a', 'b', 'c'], [2, 0])", "['c', 'a']")]
    fn values_at(array: &[Value], indexes: NonEmpty<OneOrMany<AtLeast<0>>>) -> Result<Value> {
        let at = |AtLeast(index)| array.get(usize::try_from(index).ok()?);
        let found = indexes.0.each().map(at).collect::<Option<Vec<_>>>().ok_or_else(decline)?;
        Ok(Value::array(found.into_iter().filter(|item| !item.is_undef()).cloned()))
    }

    /// Pairs each item of an array with the one at its index in another.
    #[example("zip([1, 2], ['a'])", "[[1, 'a'], [2, undef]]")]
    fn zip(first: &[Value], second: &[Value]) -> Value {
        let second = second.iter().cloned().chain(std::iter::repeat(Value::Undef));
        Value::array(first.iter().cloned().zip(second).map(|(left, right)| vec![left, right]))
    }

    /// The integers from one to another.
    #[example("range('1', 7, 3)", "[1, 4, 7]")]
    fn range(first: Variant<AtLeast<0>, &str>, last: Variant<i64, &str>, step: Option<AtLeast<1>>) -> Result<Value> {
        const MAX_LENGTH: usize = 1_000_000;
        let bound = |value| whole_number(value).ok_or_else(decline);
        let step = usize::try_from(step.map_or(1, |step| step.0)).map_err(|_| decline())?;
        Ok(Value::array((bound(&first)?..=bound(&last)?).step_by(step).take(MAX_LENGTH)))
    }
);

type Affixable<'a> = Variant<'a, ArrayOf<'a, Data<'a>>, HashOf<'a, Data<'a>, &'a Value>>;

fn set(items: &[Value]) -> Set<&Value> {
    items.iter().collect()
}

fn matching(array: &[Value], pattern: &str, wanted: bool) -> Result<Value> {
    let regex = super::regex(pattern)?;
    let mut kept = Vec::new();
    for item in array {
        if item.as_str().map_or(Ok(false), |text| regex.is_match(text))? == wanted {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn affixed(collection: &Value, prefix: &str, suffix: &str) -> Result<Value> {
    let extend = |value: &Value| -> Result<Value> {
        let text = [prefix, &format::to_s(value), suffix].concat();
        limits::check_string(text.len())?;
        Ok(text.into())
    };
    Ok(match collection {
        Value::Hash(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((extend(key)?, value.clone())));
            entries.collect::<Result<Hash>>()?.into()
        }
        _ => items(collection).iter().map(extend).collect::<Result<Vec<_>>>()?.into(),
    })
}
