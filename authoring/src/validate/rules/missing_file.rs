//! A template, or a file of a module, is not found.

use std::path::{Path, PathBuf};

use kukla_compiler::Error;
use kukla_compiler::loader::Environment;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Expr, ExprKind};

use super::Rule;
use crate::validate::body::{calls, items, literal_text, variable};
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target, epp_name};
use crate::validate::sources::{Sources, results};

pub const RULE: Rule = Rule {
    body,
    declaration,
    expression,
    ..Rule::new("missing-file", "A template, or a file of a module, is not found.")
};

const MODULE_FILES: &str = "puppet:///modules/";

/// A name that a variable holds may be replaced by a caller, or be used in another class.
fn body(check: &mut Check) {
    let body = check.body;
    let defaults = body.parameters.iter().flat_map(|parameter| &parameter.default);
    let assigned = body.expressions().filter_map(|expr| match &expr.kind {
        ExprKind::Assign(assign) => Some(&assign.value),
        _ => None,
    });
    for value in defaults.chain(assigned).flat_map(results) {
        if let Some(error) = check.constant_text(value).and_then(|name| absent_from_module(check, &name)) {
            check.perhaps(|check| check.fails(value.span, error));
        }
    }
    let mut sources = None;
    for call in body.expressions().filter(|expr| calls(expr, &["template", "epp"])) {
        let Some(argument) = call.children().into_iter().next().filter(|it| variable(it).is_some()) else { continue };
        for value in sources.get_or_insert_with(|| Sources::of(body)).behind(argument) {
            let name = check.constant_text(value).map(|name| if calls(call, &["epp"]) { epp_name(name) } else { name });
            if let Some(error) = name.and_then(|name| absent(check, "templates", &name)) {
                check.perhaps(|check| check.fails(value.span, error));
            }
        }
    }
}

/// The fault of some text that can only be meant as the name of a module's template or file, if that is not there.
pub fn absent_from_module(check: &Check, text: &str) -> Option<Error> {
    if let Some(name) = text.strip_prefix(MODULE_FILES) {
        return absent(check, "files", name);
    }
    let is_template = (text.ends_with(".erb") || text.ends_with(".epp")) && check.environment.find_file(text).is_none();
    is_template.then(|| absent(check, "templates", text))?
}

/// Only a module that is here is known to lack something.
fn absent(check: &Check, folder: &str, name: &str) -> Option<Error> {
    let (module, inside) = name.split_once('/').filter(|_| !name.contains(['%', '$', ' ', '\n']))?;
    let path = &check.environment.module(module)?.path;
    find(check.environment, folder, name).is_none().then(|| {
        let error = not_found(folder, name).note(format!("looked for {module}/{folder}/{inside}"));
        with_nearest(check, error, name, &path.join(folder))
    })
}

fn find(environment: &Environment, folder: &str, name: &str) -> Option<PathBuf> {
    if folder == "files" { environment.find_file(name) } else { environment.find_template(name) }
}

fn not_found(folder: &str, name: &str) -> Error {
    Error::new(format!("{} '{name}' was not found", folder.trim_end_matches('s')))
}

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
    let candidates = candidates.unwrap_or_default();
    let may_exist =
        candidates.iter().any(|(name, _)| name.starts_with('/') || find(environment, folder, name).is_some());
    let Some((name, span)) = candidates.last().filter(|_| !may_exist) else { return };
    let mut error = not_found(folder, name);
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
        Some(other) => error.help(format!("`{other}` differs only by case")).correct(name, &other),
        None => error.suggest(name, names),
    }
}
