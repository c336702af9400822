//! A resource, class or template is given a parameter that it does not have.

use kukla_compiler::Error;
use kukla_model::schema::is_metaparameter;

use super::Rule;
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target};

pub const RULE: Rule = Rule {
    declaration,
    ..Rule::new("unknown-parameter", "A resource, class or template is given a parameter that it does not have.")
};

fn declaration(check: &mut Check, Declaration { target, arguments, .. }: &Declaration) {
    let known: Vec<&str> = match (target.schema(), target.signature()) {
        (Some(schema), _) => schema.attributes().map(|name| name.as_str()).collect(),
        (_, Some((parameters, _))) => parameters.iter().map(|parameter| parameter.name.as_str()).collect(),
        (None, None) => return,
    };
    let is_implicit = |name| !matches!(target, Target::Template(..)) && (name == "name" || is_metaparameter(name));
    for argument in arguments.iter().filter(|it| !known.contains(&it.name) && !is_implicit(it.name)) {
        let error = Error::new(format!("{} has no parameter `{}`", target.subject(), argument.name));
        let implicit = kukla_model::schema::METAPARAMETERS.iter().filter(|name| is_implicit(name));
        check.fails(argument.span, error.suggest(argument.name, known.iter().chain(implicit)));
    }
}
