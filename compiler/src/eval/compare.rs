//! Order as Puppet's operators see it.

use std::cmp::Ordering;

use kukla_model::Value;

use crate::syntax::ast::Operator;
use crate::types::Type;
use crate::{Result, bail, values};

/// `<`, `<=`, `>` and `>=`. Between types they ask which is the narrower.
pub fn ordered(operator: Operator, left: &Value, right: &Value) -> Result<bool> {
    let strict = matches!(operator, Operator::Less | Operator::Greater);
    let ascending = matches!(operator, Operator::Less | Operator::LessOrEqual);
    if let Some(a) = left.as_rich::<Type>() {
        let Some(b) = right.as_rich::<Type>() else { return Ok(false) };
        let (narrow, wide) = if ascending { (a, b) } else { (b, a) };
        return Ok(wide.is_assignable_from(narrow) && !(strict && a.is_equivalent(b)));
    }
    let order = match (left, right) {
        (Value::String(a), Value::String(b)) => Some(folded(a).cmp(folded(b))),
        _ => values::compare_numbers(left, right).or_else(|| values::compare_rich(left, right)),
    };
    match order {
        Some(Ordering::Equal) => Ok(!strict),
        Some(order) => Ok(order.is_lt() == ascending),
        None => bail!("{} and {} cannot be compared", left.type_name(), right.type_name()),
    }
}

fn folded(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_lowercase())
}
