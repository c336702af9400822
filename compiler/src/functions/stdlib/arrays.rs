//! Arrays. Ruby's comparisons apply, so case matters.

use std::sync::Arc;

use kukla_model::{Set, Value};
use kukla_ruby::format;

use super::{decline, equal};
use crate::Result;
use crate::functions::{Builtin, Call, Signatures};
use crate::values::limits;

pub static ALL: &[&Builtin] = &[
    &ANY2ARRAY,
    &CONCAT,
    &COUNT,
    &DELETE,
    &DELETE_AT,
    &DIFFERENCE,
    &INTERSECTION,
    &UNION,
    &MEMBER,
    &GREP,
    &REJECT,
    &PREFIX,
    &SUFFIX,
    &REVERSE,
    &VALUES_AT,
    &ZIP,
    &RANGE,
];

static ANY2ARRAY: Builtin = Builtin {
    name: "any2array",
    signatures: Signatures::new(&["Any *$values"]),
    summary: "Makes an array of anything: a hash gives its keys and values in turn.",
    example: ("any2array({ 'a' => 1 })", "['a', 1]"),
    run: |call| {
        Ok(match call.rest(0) {
            [array @ Value::Array(_)] => array.clone(),
            [Value::String(text)] if text.is_empty() => {
                super::require_current(call)?;
                Vec::new().into()
            }
            [Value::Hash(entries)] => {
                Value::array(entries.iter().flat_map(|(key, value)| [key.clone(), value.clone()]))
            }
            values => values.to_vec().into(),
        })
    },
};

static CONCAT: Builtin = Builtin {
    name: "concat",
    signatures: Signatures::new(&["Array $array, Any $next, Any *$more"]),
    summary: "Appends values, and the items of arrays, to an array.",
    example: ("concat([1], [2], 3)", "[1, 2, 3]"),
    run: |call| {
        let Value::Array(mut joined) = call.take(0) else { return Err(decline()) };
        for value in call.rest(1) {
            Arc::make_mut(&mut joined).extend_from_slice(items(value));
            limits::check_items(joined.len())?;
        }
        Ok(Value::Array(joined))
    },
};

static COUNT: Builtin = Builtin {
    name: "count",
    signatures: Signatures::new(&["Array $array, Any $item?"]),
    summary: "Counts the items equal to one, or else those that are neither undef nor empty text.",
    example: ("count(['a', undef, 'a'])", "2"),
    run: |call| {
        let wanted = call.value(1);
        let counts = |item: &&Value| if wanted.is_truthy() { equal(item, wanted) } else { !super::is_blank(item) };
        Ok(call.array(0)?.iter().filter(counts).count().into())
    },
};

static DELETE: Builtin = Builtin {
    name: "delete",
    signatures: Signatures::new(&[
        "Variant[Array, Hash] $collection, Variant[ScalarData, Array] $unwanted",
        "String $text, Variant[String, Array[String]] $unwanted",
    ]),
    summary: "Removes items from an array, keys from a hash, or parts from a text.",
    example: ("delete(['a', 'b', 'a'], 'a')", "['b']"),
    run: |call| {
        let unwanted = items(call.value(1));
        Ok(match call.value(0) {
            Value::Array(all) => {
                Value::array(all.iter().filter(|item| !unwanted.iter().any(|gone| equal(item, gone))).cloned())
            }
            Value::Hash(entries) => super::hashes::retained(entries, |key, _| !unwanted.contains(key)),
            _ => {
                let parts = unwanted.iter().filter_map(Value::as_str);
                parts.fold(call.str(0)?.to_owned(), |text, part| text.replace(part, "")).into()
            }
        })
    },
};

static DELETE_AT: Builtin = Builtin {
    name: "delete_at",
    signatures: Signatures::new(&["Array $array, Integer $index"]),
    summary: "Removes the item at an index.",
    example: ("delete_at([1, 2, 3], -1)", "[1, 2]"),
    run: |call| {
        let (all, index) = (call.array(0)?, call.int(1)?);
        let index = usize::try_from(if index < 0 { index + all.len() as i64 } else { index });
        let index = index.ok().filter(|index| *index < all.len()).ok_or_else(decline)?;
        Ok(Value::array(all.iter().enumerate().filter(|(at, _)| *at != index).map(|(_, item)| item.clone())))
    },
};

static DIFFERENCE: Builtin = Builtin {
    name: "difference",
    signatures: Signatures::new(&["Array[Data] $first, Array[Data] $second"]),
    summary: "The items of the first array that are not in the second.",
    example: ("difference([1, 2, 1], [2])", "[1, 1]"),
    run: |call| {
        let second = set(call, 1)?;
        Ok(Value::array(call.array(0)?.iter().filter(|item| !second.contains(item)).cloned()))
    },
};

static INTERSECTION: Builtin = Builtin {
    name: "intersection",
    signatures: Signatures::new(&["Array[Data] $first, Array[Data] $second"]),
    summary: "The distinct items that are in both arrays.",
    example: ("intersection([1, 2, 2], [2, 3])", "[2]"),
    run: |call| Ok(Value::array(set(call, 0)?.intersection(&set(call, 1)?).copied().cloned())),
};

static UNION: Builtin = Builtin {
    name: "union",
    signatures: Signatures::new(&["Array[Data] $first, Array[Data] $second, Array[Data] *$more"]),
    summary: "The distinct items of several arrays.",
    example: ("union([1, 2], [2, 3])", "[1, 2, 3]"),
    run: |call| Ok(Value::array(call.rest(0).iter().flat_map(items).collect::<Set<_>>().into_iter().cloned())),
};

