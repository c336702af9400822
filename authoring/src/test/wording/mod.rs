//! An error as Puppet would raise it. Specs match on its class and its words, so here those are an interface.

mod calls;
mod mismatch;
mod phrases;

use std::path::Path;

use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::issue::{Checked, Evaluating, Issue, ParameterFault, Sought};
use kukla_compiler::source::{Location, Span};
use kukla_compiler::types::Type;
use kukla_compiler::values;
use kukla_model::{Str, Value};

use mismatch::Step;

const ERROR: &str = "Puppet::Error";
const PARSE_ERROR: &str = "Puppet::ParseError";
const EVALUATION_ERROR: &str = "Puppet::PreformattedError";
const LOOKUP_ERROR: &str = "Puppet::DataBinding::LookupError";
const TYPE_ERROR: &str = "Puppet::Pops::Types::TypeAssertionError";
const DUPLICATE_ERROR: &str = "Puppet::Resource::Catalog::DuplicateResourceError";
const ARGUMENT_ERROR: &str = "ArgumentError";

struct Exception {
    class: &'static str,
    message: String,
}

/// For `Errors.from`, of a node's compile that has failed.
pub fn of_compile(error: &Error, node: &str) -> Value {
    let exception = Wording { error, node }.exception().map(|Exception { class, message }| Exception {
        class: if [EVALUATION_ERROR, LOOKUP_ERROR].contains(&class) { class } else { ERROR },
        message: format!("{message} on node {node}"),
    });
    told(error, exception)
}

/// Likewise, of a function that Ruby code has called.
pub fn of_call(error: &Error, node: &str) -> Value {
    told(error, Wording { error, node }.exception())
}

pub fn of_mismatch(subject: &str, expected: &Type, actual: &Type) -> String {
    match &mismatch::between(expected, actual, &[])[..] {
        [only] => format!("{subject} {only}"),
        all => all.iter().map(|mismatch| format!(" {subject} {mismatch}")).join("\n "),
    }
}

/// Where Puppet's words are not known, there is no class, and the message is our own.
fn told(error: &Error, exception: Option<Exception>) -> Value {
    Value::hash_of(match exception {
        Some(Exception { class, message }) => vec![("class", class.to_owned()), ("message", message)],
        None if is_unsupported(error) => vec![("unsupported", error.to_string())],
        None => vec![("message", error.to_string())],
    })
}

fn is_unsupported(error: &Error) -> bool {
    match error.issue.as_deref() {
        Some(Issue::InTemplate { error, .. }) => is_unsupported(error),
        issue => matches!(issue, Some(Issue::Unsupported)),
    }
}

struct Wording<'a> {
    error: &'a Error,
    node: &'a str,
}

impl Wording<'_> {
    /// Puppet's evaluator wraps most exceptions, once, with the expression that they came out of.
    fn exception(&self) -> Option<Exception> {
        let issue = self.error.issue.as_deref()?;
        let raised = self.raised(issue)?;
        let is_final = raised.class == LOOKUP_ERROR || matches!(issue, Issue::UnknownAttribute { .. });
        let Some((code, location)) = self.error.evaluating.as_ref().filter(|_| !is_final) else {
            return (raised.class != EVALUATION_ERROR).then_some(raised);
        };
        let activity = match code {
            _ if raised.class == EVALUATION_ERROR => "",
            Evaluating::FunctionCall => "Error while evaluating a Function Call, ",
            Evaluating::MethodCall => "Error while evaluating a Method call, ",
            Evaluating::Declaration | Evaluating::DefinedResource => "Error while evaluating a Resource Statement, ",
            Evaluating::Other => return None,
        };
        let place = match code {
            Evaluating::DefinedResource => line(Some(location)),
            _ if raised.class == EVALUATION_ERROR => column(self.error.location.as_ref().unwrap_or(location)),
            Evaluating::MethodCall => column(&dot_before(location)),
            _ => column(location),
        };
        Some(Exception {
            class: EVALUATION_ERROR,
            message: format!("Evaluation Error: {activity}{}{place}", raised.message),
        })
    }

    fn raised(&self, issue: &Issue) -> Option<Exception> {
        let (class, message) = match issue {
            Issue::Said(message) => (PARSE_ERROR, message.clone()),
            Issue::InTemplate { name, error } => (PARSE_ERROR, self.in_template(name.as_deref(), error)?),
            Issue::Parameters { resource, unknown, faults } => {
                (PARSE_ERROR, of_parameters(resource.as_deref().unwrap_or("lambda"), unknown, faults))
            }
            Issue::Call { function, signatures, arguments, block } => {
                (ARGUMENT_ERROR, calls::refused(function, signatures, arguments, block.as_ref())?)
            }
            Issue::Count { function, expected, given } => {
                (ARGUMENT_ERROR, format!("'{function}' {}", calls::miscounted(expected, *given)))
            }
            Issue::WrongType { checked, expected, value } => wrong_type(checked, expected, value)?,
            Issue::NotFound(sought, name) => self.not_found(*sought, name),
            Issue::Duplicate { resource, first, second } => {
                let first = if first.is_some() { format!(" at{}", line(first.as_ref())) } else { String::new() };
                let second = line(second.as_ref());
                let message = format!("{resource} is already declared{first}; cannot redeclare{second}");
                (DUPLICATE_ERROR, format!("Duplicate declaration: {message}"))
            }
            Issue::UnknownAttribute { resource, name, declared } => {
                let (given, declared) = (line(self.error.location.as_ref()), line(declared.as_ref()));
                (ERROR, format!("no parameter named '{name}'{given} on {resource}{declared}"))
            }
            Issue::Unrelated { reference, metaparameter } => {
                let place = line(self.error.location.as_ref());
                (ERROR, format!("Could not find resource '{reference}' in parameter '{metaparameter}'{place}"))
            }
            Issue::EmptyTitle { position } => (
                EVALUATION_ERROR,
                format!("Empty string title at {position}. Title strings must have a length greater than zero."),
            ),
            Issue::NoOption(value) => (
                EVALUATION_ERROR,
                format!("No matching entry for selector parameter with value '{}'", values::text(value)),
            ),
            Issue::IndexOfUndef => (EVALUATION_ERROR, "Operator '[]' is not applicable to an Undef Value.".into()),
            Issue::Unsupported => return None,
        };
        Some(Exception { class, message })
    }

    fn not_found(&self, sought: Sought, name: &str) -> (&'static str, String) {
        match sought {
            Sought::Class if matches!(self.error.evaluating, Some((Evaluating::Declaration, _))) => {
                (ERROR, format!("Could not find declared class {name}"))
            }
            Sought::Class => (ERROR, format!("Could not find class ::{name} for {}", self.node)),
            Sought::ResourceType if matches!(self.error.evaluating, Some((Evaluating::Other, _))) => (
                EVALUATION_ERROR,
                format!("Resource type not found: {}", kukla_model::catalog::capitalize_segments(name)),
            ),
            Sought::ResourceType => (ARGUMENT_ERROR, format!("Unknown resource type: '{name}'")),
            Sought::Function => (EVALUATION_ERROR, format!("Unknown function: '{name}'.")),
            Sought::Variable => (EVALUATION_ERROR, format!("Unknown variable: '{name}'.")),
            Sought::Template => (PARSE_ERROR, format!("Could not find template '{name}'")),
            Sought::File => (PARSE_ERROR, format!("Could not find any files from {name}")),
            Sought::HieraKey => (LOOKUP_ERROR, format!("Function lookup() did not find a value for the name '{name}'")),
        }
    }

    fn in_template(&self, name: Option<&str>, error: &Error) -> Option<String> {
        let detail = Wording { error, node: self.node }.exception()?.message;
        let Some(name) = name else { return Some(format!("Failed to parse inline template: {detail}")) };
        let location = error.location.as_ref()?;
        let (path, line) = (&location.source.path, location.line());
        Some(format!("Failed to parse template {name}:\n  Filepath: {path}\n  Line: {line}\n  Detail: {detail}\n"))
    }
}

