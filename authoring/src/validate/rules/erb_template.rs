//! An ERB template is not valid Ruby, or names a variable without `@` as in Puppet 3.

use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::Expr;
use kukla_ruby::interpreter::{Template, syntax_error};

use super::Rule;
use crate::validate::body::{calls, literal_text};
use crate::validate::check::Check;
use crate::validate::survey::Content;

pub const RULE: Rule = Rule {
    file,
    expression,
    ..Rule::new("erb-template", "An ERB template is not valid Ruby, or names a variable without `@` as in Puppet 3.")
};

/// What Puppet and Ruby give every template, and is called without arguments.
const METHODS: [&str; 16] = [
    "__dir__",
    "all_tags",
    "binding",
    "caller",
    "classes",
    "exit",
    "fail",
    "file",
    "instance_variables",
    "local_variables",
    "methods",
    "puts",
    "raise",
    "rand",
    "scope",
    "tags",
];

fn file(check: &mut Check) {
    let Content::Erb = check.file.content else { return };
    if let Some(fault) = check.environment.read(check.file.path()).err().filter(|_| !check.is_puppet3()) {
        // What no code renders may be no template at all, whatever it is called.
        let mut rendered = check.survey.usage.templates().filter_map(|name| check.environment.find_template(name));
        let is_rendered = rendered.any(|path| path == check.file.path());
        return check.report(if is_rendered { Severity::Error } else { Severity::Warning }, fault);
    }
    let text = &check.file.source.text;
    judge(check, text, |offset, length| Span::new(offset.min(text.trim_end().len()), text.len().min(offset + length)));
}

fn expression(check: &mut Check, expr: &Expr) {
    if calls(expr, &["inline_template"]) {
        for argument in expr.children() {
            if let Some(text) = literal_text(argument) {
                judge(check, text, |_, _| argument.span);
            }
        }
    }
}

/// `span` places a piece of the template, given its offset and its length.
fn judge(check: &mut Check, text: &str, span: impl Fn(usize, usize) -> Span) {
    let needs_sigils = !check.is_puppet3();
    if let Ok(template) = Template::parse(text, check.environment.dialect()) {
        for (name, offset) in template.bare_names().filter(|(name, _)| needs_sigils && !METHODS.contains(name)) {
            let error = Error::new(format!("`{name}` is a variable without its `@`")).help(format!("write `@{name}`"));
            let error = error.correct(name, &format!("@{name}"));
            check.perhaps(|check| check.fails(span(offset, name.len()), error));
        }
    } else if let Some((reason, offset)) = syntax_error(text) {
        check.fails(span(offset, 1), Error::new(format!("invalid Ruby in a template: {reason}")));
    }
}
