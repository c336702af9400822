//! What no comparison with Puppet can check: our wording, our limits, and that the two ways to ask about a value agree.

use kukla_model::Value;
use proptest::prelude::*;

use super::{Alias, Type};

fn of(name: &str, parameters: &[Value]) -> Type {
    Type::builtin(name).unwrap().parameterize(parameters).unwrap()
}

#[test]
fn a_mismatch_names_the_innermost_part_that_does_not_fit() {
    let port = of("Integer", &[1.into(), 65535.into()]);
    let listener = of("Struct", &[Value::hash_of([("port", port)])]);
    let ty = of("Optional", &[of("Array", &[listener.into()]).into()]);
    let mismatch = |entry: (&str, i64)| ty.mismatch(&Value::array([Value::hash_of([entry])]));
    assert_eq!(mismatch(("port", 0)), "index 0 entry 'port' expects Integer[1, 65535], got Integer 0");
    assert_eq!(mismatch(("prot", 1)), "index 0 does not expect the key 'prot'");
}

#[test]
fn a_mismatch_shows_no_secret() {
    let secret = Value::sensitive("hunter2".into());
    let wants_secret = of("Optional", &[of("Sensitive", &[Type::INTEGER.into()]).into()]);
    assert_eq!(Type::STRING.mismatch(&secret), "expects String, got Sensitive");
    assert_eq!(wants_secret.mismatch(&secret), "expects Optional[Sensitive[Integer]], got Sensitive");
    assert_eq!(wants_secret.mismatch(&"hunter2".into()), "expects Optional[Sensitive[Integer]], got String");
}

#[test]
fn aliases_that_only_refer_to_each_other_are_refused() {
    let a = Alias::new("A");
    let b = Alias::new("B");
    b.resolve(Type::Alias(a.clone())).unwrap();
    assert!(a.resolve(Type::Alias(b)).unwrap_err().message.contains("refers only to itself"));
}

#[test]
fn a_type_cannot_grow_without_limit() {
    let grow = |copies| {
        let wrap = |ty: Type, _| Type::tuple([]).parameterize(&vec![ty.into(); copies]);
        (0..1000).try_fold(Type::STRING, wrap).unwrap_err().message.clone()
    };
    assert!(grow(1).contains("at most 500 levels"));
    assert!(grow(16).contains("at most 1000000 parts"));
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Undef),
        any::<bool>().prop_map(Value::from),
        (-2_i64..3).prop_map(Value::from),
        (-1.0..1.0).prop_map(Value::Float),
        "[ab]{0,2}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((inner.clone(), inner), 0..3).prop_map(Value::hash_of),
        ]
    })
}

proptest! {
    #[test]
    fn a_value_is_an_instance_of_its_inferred_type(value in values()) {
        prop_assert!(Type::infer(&value).is_instance(&value));
        prop_assert!(Type::infer(&value).generalized().is_instance(&value));
    }

    #[test]
    fn instances_and_inferred_types_agree(value in values()) {
        for name in ["Data", "RichData", "Scalar", "Collection", "NotUndef", "Numeric", "Array", "Hash"] {
            let ty = Type::builtin(name).unwrap();
            prop_assert_eq!(ty.is_instance(&value), ty.is_assignable_from(&Type::infer(&value)), "{}", name);
        }
    }
}
