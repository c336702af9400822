//! A record of where lookups looked and what answered. When nobody asks for it, it costs a branch per step.

use kukla_model::{Str, Value};

use super::Host;
use super::{LayerName, Merge, State};
use crate::Result;
use crate::source::Location;
use crate::values::secrets::is_named_secret;

/// One lookup. It holds no secret in the clear: a value that is one is `Sensitive` at every step.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub key: Str,
    pub merge: Merge,
    pub merge_is_from_options: bool,
    pub steps: Vec<Step>,
    pub value: Option<Value>,
    /// The lookups of the step that is under way.
    pending: Vec<Trace>,
}

/// One location that was tried.
#[derive(Clone, Debug)]
pub struct Step {
    pub layer: LayerName,
    pub level: Str,
    /// The path as `hiera.yaml` has it, and what it became. A function may have neither.
    pub pattern: Str,
    pub address: Option<Str>,
    pub outcome: Probe,
    /// The lookups that the value interpolates.
    pub lookups: Vec<Trace>,
}

#[derive(Clone, Debug)]
pub enum Probe {
    NoFile,
    NoKey,
    /// With the place of the key, if it is in a YAML file.
    Found(Value, Option<Location>),
}

impl Probe {
    pub fn into_value(self) -> Option<Value> {
        if let Self::Found(value, _) = self { Some(value) } else { None }
    }
}

#[derive(Default)]
pub struct Tracer {
    open: Vec<Trace>,
    finished: Vec<Trace>,
}

impl State {
    pub fn start_tracing(&mut self) {
        self.tracer.get_or_insert_default();
    }

    /// The lookups made since the last call, oldest first.
    pub fn take_traces(&mut self) -> Vec<Trace> {
        self.tracer.as_mut().map(|tracer| std::mem::take(&mut tracer.finished)).unwrap_or_default()
    }

    fn open_trace(&mut self) -> Option<&mut Trace> {
        self.tracer.as_mut()?.open.last_mut()
    }
}

impl Trace {
    fn is_secret(&self) -> bool {
        matches!(self.value, Some(Value::Sensitive(_)))
    }

    fn conceal(&mut self) {
        if let Some(value) = &mut self.value {
            conceal(value);
        }
        for step in &mut self.steps {
            step.conceal();
            for lookup in &mut step.lookups {
                lookup.conceal();
            }
        }
    }
}

impl Step {
    fn is_secret(&self) -> bool {
        matches!(self.outcome, Probe::Found(Value::Sensitive(_), _))
    }

    fn conceal(&mut self) {
        if let Probe::Found(value, _) = &mut self.outcome {
            conceal(value);
        }
    }
}

fn conceal(value: &mut Value) {
    *value = Value::sensitive(value.unwrapped().clone());
}

/// Looks a key up, and tells how.
pub fn explain(host: &mut impl Host, key: &str, merge: Option<&Merge>) -> Result<Trace> {
    let outer = host.hiera_mut().tracer.replace(Tracer::default());
    let outcome = super::lookup(host, key, merge);
    let trace = host.hiera_mut().take_traces().pop().unwrap_or_default();
    host.hiera_mut().tracer = outer;
    outcome.map(|_| trace)
}

#[inline]
pub fn traced<H: Host>(
    host: &mut H,
    key: &str,
    run: impl FnOnce(&mut H) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    if let Some(tracer) = &mut host.hiera_mut().tracer {
        tracer.open.push(Trace { key: key.into(), ..Trace::default() });
    }
    let result = run(host);
    if let Ok(Some(value)) = &result {
        host.hiera_mut().secrets.note_found(key, value);
    }
    if let Some(tracer) = &mut host.hiera_mut().tracer
        && let Some(mut trace) = tracer.open.pop()
    {
        trace.value = result.as_ref().ok().cloned().flatten();
        let is_named = trace.value.as_ref().is_some_and(|value| is_named_secret(key, value));
        if trace.is_secret() || is_named || result.is_err() {
            trace.conceal();
        } else if trace.steps.iter().any(Step::is_secret)
            && let Some(value) = &mut trace.value
        {
            conceal(value);
        }
        tracer.open.last_mut().map_or(&mut tracer.finished, |outer| &mut outer.pending).push(trace);
    }
    result
}

pub fn untraced<H: Host, T>(host: &mut H, run: impl FnOnce(&mut H) -> T) -> T {
    let tracer = host.hiera_mut().tracer.take();
    let result = run(host);
    host.hiera_mut().tracer = tracer;
    result
}

pub fn note_merge(host: &mut impl Host, merge: &Merge, is_from_options: bool) {
    if let Some(trace) = host.hiera_mut().open_trace() {
        (trace.merge, trace.merge_is_from_options) = (merge.clone(), is_from_options);
    }
}

/// `describe` also tells whether the value was decrypted.
pub fn note_step(host: &mut impl Host, describe: impl FnOnce() -> (Step, bool)) {
    let Some(trace) = host.hiera_mut().open_trace() else { return };
    let (mut step, is_encrypted) = describe();
    step.lookups = std::mem::take(&mut trace.pending);
    if is_encrypted || step.lookups.iter().any(Trace::is_secret) {
        step.conceal();
    }
    trace.steps.push(step);
}
