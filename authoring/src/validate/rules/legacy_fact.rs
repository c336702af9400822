//! Code for Puppet 8 reads a legacy fact, which its agents do not send.

use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_model::Set;
use kukla_model::legacy_facts::{Successor, successor};
use kukla_model::names::unrooted;

use super::Rule;
use crate::validate::body::{calls, literal_text, variable};
use crate::validate::check::Check;
use crate::validate::survey::Content;

pub const RULE: Rule = Rule {
    body,
    file,
    ..Rule::new("legacy-fact", "Code for Puppet 8 reads a legacy fact, which its agents do not send.")
};

fn applies(check: &Check) -> bool {
    let settings = check.environment.settings();
    check.is_for_puppet_8() && !(settings.is_given("include_legacy_facts") && settings.include_legacy_facts)
}

fn body(check: &mut Check) {
    if !applies(check) {
        return;
    }
    let (own, mut in_strings) = (check.body.variables(), Set::default());
    // A template without a list of parameters may be given any.
    let takes_any = matches!(&check.file.content, Content::Epp(template) if template.parameters.is_none());
    for expr in check.body.defaults_and_expressions() {
        if let ExprKind::Interpolation(parts) = &expr.kind {
            in_strings.extend(parts.iter().map(|part| part.span.start));
        }
        let name = match variable(expr) {
            Some(name) if name.starts_with("::") => Some(unrooted(name)).filter(|it| !check.survey.usage.sets("", it)),
            Some(name) if successor(name).is_some() => {
                Some(name.as_str()).filter(|it| !takes_any && !own.contains(*it) && !check.sees_variable(it))
            }
            _ => asked_for(expr),
        };
        if let Some((name, successor)) = name.and_then(|name| Some((name, successor(name)?))) {
            let access = format!("facts{}", keys(&successor));
            let mut error = fault(name, &successor, &format!("${access}"));
            let (written, before) = (check.text(expr.span), check.text(Span { start: 0, end: expr.span.start }));
            let needs_braces = in_strings.contains(&expr.span.start) && !before.trim_end().ends_with("${");
            if successor.is_same_value && !matches!(expr.kind, ExprKind::Call(_)) {
                let right = match (written.starts_with('$'), needs_braces) {
                    (true, true) => format!("${{{access}}}"),
                    (true, false) => format!("${access}"),
                    (false, _) => access,
                };
                error = error.correct(written, &right);
            }
            check.warn(expr.span, error);
        }
    }
}

/// The name in `$facts['name']` or `fact('name')`.
fn asked_for(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Access(access) if variable(&access.target).is_some_and(|name| unrooted(name) == "facts") => {
            literal_text(access.keys.first()?)
        }
        ExprKind::Call(call) if calls(expr, &["fact"]) => literal_text(call.arguments.first()?),
        _ => None,
    }
}

/// Templates and hierarchies are searched as text.
fn file(check: &mut Check) {
    let (starts, is_template): (&[&str], _) = match check.file.content {
        _ if !applies(check) => return,
        Content::Erb => (&["@facts['", "@facts[\"", "['::", "[\"::", "lookupvar('::", "lookupvar(\"::", "@"], true),
        Content::HieraConfiguration => (&["%{::", "%{facts.", "%{::facts.", "%{"], false),
        _ => return,
    };
    let text = &check.file.source.text;
    for start in starts {
        for (offset, _) in text.match_indices(start) {
            let (before, rest) = (&text[..offset], &text[offset + start.len()..]);
            let (name, after) =
                rest.split_at(rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()));
            let Some(successor) = successor(name).filter(|_| !after.starts_with("::")) else { continue };
            let is_code = match is_template {
                true => before.rfind("<%") > before.rfind("%>") && !before.rsplit("<%").next().is_some_and(is_comment),
                false => !before.rsplit('\n').next().is_some_and(is_comment),
            };
            let may_be_variable = match *start {
                "@" => !check.sees_whole_module() || check.survey.usage.is_set_anywhere(name),
                _ => !start.contains("facts") && check.survey.usage.sets("", name),
            };
            if is_code && !may_be_variable {
                let right = match is_template {
                    true => format!("@facts{}", keys(&successor)),
                    false => format!("%{{facts.{}}}", successor.path),
                };
                let first = offset + start.len();
                check.warn(Span::new(first, first + name.len()), fault(name, &successor, &right));
            }
        }
    }
}

fn is_comment(code: &str) -> bool {
    code.trim_start().starts_with('#')
}

fn keys(successor: &Successor) -> String {
    successor.path.split('.').map(|key| format!("['{key}']")).join("")
}

fn fault(name: &str, successor: &Successor, right: &str) -> Error {
    let verb = if successor.is_same_value { "write" } else { "work it out from" };
    Error::new(format!("`{name}` is a legacy fact, which Puppet 8 does not send")).help(format!("{verb} `{right}`"))
}
