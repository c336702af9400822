//! Functions that reach into nested collections.

use crate::functions::prelude::*;
use crate::hiera::DottedKey;
use crate::values::{Object, literal};

builtins!(
    /// Follows keys and indices into nested data, giving undef where one is missing.
    #[example("[{ 'a' => [4, 5] }.dig('a', -1), {}.dig('a', 'b')]", "[5, undef]")]
    fn dig(data: Optional<Collection>, path: Rest<&Value>) -> Result<Value> {
        follow(data.0.as_deref().unwrap_or(&Value::Undef), &path).map_err(|dead_end| Error::new(dead_end.message))
    }

    /// Follows a dotted path into nested data, giving the default for undef; a block handles a path that cannot be
    /// followed.
    #[example(r#"{ 'a' => [{ 'b.c' => 1 }] }.get('a.0."b.c"')"#, "1")]
    fn get(
        evaluator: &mut Evaluator,
        data: &Value,
        path: &str,
        default: Option<&Value>,
        on_error: Option<Lambda<1>>,
    ) -> Result<Value> {
        let found = match data {
            _ if data.is_undef() || path.is_empty() => Ok(data.clone()),
            Value::Array(_) | Value::Hash(_) => follow(data, &DottedKey::parse(&format!("data.{path}"))?.segments),
            other => bail!("`get` cannot follow a path into {}", other.type_name()),
        };
        match (found, on_error) {
            (Ok(Value::Undef), _) => Ok(default.cloned().into()),
            (Ok(value), _) => Ok(value),
            (Err(dead_end), Some(on_error)) => evaluator.call_block(&on_error, [dead_end.into_value()]),
            (Err(dead_end), None) => Err(Error::new(dead_end.message)),
        }
    }
);

/// Why a path cannot be followed.
struct DeadEnd {
    message: String,
    issue_code: &'static str,
    details: Value,
}

impl DeadEnd {
    fn into_value(self) -> Value {
        Value::rich(Object::raised(&self.message, "SLICE_ERROR", self.details, self.issue_code))
    }
}

fn follow(mut data: &Value, path: &[Value]) -> Result<Value, DeadEnd> {
    let dead_end = |walked: usize, problem: &str, issue_code, (role, culprit): (&str, &Value)| {
        let walked = Value::array(path.iter().take(walked).cloned());
        let ty = Type::infer_reduced(culprit);
        DeadEnd {
            message: format!("{problem} at {}, not {}", literal(&walked), culprit.type_name()),
            issue_code,
            details: Value::hash_of([("walked_path", walked), (role, ty.into())]),
        }
    };
    for (depth, key) in path.iter().enumerate() {
        let next = match (data, key) {
            (Value::Undef, _) | (_, Value::Undef) => None,
            (Value::Hash(entries), _) => entries.get(key),
            (Value::Array(items), Value::Int(index)) => {
                let back = || items.len().checked_sub(usize::try_from(index.unsigned_abs()).ok()?);
                usize::try_from(*index).ok().or_else(back).and_then(|index| items.get(index))
            }
            (Value::Array(_), _) => {
                let problem = "an array needs an Integer index";
                return Err(dead_end(depth + 1, problem, "EXPECTED_INTEGER_INDEX", ("index_type", key)));
            }
            _ => return Err(dead_end(depth, "expected a collection", "EXPECTED_COLLECTION", ("value_type", data))),
        };
        data = next.unwrap_or(&Value::Undef);
    }
    Ok(data.clone())
}
