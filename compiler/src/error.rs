//! What went wrong, as data until it is printed.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use kukla_model::Value;
use kukla_model::allowance::Stop;

use crate::issue::{Evaluating, Issue};
use crate::source::Location;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One pointer wide, so that a `Result` costs little where nothing fails.
#[derive(Clone, Debug)]
pub struct Error(Box<Diagnostic>);

/// An error or a warning.
#[derive(Clone, Debug, Default)]
pub struct Diagnostic {
    pub message: String,
    pub location: Option<Location>,
    /// Other places that matter, each with what it is: "first declared here".
    pub related: Vec<(Location, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// The help as an edit: some text at `location`, and what to write there instead.
    pub correction: Option<(String, String)>,
    /// Set where this is no fault, but a jump that something further out should catch.
    pub jump: Option<Jump>,
    /// Whether the notes already hold the chain of classes that led here.
    pub has_ancestry: bool,
    pub fault: Fault,
    pub issue: Option<Box<Issue>>,
    pub evaluating: Option<(Evaluating, Location)>,
}

/// The kinds of error that a master tells apart, or Ruby code when it rescues one.
#[derive(Clone, Copy, Debug, Default)]
pub enum Fault {
    #[default]
    General,
    /// An unknown function, or arguments that it does not take.
    Call,
    Lookup,
    /// The code is being deployed, so the same request may work later.
    Deploying,
    /// The private key of eyaml cannot be had.
    NoKey,
    /// The key is there, but does not open a value.
    Ciphertext,
}

#[derive(Clone, Debug)]
pub enum Jump {
    Break,
    Next(Value),
    Return(Value),
    /// A template turned out to need real Ruby after it had taken effect, so the compile starts again.
    Restart,
    /// A Hiera backend has no value for the key.
    NotFound,
    /// A native stand-in leaves this call to stdlib's Ruby code.
    Decline,
}

impl Jump {
    /// Whether it ends the body of a class, a defined type or a template.
    pub(crate) fn ends_body(&self) -> bool {
        matches!(self, Self::Next(_) | Self::Return(_))
    }
}

/// Returns an [`Error`] with a formatted message. The evaluator adds the place.
#[macro_export]
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::Error::new(format!($($message)*))) };
}

impl From<Stop> for Error {
    #[cold]
    fn from(stop: Stop) -> Self {
        Self::new(stop.to_string())
    }
}

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Diagnostic { message: message.into(), ..Diagnostic::default() }))
    }

    /// A jump, with the message to show if nothing catches it.
    pub fn jump(jump: Jump, message: &str) -> Self {
        let mut error = Self::new(message);
        error.jump = Some(jump);
        error
    }

    /// The value that a jump carries, if it is one that stops here.
    pub(crate) fn caught(mut self, stops_here: impl Fn(&Jump) -> bool) -> Result<Value> {
        match self.jump.take_if(|jump| stops_here(jump)) {
            Some(Jump::Next(value) | Jump::Return(value)) => Ok(value),
            Some(_) => Ok(Value::Undef),
            None => Err(self),
        }
    }

    pub fn of_kind(mut self, fault: Fault) -> Self {
        self.fault = fault;
        self
    }

    #[cold]
    pub fn because(mut self, issue: impl Into<Option<Issue>>) -> Self {
        self.issue = issue.into().map(Box::new);
        self
    }

    /// For what kukla cannot do, though Puppet might.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(message).because(Issue::Unsupported)
    }

    /// Notes the code that it came out of, unless it has come out of other code before.
    pub(crate) fn out_of(mut self, code: Evaluating, location: impl FnOnce() -> Option<Location>) -> Self {
        if self.evaluating.is_none() {
            self.evaluating = location().map(|location| (code, location));
        }
        self
    }

    /// Sets the place, unless a more exact one is already known.
    pub fn at(mut self, location: Location) -> Self {
        self.location.get_or_insert(location);
        self
    }

    pub fn maybe_at(self, location: Option<&Location>) -> Self {
        location.into_iter().fold(self, |error, location| error.at(location.clone()))
    }

    /// Notes a step on the way to a fault that lies inside other code. Deep recursion shows only its last steps.
    pub fn through(self, step: impl FnOnce() -> String) -> Self {
        const MAX_STEPS: usize = 12;
        if self.location.is_some() && self.notes.len() < MAX_STEPS { self.note(step()) } else { self }
    }

    pub fn related(mut self, location: Location, label: impl Into<String>) -> Self {
        self.0.related.push((location, label.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self.correction = None;
        self
    }

    pub fn correct(mut self, wrong: &str, right: &str) -> Self {
        self.correction = Some((wrong.into(), right.into()));
        self
    }

    /// Adds "did you mean" if one of the candidates is close to `name`.
    pub fn suggest(self, name: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let scored = candidates.into_iter().filter_map(|candidate| {
            let candidate = candidate.as_ref();
            // A long namespace that both share makes them no more alike.
            let shared =
                name.rmatch_indices("::").map(|(end, _)| end + 2).find(|&end| candidate.starts_with(&name[..end]));
            let limit = shared.map_or(name.len(), |end| name.len() - end + 1) / 3;
            let distance = strsim::osa_distance(name, candidate);
            (1..=limit.max(1)).contains(&distance).then(|| (distance, candidate.to_owned()))
        });
        match scored.min() {
            Some((_, nearest)) => self.help(format!("did you mean `{nearest}`?")).correct(name, &nearest),
            None => self,
        }
    }
}

impl std::ops::Deref for Error {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.0
    }
}

