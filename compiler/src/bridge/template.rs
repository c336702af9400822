//! ERB templates: in process where that is exact, and otherwise in a Ruby worker.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use kukla_model::Str;
use kukla_ruby::erb::{BareNames, Failure, Fault, Template};

use super::{Code, Compile, CompileHost, explain, from_host};
use crate::error::Jump;
use crate::loader::Environment;
use crate::source::{Location, Source, Span};
use crate::{Error, Result, memo_table};

/// Inline templates can be built from facts, so an environment keeps only this many bytes of them.
const INLINE_BYTES_KEPT: usize = 4 << 20;

const INLINE_NAME: &str = "inline_template";

pub struct Erb {
    source: Arc<Source>,
    parsed: Result<Template, Failure>,
    /// Set once the template has needed Ruby after it had had effects. From then on it goes there directly.
    late_refusal: OnceLock<Refusal>,
}

/// What needs Ruby, and where.
#[derive(Clone)]
struct Refusal {
    feature: String,
    location: Location,
}

memo_table!(Files: Str => Arc<Erb>);
memo_table!(Inline: Str => Arc<Erb>);

#[derive(Default)]
struct InlineBytes(AtomicUsize);

impl Erb {
    pub fn from_file(environment: &Environment, name: &str) -> Result<Arc<Self>> {
        environment.memo::<Files>(name, || {
            let source = environment.find_template(name).map(|path| environment.read(path)).transpose()?.flatten();
            Ok(Self::new(source.ok_or_else(|| Error::new(format!("template '{name}' was not found")))?))
        })
    }

    pub fn inline(environment: &Environment, text: &str) -> Result<Arc<Self>> {
        let parse = || Self::new(Source::new(INLINE_NAME, text));
        let kept = environment.memo::<Inline>(text, || {
            let used = environment.part::<InlineBytes>().0.fetch_add(text.len(), Relaxed);
            if used < INLINE_BYTES_KEPT { Ok(parse()) } else { Err(Error::new("no room")) }
        });
        Ok(kept.unwrap_or_else(|_| parse()))
    }

    pub fn name(&self) -> &str {
        &self.source.path
    }

    fn new(source: Arc<Source>) -> Arc<Self> {
        Arc::new(Self { parsed: Template::parse(&source.text), source, late_refusal: OnceLock::new() })
    }

    fn path(&self) -> Option<&str> {
        Some(self.source.path.as_str()).filter(|&path| path != INLINE_NAME)
    }

    pub fn render(&self, compile: &mut impl Compile) -> Result<Str> {
        let template = match (&self.parsed, self.late_refusal.get()) {
            (Err(failure), _) => return self.render_in_ruby(compile, &self.refusal(failure)),
            (_, Some(refusal)) => return self.render_in_ruby(compile, refusal),
            (Ok(template), None) => template,
        };
        let bare_names = if compile.environment().is_classic() { BareNames::Variables } else { BareNames::Unknown };
        let failure = match template.render(&mut CompileHost::new(compile), bare_names) {
            Ok(text) => return Ok(text.into()),
            Err(failure) => failure,
        };
        let refusal = self.refusal(&failure);
        match failure.fault {
            Fault::NeedsRuby(_) if failure.had_effects => Err(self.restart(compile.environment(), refusal)?),
            Fault::NeedsRuby(_) => self.render_in_ruby(compile, &refusal),
            Fault::Raised(message) => Err(self.place(Error::new(message), refusal.location)),
            Fault::Host(error) => Err(self.place(from_host(error), refusal.location)),
        }
    }

    fn refusal(&self, failure: &Failure) -> Refusal {
        let location = self.source.at(Span::new(failure.offset, failure.offset));
        Refusal { feature: failure.fault.to_string(), location }
    }

    /// An inline template has no file to point at, so its errors stay with the call.
    fn place(&self, error: Error, location: Location) -> Error {
        match (self.path(), &error.location) {
            (Some(_), None) => error.at(location),
            _ => error.note(format!("at {location}")),
        }
    }

    fn restart(&self, environment: &Environment, refusal: Refusal) -> Result<Error> {
        if self.path().is_none() {
            // The next attempt must find the mark, even if there was no room for this template.
            let kept = environment.memo::<Inline>(&*self.source.text, || Ok(Self::new(self.source.clone())))?;
            kept.late_refusal.get_or_init(|| refusal.clone());
        }
        self.late_refusal.get_or_init(|| refusal);
        Ok(Error::jump(Jump::Restart, "a template needs Ruby"))
    }

    fn render_in_ruby(&self, compile: &mut impl Compile, Refusal { feature, location }: &Refusal) -> Result<Str> {
        let reason = format!("line {} has {feature}", location.line());
        compile.went_to_ruby(Code::Template(&self.source.path), &reason);
        let mut host = CompileHost::new(compile);
        let rendered = host.session().and_then(|session| session.render(&self.source.text, self.path(), &mut host));
        rendered.map_err(|error| {
            let subject = self.path().map_or_else(|| "an inline template".into(), |path| format!("template `{path}`"));
            explain(error, &subject).note(format!("`{}` goes to Ruby because {reason}", self.source.path))
        })
    }
}
