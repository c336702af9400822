//! A template, or a file of a module, is not found.

use std::path::Path;

use kukla_compiler::Error;
use kukla_compiler::loader::Environment;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Expr, ExprKind};

use super::Rule;
use crate::validate::body::{items, literal_text};
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target, epp_name};

pub const RULE: Rule =
    Rule { declaration, expression, ..Rule::new("missing-file", "A template, or a file of a module, is not found.") };

const MODULE_FILES: &str = "puppet:///modules/";

fn expression(check: &mut Check, expr: &Expr) {
    let ExprKind::Call(call) = &expr.kind else { return };
    let named = |check: &Check, argument: &Expr| Some((check.constant_text(argument)?, argument.span));
    match call.name.as_str() {
        "template" => {
            for argument in &call.arguments {
                require_one(check, "templates", named(check, argument).map(|it| vec![it]));
            }
        }
        "epp" => {
            let file = call.arguments.first().and_then(|argument| named(check, argument));
            require_one(check, "templates", file.map(|(name, span)| vec![(epp_name(name), span)]));
        }
        "file" | "binary_file" => {
            require_one(check, "files", call.arguments.iter().map(|it| named(check, it)).collect())
        }
        _ => {}
    }
}

fn declaration(check: &mut Check, Declaration { target, arguments, .. }: &Declaration) {
    let value = |name| arguments.iter().find(|argument| argument.name == name).map(|argument| argument.value);
    let Some(source) = value("source") else { return };
    let served = |url: &Expr| Some((check.constant_text(url)?.strip_prefix(MODULE_FILES)?.to_owned(), url.span));
    let candidates = items(source).iter().map(served).collect();
    let is_file = matches!(target, Target::Builtin(schema) if schema.name == "file");
    match value("ensure").map(literal_text) {
        Some(Some("absent")) => {}
        None | Some(Some(_)) if is_file => require_one(check, "files", candidates),
        _ => check.perhaps(|check| require_one(check, "files", candidates)),
    }
}

/// One of some `module/path` names must exist. An absolute path is on another machine, and may.
fn require_one(check: &mut Check, folder: &str, candidates: Option<Vec<(String, Span)>>) {
    let environment = check.environment;
    let find = |name| if folder == "files" { environment.find_file(name) } else { environment.find_template(name) };
    let candidates = candidates.unwrap_or_default();
    let may_exist = candidates.iter().any(|(name, _)| name.starts_with('/') || find(name).is_some());
    let Some((name, span)) = candidates.last().filter(|_| !may_exist) else { return };
    let noun = folder.trim_end_matches('s');
    let mut error = Error::new(format!("{noun} '{name}' was not found"));
    if folder == "templates" && !environment.template_folders().is_empty() {
        error = error.note("it is not in `templatedir`");
        if !name.contains('/') {
            return check.missing(*span, None, error);
        }
    } else if folder == "templates" && is_in_templatedir(environment, name) {
        let error = error.note("only Puppet 3 looks in `templatedir`");
        return check.fails(*span, error.help("move it into a module"));
    }
    let Some((module, inside)) = name.split_once('/') else {
        return check.perhaps(|check| check.fails(*span, error.help("start the name with that of a module")));
    };
    if let Some(found) = environment.module(module) {
        error = error.note(format!("looked for {module}/{folder}/{inside}"));
        error = with_nearest(check, error, name, &found.path.join(folder));
    }
    check.missing(*span, Some(module), error);
}

fn is_in_templatedir(environment: &Environment, name: &str) -> bool {
    let mut folders = environment.settings().templatedir.iter().cloned().chain([environment.root().join("templates")]);
    environment.is_classic() && folders.any(|folder| environment.is_file(folder.join(name)))
}

fn with_nearest(check: &Check, error: Error, name: &str, folder: &Path) -> Error {
    let module = name.split('/').next().unwrap_or_default();
    let files = check.environment.glob(folder, "**/*").unwrap_or_default();
    let names = files.iter().filter_map(|file| Some(format!("{module}/{}", file.strip_prefix(folder).ok()?.display())));
    match names.clone().find(|other| other.eq_ignore_ascii_case(name)) {
        Some(other) => error.help(format!("`{other}` differs only by case")),
        None => error.suggest(name, names),
    }
}
