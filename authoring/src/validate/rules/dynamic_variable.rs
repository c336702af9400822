//! A variable is set only by a class that declares this one, whose variables are not visible.

use kukla_compiler::Error;
use kukla_model::{Set, Str};

use super::Rule;
use crate::validate::body::{Body, Owner, bound_by, variable};
use crate::validate::check::Check;

pub const RULE: Rule = Rule {
    body,
    ..Rule::new(
        "dynamic-variable",
        "A variable is set only by a class that declares this one, whose variables are not visible.",
    )
};

/// Every class or defined type has these, or may be given them.
const IMPLICIT: [&str; 6] = ["name", "title", "module_name", "caller_module_name", "environment", "facts"];

/// How many declarers are searched, nearest first.
const MAX_DECLARERS: usize = 200;

fn body(check: &mut Check) {
    let (body, usage) = (check.body, &check.survey.usage);
    let Some(owner) = body.name() else { return };
    let is_visible = |name: &str| usage.sets(owner, name) || usage.sets("", name) || IMPLICIT.contains(&name);
    let reads = body.expressions().filter_map(|expr| Some((variable(expr)?, expr.span)));
    let mut seen = Set::default();
    for (name, span) in reads.filter(|(name, _)| !name.contains(':') && !is_visible(name) && seen.insert(*name)) {
        if !kukla_model::schema::is_metaparameter(name)
            && let Some(setter) = declarer_with(check, owner, name)
            && !may_inherit(check, name)
        {
            let error = Error::new(format!("`${name}` is set in `{setter}`, but is not visible here")).note(
                "old Puppet looked for variables in the classes that declared this one; now this is a fact or unset",
            );
            let is_class = matches!(check.class(setter), Ok(Some(_)));
            let qualified = if is_class { format!("write `${setter}::{name}`, or ") } else { String::new() };
            check.warn(span, error.help(qualified + "pass it as a parameter"));
        }
    }
}

fn declarer_with<'a>(check: &Check<'a>, owner: &str, name: &str) -> Option<&'a Str> {
    let usage = &check.survey.usage;
    let mut declarers: Set<&Str> = usage.declarers(owner).collect();
    for index in 0..MAX_DECLARERS {
        let declarer = *declarers.get_index(index)?;
        if usage.sets(declarer, name) {
            return Some(declarer);
        }
        declarers.extend(usage.declarers(declarer));
    }
    None
}

/// An ancestor that cannot be loaded may have any variable.
fn may_inherit(check: &Check, name: &str) -> bool {
    let Owner::Class { parent, .. } = check.body.owner else { return false };
    let (mut next, mut seen) = (parent.cloned(), Set::default());
    while let Some(parent) = next.filter(|parent| seen.insert(parent.clone())) {
        let Ok(Some(class)) = check.class(&parent) else { return true };
        let assigned = Body { statements: &class.body, ..Body::default() }.expressions().flat_map(bound_by);
        if class.parameters.iter().map(|parameter| &parameter.name).chain(assigned).any(|known| known == name) {
            return true;
        }
        next = class.parent.clone();
    }
    false
}
