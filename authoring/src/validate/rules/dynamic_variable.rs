//! A variable is set only by a class that declares this one, whose variables are not visible.

use itertools::Itertools;
use kukla_compiler::Error;

use super::Rule;
use crate::validate::body::variable;
use crate::validate::check::Check;

pub const RULE: Rule = Rule {
    body,
    ..Rule::new(
        "dynamic-variable",
        "A variable is set only by a class that declares this one, whose variables are not visible.",
    )
};

fn body(check: &mut Check) {
    let reads = check.body.expressions().filter_map(|expr| Some((variable(expr)?, expr.span)));
    for (name, span) in reads.filter(|(name, _)| !name.contains(':')).unique_by(|(name, _)| *name) {
        if let Some(setter) = check.declarer_that_sets(name) {
            let error = Error::new(format!("`${name}` is set in `{setter}`, but is not visible here"))
                .note("code does not see the variables of the classes that declare it, so this is a fact or unset");
            let is_class = matches!(check.class(&format!("::{setter}")), Ok(Some(_)));
            let qualified = if is_class { format!("write `${setter}::{name}`, or ") } else { String::new() };
            check.warn(span, error.help(qualified + "pass it as a parameter"));
        }
    }
}