fn of_parameters(subject: &str, unknown: &[Str], faults: &[ParameterFault]) -> String {
    let mut lines: Vec<_> = unknown.iter().map(|name| format!("has no parameter named '{name}'")).collect();
    for fault in faults {
        match fault {
            ParameterFault::Missing(name) => lines.push(format!("expects a value for parameter '{name}'")),
            ParameterFault::WrongType { name, expected, value } => {
                let mismatches = mismatch::of_value(expected, value, &[Step::Parameter(name.clone())]);
                lines.extend(mismatches.iter().map(ToString::to_string));
            }
        }
    }
    match &lines[..] {
        [only] => format!("{subject}: {only}"),
        _ => format!("{subject}:\n  {}", lines.join("\n  ")),
    }
}

fn wrong_type(checked: &Checked, expected: &Type, value: &Value) -> Option<(&'static str, String)> {
    let subject = match checked {
        Checked::Assertion => "assert_type():".to_owned(),
        Checked::Result { function } => {
            format!("value returned from {} has wrong type,", function.as_deref().unwrap_or("lambda"))
        }
        Checked::RubyResult(function) => {
            format!("value returned from function '{}' has wrong type,", function.rsplit("::").next()?)
        }
        Checked::FoundValue => "Found value has wrong type,".into(),
        Checked::DefaultValue => "Default value has wrong type,".into(),
        Checked::TemplateParameter(name) => {
            let fault =
                ParameterFault::WrongType { name: name.clone(), expected: expected.clone(), value: value.clone() };
            return Some((PARSE_ERROR, of_parameters("lambda", &[], &[fault])));
        }
        Checked::Argument { function, parameter } => {
            // With more than one mismatch Puppet lists the whole signature, which is not at hand.
            let only = mismatch::merged(&[mismatch::of_value(expected, value, &[Step::Parameter(parameter.clone())])])?;
            let subject = function.as_ref().map_or("block".into(), |name| format!("'{name}'"));
            return Some((ARGUMENT_ERROR, format!("{subject} {only}")));
        }
    };
    Some((TYPE_ERROR, of_mismatch(&subject, expected, &Type::infer(value))))
}

fn line(location: Option<&Location>) -> String {
    location.map(|location| format!(" ({}line: {})", file(location), location.line())).unwrap_or_default()
}

fn column(location: &Location) -> String {
    format!(" ({}line: {}, column: {})", file(location), location.line(), location.source.column(location.span.start))
}

/// Puppet places a method's call at its dot.
fn dot_before(name: &Location) -> Location {
    let dot = name.source.text.get(..name.span.start as usize).and_then(|before| before.rfind('.'));
    dot.map_or_else(|| name.clone(), |dot| name.source.at(Span::new(dot, dot + 1)))
}

/// The code that a spec puts together is in no file.
fn file(location: &Location) -> String {
    let path = &location.source.path;
    if Path::new(path.as_str()).is_absolute() { format!("file: {path}, ") } else { String::new() }
}
