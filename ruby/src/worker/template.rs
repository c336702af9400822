//! Rendering an ERB template in a worker.

use kukla_model::{Hash, Value};

use super::{Request, Session, WorkerError};
use crate::Host;
use crate::question::ScopeQuestion;

/// With any of these, a template can reach a variable without spelling its name.
const REFLECTION: [&str; 3] = ["instance_variable", "binding", "eval"];

impl Session {
    /// `path` is `None` for an inline template. The result is a `Binary` if it is not UTF-8.
    pub fn render(&self, template: &[u8], path: Option<&str>, host: &mut dyn Host) -> Result<Value, WorkerError> {
        let source = String::from_utf8_lossy(template);
        let variables = if REFLECTION.iter().any(|word| source.contains(word)) {
            host.answer(ScopeQuestion::Variables.into()).map_err(WorkerError::Host)?
        } else {
            named_variables(&source, host).into()
        };
        let source = str::from_utf8(template).map_or_else(|_| Value::Binary(template.to_vec().into()), Value::from);
        self.request(Request::Render { source, path, variables }, host)
    }
}

/// The variables whose names follow an `@` anywhere in the text, so that only those cross to Ruby.
fn named_variables(source: &str, host: &mut dyn Host) -> Hash {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let names = source.split('@').skip(1).filter_map(|rest| rest.split(|letter| !is_name(letter)).next());
    let names = names.filter(|name| name.starts_with(|initial: char| !initial.is_ascii_digit()));
    names.filter_map(|name| Some((name.into(), host.template_variable(name)?))).collect()
}
