//! Functions that make, convert, inspect and check values by type.

use kukla_model::Value;

use crate::functions::{Builtin, Call, Signatures};
use crate::types::Type;
use crate::{Result, bail, values};

pub(super) static NEW: Builtin = Builtin {
    name: "new",
    signatures: Signatures::new(&["Type $type, Any *$arguments |$made|?"]),
    summary: "Makes a value of a type from other values. `Integer('7')` is short for `new(Integer, '7')`.",
    example: ("[Integer('0x1F'), String(255, '%#x'), Boolean('yes')]", "[31, '0xff', true]"),
    run: |call| {
        let ty = type_argument(call, 0)?;
        if is_already(&ty, call.rest(1)) {
            return Ok(call.take(1));
        }
        let arguments = call.arguments.split_off(1);
        let made = make(call, &ty, &arguments)?;
        call.through_block(made)
    },
};

pub(super) static CONVERT_TO: Builtin = Builtin {
    name: "convert_to",
    signatures: Signatures::new(&["Any $value, Type $type, Any *$arguments |$converted|?"]),
    summary: "The same as `new`, with the value ahead of the type, for use in a chain of calls.",
    example: ("'abc'.convert_to(Array)", "['a', 'b', 'c']"),
    run: |call| {
        let ty = type_argument(call, 1)?;
        let arguments = [&[call.take(0)], call.rest(2)].concat();
        let made = match &arguments[..] {
            [only] if is_already(&ty, &arguments) => only.clone(),
            _ => make(call, &ty, &arguments)?,
        };
        call.through_block(made)
    },
};

fn is_already(ty: &Type, arguments: &[Value]) -> bool {
    matches!(arguments, [only] if !matches!(ty, Type::Init(..)) && ty.is_instance(only))
}

fn make(call: &mut Call, ty: &Type, arguments: &[Value]) -> Result<Value> {
    let made = match (ty.resolved(), arguments) {
        (Type::Type(_), [Value::String(text)]) => call.evaluator.parse_type(text)?.into(),
        _ => values::create(ty, arguments)?,
    };
    let wanted = if let Type::Init(Some(target), _) = ty.resolved() { target } else { ty };
    if !wanted.is_instance(&made) {
        bail!("the converted value does not fit: the type {}", wanted.mismatch(&made));
    }
    Ok(made)
}

/// A type, which may be spelled in a string.
fn type_argument(call: &mut Call, index: usize) -> Result<Type> {
    let argument = call.take(index);
    match Type::of(&argument) {
        Some(ty) => Ok(ty.clone()),
        None => call.evaluator.parse_type(argument.as_str().unwrap_or_default()),
    }
}

pub(super) static TYPE: Builtin = Builtin {
    name: "type",
    signatures: Signatures::new(&["Any $value, Enum[detailed, reduced, generalized] $detail?"]),
    summary: "Gives the type of a value, in full detail unless less is asked for.",
    example: ("String(type([1, 2], 'generalized'))", "'Array[Integer]'"),
    run: |call| {
        let ty = match call.value(1).as_str() {
            Some("reduced") => Type::infer_reduced(call.value(0)),
            Some("generalized") => Type::infer_reduced(call.value(0)).generalized(),
            _ => Type::infer(call.value(0)),
        };
        ty.check_size()?;
        Ok(ty.into())
    },
};

pub(super) static ASSERT_TYPE: Builtin = Builtin {
    name: "assert_type",
    signatures: Signatures::new(&["Variant[Type, String] $type, Any $value |$expected, $actual|?"]),
    summary: "Gives the value if it is of the type. Otherwise it fails, or gives what the block answers.",
    example: ("assert_type(Integer[1], 0) |$expected, $actual| { 1 }", "1"),
    run: |call| {
        let (ty, value) = (type_argument(call, 0)?, call.take(1));
        match call.block {
            _ if ty.is_instance(&value) => Ok(value),
            Some(_) => call.yield_to([ty.into(), Type::infer(&value).into()]),
            None => bail!("`assert_type` {}", ty.mismatch(&value)),
        }
    },
};

pub(super) static UNWRAP: Builtin = Builtin {
    name: "unwrap",
    signatures: Signatures::new(&["Any $value |$plain|?"]),
    summary: "Gives what is inside a Sensitive value, or passes that to a block. Any other value is left as it is.",
    example: ("Sensitive('secret').unwrap", "'secret'"),
    run: |call| call.through_block(call.value(0).unwrapped().clone()),
};