static MEMBER: Builtin = Builtin {
    name: "member",
    signatures: Signatures::new(&["Array $array, Variant[String, Integer, Array[Data, 1]] $wanted"]),
    summary: "Whether an array has an item, or all of several.",
    example: ("member(['a', 'b'], 'A')", "false"),
    run: |call| {
        let all = call.array(0)?;
        match items(call.value(1)) {
            [item] => Ok(all.contains(item).into()),
            _ => Ok(set(call, 1)?.is_subset(&set(call, 0)?).into()),
        }
    },
};

static GREP: Builtin = Builtin {
    name: "grep",
    signatures: Signatures::new(&["Array[Data] $array, String $pattern"]),
    summary: "The strings that match a regex.",
    example: ("grep(['eth0', 'lo'], '^eth')", "['eth0']"),
    run: |call| matching(call, true),
};

static REJECT: Builtin = Builtin {
    name: "reject",
    signatures: Signatures::new(&["Array[Optional[String]] $array, String $pattern"]),
    summary: "The items that do not match a regex.",
    example: ("reject(['eth0', 'lo'], '^eth')", "['lo']"),
    run: |call| matching(call, false),
};

static PREFIX: Builtin = Builtin {
    name: "prefix",
    signatures: Signatures::new(&["Variant[Array[Data], Hash[Data, Any]] $collection, String $affix?"]),
    summary: "Puts a text before each item of an array, or each key of a hash.",
    example: ("prefix(['a', 1], '-')", "['-a', '-1']"),
    run: |call| affixed(call, |text, affix| format!("{affix}{text}")),
};

static SUFFIX: Builtin = Builtin {
    name: "suffix",
    signatures: Signatures::new(&["Variant[Array[Data], Hash[Data, Any]] $collection, String $affix?"]),
    summary: "Puts a text after each item of an array, or each key of a hash.",
    example: ("suffix(['a', 1], '-')", "['a-', '1-']"),
    run: |call| affixed(call, |text, affix| format!("{text}{affix}")),
};

static REVERSE: Builtin = Builtin {
    name: "reverse",
    signatures: Signatures::new(&["Variant[Array, String] $value"]),
    summary: "An array or a text, backwards.",
    example: ("reverse('abc')", "'cba'"),
    run: |call| {
        Ok(match call.value(0) {
            Value::Array(all) => Value::array(all.iter().rev().cloned()),
            _ => call.str(0)?.chars().rev().collect::<String>().into(),
        })
    },
};

static VALUES_AT: Builtin = Builtin {
    name: "values_at",
    signatures: Signatures::new(&["Array $array, Variant[Integer[0], Array[Integer[0], 1]] $indexes"]),
    summary: "The items at some indexes, without those that are undef.",
    example: ("values_at(['a', 'b', 'c'], [2, 0])", "['c', 'a']"),
    run: |call| {
        let all = call.array(0)?;
        let at = |index: &Value| all.get(usize::try_from(index.as_int()?).ok()?);
        let found = items(call.value(1)).iter().map(at).collect::<Option<Vec<_>>>().ok_or_else(decline)?;
        Ok(Value::array(found.into_iter().filter(|item| !item.is_undef()).cloned()))
    },
};

static ZIP: Builtin = Builtin {
    name: "zip",
    signatures: Signatures::new(&["Array $first, Array $second"]),
    summary: "Pairs each item of an array with the one at its index in another.",
    example: ("zip([1, 2], ['a'])", "[[1, 'a'], [2, undef]]"),
    run: |call| {
        let second = call.array(1)?.iter().cloned().chain(std::iter::repeat(Value::Undef));
        Ok(Value::array(call.array(0)?.iter().cloned().zip(second).map(|(left, right)| vec![left, right])))
    },
};

static RANGE: Builtin = Builtin {
    name: "range",
    signatures: Signatures::new(&[
        "Variant[Integer[0], String] $first, Variant[Integer, String] $last, Integer[1] $step?",
    ]),
    summary: "The integers from one to another.",
    example: ("range('1', 7, 3)", "[1, 4, 7]"),
    run: |call| {
        const MAX_LENGTH: usize = 1_000_000;
        let bound = |index| super::numbers::whole_number(call.value(index)).ok_or_else(decline);
        let step = usize::try_from(call.value(2).as_int().unwrap_or(1)).map_err(|_| decline())?;
        Ok(Value::array((bound(0)?..=bound(1)?).step_by(step).take(MAX_LENGTH)))
    },
};

/// The items of an array. Any other value is its own only item.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

fn set<'a>(call: &'a Call, index: usize) -> Result<Set<&'a Value>> {
    Ok(call.array(index)?.iter().collect())
}

fn matching(call: &Call, wanted: bool) -> Result<Value> {
    let regex = super::regex(call.str(1)?)?;
    let mut kept = Vec::new();
    for item in call.array(0)? {
        if item.as_str().map_or(Ok(false), |text| regex.is_match(text))? == wanted {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn affixed(call: &Call, join: fn(&str, &str) -> String) -> Result<Value> {
    let affix = call.value(1).as_str().unwrap_or_default();
    let extend = |value: &Value| -> Result<Value> {
        let text = join(&format::to_s(value), affix);
        limits::check_string(text.len())?;
        Ok(text.into())
    };
    Ok(match call.value(0) {
        Value::Hash(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((extend(key)?, value.clone())));
            entries.collect::<Result<kukla_model::Hash>>()?.into()
        }
        _ => call.array(0)?.iter().map(extend).collect::<Result<Vec<_>>>()?.into(),
    })
}
