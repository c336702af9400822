//! Functions that make, convert, inspect and check values by type.

use crate::bridge;
use crate::functions::prelude::*;
use crate::issue::Checked;
use crate::values;

builtins!(
    /// Makes a value of a type from other values. `Integer('7')` is short for `new(Integer, '7')`.
    #[example("[Integer('0x1F'), String(255, '%#x'), Boolean('yes')]", "[31, '0xff', true]")]
    fn new(
        evaluator: &mut Evaluator,
        r#type: &Type,
        arguments: Rest<&Value>,
        then: Option<Lambda<1>>,
    ) -> Result<Value> {
        if let Some(value) = already_made(r#type, &arguments) {
            return Ok(value);
        }
        let made = make(evaluator, r#type, &arguments)?;
        through(evaluator, then.as_deref(), made)
    }

    /// The same as `new`, with the value ahead of the type, for use in a chain of calls.
    #[example("'abc'.convert_to(Array)", "['a', 'b', 'c']")]
    fn convert_to(
        evaluator: &mut Evaluator,
        value: &Value,
        r#type: &Type,
        arguments: Rest<&Value>,
        then: Option<Lambda<1>>,
    ) -> Result<Value> {
        let arguments = [std::slice::from_ref(value), &arguments].concat();
        let made = already_made(r#type, &arguments).map_or_else(|| make(evaluator, r#type, &arguments), Ok)?;
        through(evaluator, then.as_deref(), made)
    }

    /// Gives the type of a value, in full detail unless less is asked for.
    #[example("String(type([1, 2], 'generalized'))", "'Array[Integer]'")]
    #[name = "type"]
    fn type_of(value: &Value, detail: Option<Detail>) -> Result<Type> {
        let ty = match detail {
            None | Some(Detail::Detailed) => Type::infer(value),
            Some(Detail::Reduced) => Type::infer_reduced(value),
            Some(Detail::Generalized) => Type::infer_reduced(value).generalized(),
        };
        ty.check_size()?;
        Ok(ty)
    }

    /// Gives the value if it is of the type. Otherwise it fails, or gives what the block answers.
    #[example("assert_type(Integer[1], 0) |$expected, $actual| { 1 }", "1")]
    fn assert_type(
        evaluator: &mut Evaluator,
        r#type: Variant<&Type, &str>,
        value: &Value,
        otherwise: Option<Lambda<2>>,
    ) -> Result<Value> {
        let ty = spelled_type(evaluator, &r#type)?;
        match otherwise {
            _ if ty.is_instance(value) => Ok(value.clone()),
            Some(block) => evaluator.call_block(&block, [ty.into(), Type::infer(value).into()]),
            None => Err(ty.refusal("`assert_type`", Checked::Assertion, value)),
        }
    }

    /// Gives what is inside a Sensitive value, or passes that to a block. Any other value is left as it is.
    #[example("Sensitive('secret').unwrap", "'secret'")]
    fn unwrap(evaluator: &mut Evaluator, value: &Value, then: Option<Lambda<1>>) -> Result<Value> {
        through(evaluator, then.as_deref(), value.unwrapped().clone())
    }
);

choices!(Detail { Detailed = "detailed", Reduced = "reduced", Generalized = "generalized" });

fn already_made(ty: &Type, arguments: &[Value]) -> Option<Value> {
    match arguments {
        [only] if !matches!(ty, Type::Init(..)) && ty.is_instance(only) => Some(only.clone()),
        _ => None,
    }
}

fn make(evaluator: &mut Evaluator, ty: &Type, arguments: &[Value]) -> Result<Value> {
    let made = match (ty.resolved(), arguments) {
        (Type::Type(_), [Value::String(text)]) => evaluator.parse_type(text)?.into(),
        _ => bridge::implemented(evaluator, values::create(ty, arguments)?)?,
    };
    let wanted = if let Type::Init(Some(target), _) = ty.resolved() { target } else { ty };
    if !wanted.is_instance(&made) {
        bail!("the converted value does not fit: the type {}", wanted.mismatch(&made));
    }
    Ok(made)
}

/// A type, which may be spelled in a string.
pub fn spelled_type(evaluator: &mut Evaluator, argument: &Value) -> Result<Type> {
    match Type::of(argument) {
        Some(ty) => Ok(ty.clone()),
        None => evaluator.parse_type(argument.as_str().unwrap_or_default()),
    }
}
