//! ERB templates.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};
use kukla_ruby::interpreter::{self, Failure, Template};

use super::interpreted::{Attempts, Refusal, Stopped, restart};
use super::{Code, Compile, CompileHost, State, explain};
use crate::error::Jump;
use crate::issue::{Issue, Sought};
use crate::loader::Environment;
use crate::source::Source;
use crate::values::with_binaries;
use crate::{Error, Result, bail, memo_table};

/// Inline templates can be built from facts, so an environment keeps only this many bytes of them.
const INLINE_BYTES_KEPT: usize = 4 << 20;

const INLINE_NAME: &str = "inline_template";

pub struct Erb {
    attempts: Attempts,
    parsed: Result<Template, Failure>,
    /// The file, where it is not UTF-8 and so differs from the source's text.
    bytes: Option<Arc<Vec<u8>>>,
    /// The methods that it defines, and those that it calls on itself.
    methods: Vec<Str>,
    called: OnceLock<Vec<Str>>,
}

memo_table!(Files: Str => Arc<Erb>);
memo_table!(Inline: Str => Arc<Erb>);

#[derive(Default)]
struct InlineBytes(AtomicUsize);

impl Erb {
    pub fn from_file(environment: &Environment, name: &str) -> Result<Arc<Self>> {
        environment.memo::<Files>(name, || {
            let found = environment.find_template(name).map(|path| Self::read(environment, &path)).transpose()?;
            let issue = || Issue::NotFound(Sought::Template, name.into());
            found
                .flatten()
                .map(Arc::new)
                .ok_or_else(|| Error::new(format!("template '{name}' was not found")).because(issue()))
        })
    }

    pub fn inline(environment: &Environment, text: &str) -> Result<Arc<Self>> {
        let parse = || Arc::new(Self::new(Source::new(INLINE_NAME, text), environment.dialect()));
        let kept = environment.memo::<Inline>(text, || {
            let used = environment.part::<InlineBytes>().0.fetch_add(text.len(), Relaxed);
            if used < INLINE_BYTES_KEPT { Ok(parse()) } else { Err(Error::new("no room")) }
        });
        Ok(kept.unwrap_or_else(|_| parse()))
    }

    pub fn name(&self) -> &str {
        &self.attempts.source.path
    }

    /// The result is a `String`, or in Puppet 3 a `Binary` if it is not UTF-8.
    pub fn render(self: &Arc<Self>, compile: &mut impl Compile) -> Result<Value> {
        self.share_methods(compile)?;
        let (error, location) = match self
            .attempts
            .run(compile.ruby().guard.wants_worker, &self.parsed, |it| it.render(&mut CompileHost::new(compile)))
        {
            Ok(text) => return Ok(text.into()),
            Err(Stopped::NeedsRuby(refusal)) => return self.render_in_ruby(compile, &refusal),
            Err(Stopped::Failed(error, location)) => (error, location),
        };
        if matches!(error.jump, Some(Jump::Restart)) {
            self.keep(compile.environment())?;
        }
        // An inline template has no file to point at, so its errors stay with the call.
        Err(match (self.path(), &error.location) {
            (Some(_), None) => error.at(location),
            _ => error.note(format!("at {location}")),
        })
    }

    /// Two results of [`Self::render`], one after the other.
    pub fn join(first: Value, second: Value) -> Value {
        fn bytes(part: &Value) -> &[u8] {
            if let Value::Binary(bytes) = part { bytes } else { part.as_str().unwrap_or_default().as_bytes() }
        }
        match (first, second) {
            (first, second) if bytes(&first).is_empty() => second,
            (Value::String(first), Value::String(second)) => (first + second).into(),
            (first, second) => Value::Binary([bytes(&first), bytes(&second)].concat().into()),
        }
    }

    fn new(source: Arc<Source>, dialect: Dialect) -> Self {
        let methods = interpreter::defined_methods(&source.text, dialect);
        Self {
            parsed: Template::parse(&source.text, dialect),
            attempts: Attempts::new(source),
            bytes: None,
            methods,
            called: OnceLock::new(),
        }
    }

