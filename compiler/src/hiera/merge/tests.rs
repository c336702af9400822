//! Laws that the merges keep on any data.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn word() -> impl Strategy<Value = Value> {
    prop::sample::select(vec!["a", "b", "c", "d", "e"]).prop_map(Value::from)
}

fn words() -> impl Strategy<Value = Value> {
    prop::collection::vec(word(), 0..5).prop_map(Value::from)
}

fn hash_of(value: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((word(), value), 0..4).prop_map(Value::hash_of)
}

fn tree() -> impl Strategy<Value = Value> {
    hash_of(prop_oneof![word(), words()].prop_recursive(3, 16, 4, hash_of))
}

fn merged(merge: impl Into<Value>, levels: &[&Value]) -> Value {
    let merge = Merge::parse(&merge.into()).unwrap();
    merge.fold(levels.iter(), |level| Ok(Some((*level).clone()))).unwrap().unwrap()
}

/// Whether every string of `part` is at the same path in `whole`.
fn covers(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Hash(entries) => entries.iter().all(|(key, value)| {
            whole.as_hash().and_then(|whole| whole.get(key)).is_some_and(|whole| covers(whole, value))
        }),
        Value::Array(items) => whole.as_array().is_some_and(|whole| items.iter().all(|item| whole.contains(item))),
        _ => whole == part,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn unique_keeps_each_item_once_in_order_of_priority(high in words(), low in words()) {
        let mut expected = Vec::new();
        for item in high.flattened().chain(low.flattened()) {
            if !expected.contains(item) {
                expected.push(item.clone());
            }
        }
        prop_assert_eq!(merged("unique", &[&high, &low]), expected.into());
    }

    #[test]
    fn hash_takes_each_key_from_the_highest_level_that_has_it(high in tree(), low in tree()) {
        let result = merged("hash", &[&high, &low]);
        for key in ["a", "b", "c", "d", "e"] {
            prop_assert_eq!(result.get(key), high.get(key).or(low.get(key)));
        }
    }

    #[test]
    fn hash_does_not_depend_on_how_levels_are_grouped(a in tree(), b in tree(), c in tree()) {
        let regrouped = merged("hash", &[&a, &merged("hash", &[&b, &c])]);
        prop_assert_eq!(format!("{:?}", merged("hash", &[&a, &b, &c])), format!("{regrouped:?}"));
    }

    #[test]
    fn deep_loses_nothing_of_the_higher_level_and_is_idempotent(high in tree(), low in tree()) {
        let result = merged("deep", &[&high, &low]);
        prop_assert!(covers(&result, &high));
        prop_assert!(low.as_hash().unwrap().keys().all(|key| result.as_hash().unwrap().contains_key(key)));
        let twice = merged("deep", &[&high, &result]);
        prop_assert_eq!(&merged("deep", &[&high, &twice]), &twice);
        prop_assert_eq!(merged("reverse_deep", &[&low, &high]), result);
    }

    #[test]
    fn a_knockout_removes_its_target_and_itself(target in word(), low in words()) {
        let high = Value::array([format!("--{}", target.as_str().unwrap())]);
        let result = merged(Value::hash_of([("strategy", "deep"), ("knockout_prefix", "--")]), &[&high, &low]);
        prop_assert_eq!(result, union(low.flattened().filter(|item| **item != target)).into());
    }
}
