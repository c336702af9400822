//! A parameter that has no default gets no value.

use std::sync::Arc;

use kukla_compiler::hiera::{LayerName, data_file, holdings};
use kukla_compiler::loader::Environment;
use kukla_compiler::syntax::ast::{Class, Expr, Parameter};
use kukla_compiler::{Error, memo_table};
use kukla_model::{Set, Str};

use super::Rule;
use crate::validate::body::calls;
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target};
use crate::validate::names::{INCLUDERS, declared_classes};
use crate::validate::survey::layers;

pub const RULE: Rule = Rule {
    declaration,
    expression,
    ..Rule::new("missing-parameter", "A parameter that has no default gets no value.")
};

memo_table!(
    /// The keys in a layer's files. `None` where it may have others.
    Keys: LayerName => Option<Arc<Set<Str>>>
);

fn declaration(check: &mut Check, Declaration { target, span, arguments, is_partial }: &Declaration) {
    let Some((parameters, source)) = target.signature().filter(|_| !is_partial) else { return };
    let is_missing = |it: &&Parameter| it.default.is_none() && arguments.iter().all(|given| it.name != given.name);
    for parameter in parameters.iter().filter(is_missing) {
        let error = unset(&target.subject(), parameter).related(source.at(parameter.span), "it is declared here");
        match target {
            Target::Class(class) if may_be_in_hiera(check, class, parameter) => {}
            Target::Class(_) if check.is_puppet3() && check.survey.usage.may_amend("class", &parameter.name) => {}
            Target::Class(class) if is_site_code(check) => check.fails(*span, error.help(advice(class, parameter))),
            Target::Class(class) => check.warn(*span, error.help(advice(class, parameter))),
            Target::Define(define) if check.survey.usage.may_amend(&define.name, &parameter.name) => {}
            // Defaults for it may stand in another of the module's files.
            Target::Define(_) if !check.sees_whole_module() => check.warn(*span, error),
            _ => check.fails(*span, error),
        }
    }
}

/// `include` is never certain to fail, since a classifier may have declared the class already.
fn expression(check: &mut Check, expr: &Expr) {
    if !calls(expr, &INCLUDERS) || !is_site_code(check) {
        return;
    }
    for (name, span) in declared_classes(expr) {
        let Ok(Some(class)) = check.class(&name) else { continue };
        for parameter in class.parameters.iter().filter(|parameter| parameter.default.is_none()) {
            if !check.survey.usage.is_given_parameters(&class.name) && !may_be_in_hiera(check, &class, parameter) {
                check.warn(span, unset(&format!("class `{}`", class.name), parameter).help(advice(&class, parameter)));
            }
        }
    }
}

fn unset(subject: &str, parameter: &Parameter) -> Error {
    Error::new(format!("{subject} needs a value for its parameter `${}`", parameter.name))
}

fn advice(class: &Class, parameter: &Parameter) -> String {
    format!("pass it, or set `{}::{}` in Hiera", class.name, parameter.name)
}

/// A published module leaves data to the sites that use it.
fn is_site_code(check: &Check) -> bool {
    check.survey.is_complete && check.metadata().is_none()
}

fn may_be_in_hiera(check: &Check, class: &Class, parameter: &Parameter) -> bool {
    let key = format!("{}::{}", class.name, parameter.name);
    layers(class.name.split("::").next()).any(|layer| {
        let keys = check.environment.memo::<Keys>(&layer, || Ok(keys_of(check.environment, &layer).map(Arc::new)));
        keys.is_ok_and(|keys| keys.is_none_or(|keys| keys.contains(key.as_str())))
    })
}

fn keys_of(environment: &Environment, layer: &LayerName) -> Option<Set<Str>> {
    let mut keys = Set::default();
    for (path, &format) in &holdings(environment, layer).ok().filter(|it| it.is_exhaustive)?.files {
        let data = data_file(environment, path.to_str()?, format).ok()??;
        keys.extend(data.as_hash().into_iter().flatten().filter_map(|(key, _)| key.as_str().map(Str::from)));
    }
    Some(keys)
}