    /// The next attempt must find an inline template and its mark, even if there was no room for it.
    fn keep(self: &Arc<Self>, environment: &Environment) -> Result<()> {
        if self.path().is_none() {
            environment.memo::<Inline>(&*self.attempts.source.text, || Ok(Arc::clone(self)))?;
        }
        Ok(())
    }

    /// A method that one template defines is known to all later ones. Only a worker keeps it, so both go there.
    fn share_methods(self: &Arc<Self>, compile: &mut impl Compile) -> Result<()> {
        if compile.ruby().definers.is_empty() && self.methods.is_empty() {
            return Ok(());
        }
        let environment = Arc::clone(compile.environment());
        let State { definers, waiting, .. } = compile.ruby();
        // A template in the worker may render this one in order to call its methods afterwards.
        if let Some(name) =
            self.methods.iter().find(|name| waiting.iter().any(|outer| outer.text.contains(name.as_str())))
        {
            self.attempts.give_up(|| format!("the method `{name}`, which templates share"));
        }
        let called =
            self.called.get_or_init(|| interpreter::called_methods(&self.attempts.source.text, environment.dialect()));
        for (definer, ran_in_ruby) in definers.iter() {
            let is_borrowed = |name: &&Str| called.contains(name) && !self.methods.contains(name);
            let Some(name) = definer.methods.iter().find(is_borrowed) else { continue };
            let reason = || format!("the method `{name}`, which templates share");
            self.attempts.give_up(reason);
            if !ran_in_ruby {
                definer.attempts.give_up(reason);
                definer.keep(&environment)?;
                return Err(restart());
            }
        }
        if !self.methods.is_empty() && !definers.iter().any(|(known, _)| Arc::ptr_eq(known, self)) {
            definers.push((Arc::clone(self), self.parsed.is_err() || self.attempts.has_given_up()));
        }
        Ok(())
    }

    /// Puppet 3 takes a template's bytes as they are, in any encoding and with any byte order mark.
    fn read(environment: &Environment, path: &Path) -> Result<Option<Self>> {
        let (dialect, text) = (environment.dialect(), environment.read(path));
        let bytes = if dialect == Dialect::Three { environment.read_bytes(path)? } else { None };
        let is_whole = |bytes: &[u8]| matches!(&text, Ok(Some(source)) if source.text.len() == bytes.len());
        let Some(bytes) = bytes.filter(|bytes| !is_whole(bytes)) else {
            return Ok(text?.map(|source| Self::new(source, dialect)));
        };
        let source = Source::new(&*path.to_string_lossy(), String::from_utf8_lossy(&bytes));
        let Err(invalid) = str::from_utf8(&bytes) else { return Ok(Some(Self::new(source, dialect))) };
        let parsed = Err(Failure::needs_ruby("bytes that are not UTF-8".into(), invalid.valid_up_to()));
        Ok(Some(Self { parsed, bytes: Some(bytes), ..Self::new(source, dialect) }))
    }

    /// An inline template has none.
    pub fn path(&self) -> Option<&str> {
        Some(self.name()).filter(|&path| path != INLINE_NAME)
    }

    fn render_in_ruby(&self, compile: &mut impl Compile, refusal: &Refusal) -> Result<Value> {
        compile.went_to_ruby(Code::Template(self.name()), &refusal.to_string());
        let template = self.bytes.as_deref().map_or(self.attempts.source.text.as_bytes(), Vec::as_slice);
        let subject = || self.path().map_or_else(|| "an inline template".into(), |path| format!("template `{path}`"));
        compile.ruby().waiting.push(Arc::clone(&self.attempts.source));
        let mut host = CompileHost::new(compile);
        let rendered = host.session().and_then(|session| session.render(template, self.path(), &mut host));
        compile.ruby().waiting.pop();
        match rendered.map(with_binaries) {
            Ok(text @ Value::String(_)) => Ok(text),
            Ok(bytes @ Value::Binary(_)) if compile.environment().dialect() == Dialect::Three => Ok(bytes),
            Ok(_) => bail!("{}: the template's result is not UTF-8", subject()),
            Err(error) => {
                Err(explain(error, &subject()).note(format!("`{}` goes to Ruby because {refusal}", self.name())))
            }
        }
    }
}