impl std::ops::DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Diagnostic {
        &mut self.0
    }
}

impl From<kukla_model::regex::RegexError> for Error {
    fn from(error: kukla_model::regex::RegexError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<kukla_ruby::format::FormatError> for Error {
    fn from(error: kukla_ruby::format::FormatError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<kukla_model::settings::SettingsError> for Error {
    fn from(error: kukla_model::settings::SettingsError) -> Self {
        Self::new(error.to_string())
    }
}

impl std::error::Error for Error {}

/// One line with no source text, for logs and for agents, which must not be shown other nodes' code.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(Location { source, span }) = &self.location {
            let (line, column) = (source.line(span.start), source.column(span.start));
            write!(f, " (file: {}, line: {line}, column: {column})", source.path)?;
        }
        self.0.related.iter().try_for_each(|(location, label)| write!(f, "; {label}: {location}"))?;
        self.notes.iter().chain(&self.0.help).try_for_each(|note| write!(f, "; {note}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Plain,
    Ansi,
}

impl Diagnostic {
    /// The message with its source lines, for a person.
    pub fn render(&self, severity: Severity, colour: Colour) -> String {
        let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let primary = self.location.iter().map(|location| snippet(location, AnnotationKind::Primary, None));
        let related = self.related.iter().map(|(at, label)| snippet(at, AnnotationKind::Context, Some(label)));
        let mut groups = vec![Group::with_title(level.primary_title(&self.message)).elements(primary)];
        groups
            .extend(related.map(|snippet| Group::with_title(Level::NOTE.secondary_title("see also")).element(snippet)));
        if let Some(last) = groups.pop() {
            let notes = self.notes.iter().map(|note| Level::NOTE.no_name().message(note));
            groups.push(last.elements(notes).elements(self.help.iter().map(|help| Level::HELP.message(help))));
        }
        let renderer = if colour == Colour::Ansi { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&groups)
    }
}

/// Marks only the first line of a span: a whole resource body would bury the message.
fn snippet<'a>(
    location: &'a Location,
    kind: AnnotationKind,
    label: Option<&'a String>,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let Location { source, span } = location;
    let line = source.line_span(location.line());
    let start = source.text.floor_char_boundary(span.start as usize);
    let end = source.text.floor_char_boundary(span.end.min(line.end) as usize).max(start);
    Snippet::source(&source.text).path(source.path.as_str()).annotation(kind.span(start..end).label(label))
}
