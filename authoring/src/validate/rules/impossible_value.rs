//! A literal is one that its attribute of a core type takes on no system.

use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_model::Value;
use kukla_model::file_mode::Mode;

use super::Rule;
use crate::validate::body::literal_text;
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target};
use crate::validate::sources::Sources;

pub const RULE: Rule = Rule {
    declaration,
    ..Rule::new("impossible-value", "A literal is one that its attribute of a core type takes on no system.")
};

const BOOLEAN: &str = "true false";
const YES_OR_NO: &str = "true false yes no";

/// A type, some of its attributes, and the words that they take. The metaparameters are under `*`.
const CHOICES: &[(&str, &str, &str)] = &[
    ("*", "noop", BOOLEAN),
    ("*", "loglevel", "debug info notice warning err alert emerg crit verbose"),
    ("exec", "logoutput", "true false on_failure"),
    ("exec", "refreshonly", BOOLEAN),
    ("file", "force purge replace show_diff", YES_OR_NO),
    ("file", "links", "follow manage"),
    ("file", "selinux_ignore_defaults", BOOLEAN),
    ("file", "source_permissions", "use use_when_creating ignore"),
    ("file", "sourceselect", "first all"),
    ("group", "allowdupe forcelocal system", YES_OR_NO),
    ("group", "ensure", "present absent"),
    ("notify", "withpath", BOOLEAN),
    ("package", "allow_virtual", YES_OR_NO),
    ("package", "allowcdrom reinstall_on_refresh", BOOLEAN),
    ("package", "configfiles", "keep replace"),
    ("package", "mark", "hold none"),
    ("schedule", "period", "hourly daily weekly monthly never"),
    ("schedule", "periodmatch", "number distance"),
    ("service", "enable", "true false manual mask delayed"),
    ("service", "ensure", "running stopped true false"),
    ("service", "hasrestart hasstatus", BOOLEAN),
    ("tidy", "rmdirs", YES_OR_NO),
    ("tidy", "type", "atime mtime ctime"),
    ("user", "allowdupe forcelocal system", YES_OR_NO),
    ("user", "ensure", "present absent role"),
    ("user", "membership", "inclusive minimum"),
];

fn declaration(check: &mut Check, Declaration { target, arguments, is_partial, .. }: &Declaration) {
    let Target::Builtin(schema) = target else { return };
    for argument in arguments {
        let attribute = Attribute { type_name: &schema.name, name: argument.name };
        match attribute.fault(argument.value, check.is_puppet3()) {
            // A default, or a collector's change, may reach no resource.
            Some(error) if *is_partial => check.perhaps(|check| check.fails(argument.value.span, error)),
            Some(error) => check.fails(argument.value.span, error),
            None if argument.name == "mode" && literal_text(argument.value).is_none() => {
                // Any other text may stand for no value, and be tested for before it is used.
                let values = Sources::of(check.body).behind(argument.value);
                for value in values.into_iter().filter(|value| literal_text(value).is_some_and(is_numeric)) {
                    if let Some(error) = attribute.fault(value, check.is_puppet3()) {
                        check.perhaps(|check| check.fails(value.span, error));
                    }
                }
            }
            None => {}
        }
    }
}

fn is_numeric(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

struct Attribute<'a> {
    type_name: &'a str,
    name: &'a str,
}

impl Attribute<'_> {
    fn fault(&self, value: &Expr, is_puppet3: bool) -> Option<Error> {
        let text = match &value.kind {
            ExprKind::Literal(Value::Bool(flag)) => flag.to_string(),
            _ => literal_text(value)?.into(),
        };
        let error = Error::new(format!("`{}` of a `{}` cannot be '{text}'", self.name, self.type_name));
        match (self.type_name, self.name) {
            ("file", "mode") if literal_text(value).is_some() => Mode::new(&text.as_str().into())
                .is_err()
                .then(|| error.note("a mode is up to four digits from 0 to 7, or symbols such as 'u=rw,go=r'")),
            ("file", "recurse") if !is_puppet3 => choose(error, &text, "true false remote"),
            ("file", "path") | ("exec", "cwd" | "creates") if literal_text(value).is_some() => {
                let is_absolute = text.starts_with(['/', '\\']) || text.get(1..2) == Some(":");
                (!is_absolute).then(|| error.note("it must be an absolute path"))
            }
            _ => {
                let is_for_this = |(type_name, names, _): &&(&str, &str, &str)| {
                    ["*", self.type_name].contains(type_name) && names.split(' ').contains(&self.name)
                };
                choose(error, &text, CHOICES.iter().find(is_for_this)?.2)
            }
        }
    }
}

fn choose(error: Error, text: &str, choices: &str) -> Option<Error> {
    let words = || choices.split(' ');
    (!words().contains(&text)).then(|| error.note(format!("it takes {}", words().join(", "))).suggest(text, words()))
}
