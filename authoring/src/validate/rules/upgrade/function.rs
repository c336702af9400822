//! A function gives another result, or one that is built in takes its place.

use kukla_compiler::loader::FunctionSource;
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_compiler::{Error, functions};
use kukla_model::settings::Dialect;

use crate::validate::check::Check;
use crate::validate::rules::{Rule, When};

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    expression,
    ..Rule::new("changed-function", "A function gives another result, or one that is built in takes its place.")
};

fn expression(check: &mut Check, expr: &Expr) {
    let ExprKind::Call(call) = &expr.kind else { return };
    let name = call.name.as_str();
    let error = match check.environment.function(name) {
        Ok(None) if name == "fqdn_rand" => Error::new("`fqdn_rand` gives each node another number since Puppet 4")
            .note("and that is no longer a string"),
        // The built-in functions of those names came from stdlib.
        Ok(Some(FunctionSource::Ruby { module: Some(module), .. }))
            if module != "stdlib" && functions::builtins(Dialect::Seven).contains_key(name) =>
        {
            Error::new(format!("Puppet 7 has its own `{name}`, which hides the one in `{module}`"))
                .help("rename the module's function")
        }
        _ => return,
    };
    check.warn(call.name_span, error);
}
