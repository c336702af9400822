//! Functions that reach into nested collections.

use kukla_model::Value;

use crate::functions::{Builtin, Signatures};
use crate::hiera::DottedKey;
use crate::types::Type;
use crate::values::{Object, literal};
use crate::{Error, Result, bail};

pub(super) static DIG: Builtin = Builtin {
    name: "dig",
    signatures: Signatures::new(&["Optional[Collection] $data, Any *$path"]),
    summary: "Follows keys and indices into nested data, giving undef where one is missing.",
    example: ("[{ 'a' => [4, 5] }.dig('a', -1), {}.dig('a', 'b')]", "[5, undef]"),
    run: |call| dig(call.value(0), call.rest(1)).map_err(|dead_end| Error::new(dead_end.message)),
};

pub(super) static GET: Builtin = Builtin {
    name: "get",
    signatures: Signatures::new(&["Any $data, String $path, Any $default? |$error|?"]),
    summary: "Follows a dotted path into nested data, giving the default for undef; a block handles a path that cannot be followed.",
    example: (r#"{ 'a' => [{ 'b.c' => 1 }] }.get('a.0."b.c"')"#, "1"),
    run: |call| {
        let (data, path) = (call.value(0), call.str(1)?);
        let found = match data {
            _ if data.is_undef() || path.is_empty() => Ok(data.clone()),
            Value::Array(_) | Value::Hash(_) => dig(data, &DottedKey::parse(&format!("data.{path}"))?.segments),
            other => bail!("`get` cannot follow a path into {}", other.type_name()),
        };
        match found {
            Ok(Value::Undef) => Ok(call.take(2)),
            Ok(value) => Ok(value),
            Err(dead_end) if call.block.is_some() => call.yield_to([dead_end.into_value()]),
            Err(dead_end) => Err(Error::new(dead_end.message)),
        }
    },
};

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

fn dig(mut data: &Value, path: &[Value]) -> Result<Value, DeadEnd> {
    let dead_end = |walked: usize, problem: &str, issue_code, (role, culprit): (&str, &Value)| {
        let (walked, ty) = (Value::array(path.iter().take(walked).cloned()), Type::infer_reduced(culprit));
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
