//! A template tests for `:undef`, or reads a variable of a class that declares its own.

use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Expr, ExprKind};

use crate::validate::check::Check;
use crate::validate::rules::{Rule, When};
use crate::validate::survey::Content;

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    file,
    expression,
    ..Rule::new(
        "changed-template",
        "A template tests for `:undef`, or reads a variable of a class that declares its own.",
    )
};

fn file(check: &mut Check) {
    if matches!(check.file.content, Content::Erb) {
        for (offset, word) in words_in_code(&check.file.source.text, ':').filter(|(_, word)| *word == "undef") {
            check.warn(Span::new(offset, offset + 1 + word.len()), undef_symbol());
        }
    }
}

fn undef_symbol() -> Error {
    Error::new("since Puppet 4, a template gets `nil` in place of `:undef`").help("test for both")
}

fn expression(check: &mut Check, expr: &Expr) {
    let ExprKind::Call(call) = &expr.kind else { return };
    for argument in &call.arguments {
        let Some(text) = template_text(check, &call.name, argument) else { continue };
        if call.name == "inline_template" && words_in_code(&text, ':').any(|(_, word)| word == "undef") {
            check.warn(argument.span, undef_symbol());
        }
        for name in words_in_code(&text, '@').map(|(_, name)| name).unique() {
            if let Some(setter) = check.declarer_that_sets(name) {
                let error = Error::new(format!("this template's `@{name}` comes from `{setter}` only in Puppet 3"));
                check.warn(argument.span, error.help("pass it as a parameter"));
            }
        }
    }
}

fn template_text(check: &Check, function: &str, argument: &Expr) -> Option<String> {
    match function {
        "inline_template" => check.constant_text(argument),
        "template" => {
            let path = check.environment.find_template(&check.constant_text(argument)?)?;
            Some(check.environment.read(path).ok()??.text.to_string())
        }
        _ => None,
    }
}

/// The words that follow a sigil between `<%` and `%>`, each with the offset of that sigil.
fn words_in_code(template: &str, sigil: char) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let mut end = 0;
    let tags = std::iter::from_fn(move || {
        let start = end + template[end..].find("<%")? + 2;
        end = start + template[start..].find("%>")?;
        Some((start, &template[start..end]))
    });
    tags.filter(|(_, code)| !code.starts_with(['#', '%'])).flat_map(move |(start, code)| {
        let sigils =
            code.match_indices(sigil).filter(move |(at, _)| !code[..*at].ends_with(|it| is_in_word(it) || it == sigil));
        sigils.filter_map(move |(at, _)| Some((start + at, code[at + 1..].split(|it| !is_in_word(it)).next()?)))
    })
}
