//! ERB templates, functions and manifests in Ruby, interpreted in process.
//!
//! A template is split into Ruby code as ERB does it, parsed by Prism, and lowered once to a tree that all threads
//! share. The interpreter never guesses: whatever it is not certain of ends in [`Fault::NeedsRuby`], when the template
//! is parsed if possible and otherwise while it runs.

mod class;
mod eval;
mod function;
mod heap;
mod kept;
mod legacy;
mod lower;
mod manifest;
mod methods;
mod module;
mod own_methods;
mod patch;
mod script;
mod split;
mod tree;
mod value;
mod variables;

pub use function::{Description, Dispatch, Function, Invocation, Returned};
use kukla_model::settings::Dialect;
pub use legacy::LegacyFunction;
pub(crate) use lower::with_parsed;
pub use manifest::{Body, Definition, DefinitionKind, Manifest};
pub use own_methods::{called_methods, defined_methods};
pub use patch::Patch;
pub use script::{Script, run_program};

use crate::{Host, HostError};

/// Enough for the deepest nesting that the interpreter allows, even in a build that is not optimised.
const STACK_BYTES: usize = 4 << 20;

/// A template that the interpreter has accepted.
pub struct Template {
    program: tree::Program,
    origins: split::Origins,
}

/// Why a piece of Ruby gave no result.
#[derive(Debug)]
pub struct Failure {
    pub fault: Fault,
    /// The byte offset in its source.
    pub offset: usize,
    /// It had already called a function or written a variable, so it cannot simply be run again.
    pub had_effects: bool,
    /// No later call should be tried in process either.
    pub is_final: bool,
    /// The path and line, if it was in a file that the source loaded.
    pub inner: Option<String>,
}

impl Failure {
    /// For what is seen before anything runs.
    pub fn needs_ruby(reason: String, offset: usize) -> Self {
        Self { fault: Fault::NeedsRuby(reason), offset, had_effects: false, is_final: true, inner: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Only real Ruby can say what it gives. The reason names a feature, never a value.
    #[error("{0}")]
    NeedsRuby(String),
    /// Ruby would certainly raise this, though in other words unless it is exact.
    #[error("{message}")]
    Raised { message: String, is_exact: bool },
    #[error("{0}")]
    Host(HostError),
}

/// Why a template's code is not Ruby, and the offset of the fault.
pub fn syntax_error(text: &str) -> Option<(String, usize)> {
    let script = split::split(text, Dialect::Seven);
    lower::syntax_error(&script).map(|refusal| (refusal.reason, script.origins.offset(refusal.at)))
}

impl Template {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, Failure> {
        let script = split::split(text, dialect);
        let program = lower::lower(&script, dialect).map_err(|refusal| script.origins.place(refusal.into()))?;
        Ok(Self { program, origins: script.origins })
    }

    /// Each name without `@` that is no local variable and no method that the interpreter knows, with its offset.
    pub fn bare_names(&self) -> impl Iterator<Item = (&str, usize)> {
        let uses = self.program.bare_names.iter();
        uses.map(|&(index, at)| (self.program.definitions[index].as_str(), self.origins.offset(at)))
    }

    pub fn render(&self, host: &mut dyn Host) -> Result<String, Failure> {
        run(&self.program, host, |vm| vm.run()).map_err(|failure| self.origins.place(failure))
    }
}

impl From<lower::Refusal> for Failure {
    fn from(refusal: lower::Refusal) -> Self {
        Self::needs_ruby(refusal.reason, refusal.at as usize)
    }
}

fn run<T>(
    program: &tree::Program,
    host: &mut dyn Host,
    job: impl for<'a> FnOnce(&eval::Vm<'a>) -> eval::Outcome<'a, T>,
) -> Result<T, Failure> {
    let arenas = heap::Arenas::default();
    let vm = eval::Vm::new(program, &arenas, host);
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || {
        job(&vm).map_err(|stop| Failure {
            offset: stop.at.unwrap_or(0) as usize,
            inner: stop.place(),
            fault: vm.fault(*stop),
            had_effects: vm.variables.had_effects(),
            is_final: vm.world.is_final.get(),
        })
    })
}
