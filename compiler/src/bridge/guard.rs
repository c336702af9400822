//! Keeps one compile's Ruby out of the process, or notes what each call of it gave, so that two can be compared.

use kukla_model::{Map, Str, Value};

use crate::hiera::LookupContext;
use crate::source::Location;
use crate::{Error, Result};

#[derive(Default)]
pub struct Guard {
    /// Neither the interpreter nor a stand-in may answer.
    pub wants_worker: bool,
    pub calls: Option<Calls>,
}

impl Guard {
    /// Completes "line 1 has ...".
    pub const REASON: &str = "to run in a worker, by the setting `ruby_mode`";
}

/// In the order in which the calls ended, so an inner one comes before those that it may have led astray.
#[derive(Default)]
pub struct Calls(Vec<Call>);

struct Call {
    /// A function's name or a template's path.
    name: Str,
    site: Location,
    arguments: Vec<Value>,
    /// None where it failed, or found nothing.
    result: Option<Value>,
}

/// A call's name, place and arguments.
type Key<'a> = (&'a str, String, &'a [Value]);

impl Calls {
    pub fn note(&mut self, name: &str, site: Location, mut arguments: Vec<Value>, result: &Result<Value>) {
        arguments.retain(|argument| argument.as_rich::<LookupContext>().is_none());
        self.0.push(Call { name: name.into(), site, arguments, result: result.as_ref().ok().cloned() });
    }

    /// Drops the calls that gave something else in another run of the same kind, as a random password does.
    pub fn keep_repeated(&mut self, again: &Self) {
        let (own, other) = (self.results(), again.results());
        let is_repeated: Vec<_> = self.0.iter().map(|call| own.get(&call.key()) == other.get(&call.key())).collect();
        let mut is_repeated = is_repeated.into_iter();
        self.0.retain(|_| is_repeated.next() == Some(true));
    }

    /// The results of the calls that are alike, the last one first.
    fn results(&self) -> Map<Key<'_>, Vec<&Option<Value>>> {
        let mut results = Map::<_, Vec<_>>::default();
        for call in self.0.iter().rev() {
            results.entry(call.key()).or_default().push(&call.result);
        }
        results
    }

    /// Fails at the first call that gave something else in a worker, and otherwise counts those that were compared.
    ///
    /// A worker keeps some inner calls to itself, and the process keeps some results, so only a part can be paired.
    pub fn compare(&self, in_worker: &Self) -> Result<usize> {
        let mut answers = in_worker.results();
        let mut compared = 0;
        for call in &self.0 {
            let difference = match (&call.result, answers.get_mut(&call.key()).and_then(Vec::pop)) {
                (_, None) => continue,
                (Some(ours), Some(Some(theirs))) => difference(ours, theirs),
                (Some(_), Some(None)) => Some("it gives a result only in process".into()),
                (None, Some(Some(_))) => Some("it gives a result only in a worker".into()),
                (None, Some(None)) => None,
            };
            if let Some(difference) = difference {
                let error = Error::new(format!("`{}` differs between the process and a Ruby worker", call.name));
                return Err(error.at(call.site.clone()).note(difference));
            }
            compared += 1;
        }
        Ok(compared)
    }
}

impl Call {
    fn key(&self) -> Key<'_> {
        (&self.name, self.site.to_string(), &self.arguments)
    }
}

/// Where two values first differ, if they do. It quotes nothing, since any part may be a secret.
pub fn difference(ours: &Value, theirs: &Value) -> Option<String> {
    fn among<'a>(part: &str, pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<String> {
        let mut numbered = pairs.zip(1..);
        numbered.find_map(|((a, b), number)| Some(format!("{part} {number}: {}", difference(a, b)?)))
    }
    let sizes = |a: usize, b: usize| (a != b).then(|| format!("the size is {a} in process and {b} in a worker"));
    match (ours, theirs) {
        (Value::Array(a), Value::Array(b)) => among("item", a.iter().zip(b.iter())).or(sizes(a.len(), b.len())),
        (Value::Hash(a), Value::Hash(b)) => among("key", a.keys().zip(b.keys()))
            .or_else(|| among("value", a.values().zip(b.values())))
            .or(sizes(a.len(), b.len())),
        (Value::Sensitive(a), Value::Sensitive(b)) => difference(a, b).map(|_| "the secrets differ".into()),
        _ if ours == theirs => None,
        (Value::String(a), Value::String(b)) => {
            let same = a.split('\n').zip(b.split('\n')).take_while(|(a, b)| a == b).count();
            Some(format!("the texts differ from line {}", same + 1))
        }
        _ if ours.type_name() == theirs.type_name() => Some(format!("they are different {}s", ours.type_name())),
        _ => Some(format!("the type is {} in process and {} in a worker", ours.type_name(), theirs.type_name())),
    }
}
