//! Rendering an ERB template in a worker.

use kukla_model::{Hash, Str, Value};

use super::{Request, Session, WorkerError};
use crate::Host;
use crate::question::ScopeQuestion;

/// With any of these, a template can reach a variable without spelling its name.
const REFLECTION: [&str; 3] = ["instance_variable", "binding", "eval"];

impl Session {
    /// `path` is `None` for an inline template.
    pub fn render(&self, source: &str, path: Option<&str>, host: &mut dyn Host) -> Result<Str, WorkerError> {
        let variables = if REFLECTION.iter().any(|word| source.contains(word)) {
            host.answer(ScopeQuestion::Variables.into()).map_err(WorkerError::Host)?
        } else {
            named_variables(source, host).into()
        };
        match self.request(Request::Render { source, path, variables }, host)? {
            Value::String(text) => Ok(text),
            _ => Err(WorkerError::Raised { message: "the template's result is not UTF-8".into(), origin: None }),
        }
    }
}

/// The variables whose names follow an `@` anywhere in the text, so that only those cross to Ruby.
fn named_variables(source: &str, host: &mut dyn Host) -> Hash {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let names = source.split('@').skip(1).filter_map(|rest| rest.split(|letter| !is_name(letter)).next());
    let names = names.filter(|name| name.starts_with(|initial: char| !initial.is_ascii_digit()));
    names.filter_map(|name| Some((name.into(), host.template_variable(name)?))).collect()
}
