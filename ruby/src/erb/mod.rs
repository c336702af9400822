//! ERB templates and simple functions, interpreted in process.
//!
//! A template is split into Ruby code as ERB does it, parsed by Prism, and lowered once to a tree that all threads
//! share. The interpreter never guesses: whatever it is not certain of ends in [`Fault::NeedsRuby`], when the template
//! is parsed if possible and otherwise while it runs.

mod class;
mod eval;
mod function;
mod heap;
mod lower;
mod methods;
mod split;
mod tree;
mod value;
mod variables;

pub use function::Function;

use crate::{Host, HostError};

/// Enough for the deepest nesting that the interpreter allows, even in a build that is not optimised.
const STACK_BYTES: usize = 4 << 20;

/// A template that the interpreter has accepted.
pub struct Template {
    program: tree::Program,
    origins: split::Origins,
}

/// What a name without `@` means, if it is no local variable or method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BareNames {
    Unknown,
    /// As in Puppet 3.
    Variables,
}

/// Why a template gave no text.
#[derive(Debug)]
pub struct Failure {
    pub fault: Fault,
    /// The byte offset in the template.
    pub offset: usize,
    /// The template had already called a function or written a variable, so it cannot simply be run again.
    pub had_effects: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Only real Ruby can say what the template gives. The reason names a feature, never a value.
    #[error("{0}")]
    NeedsRuby(String),
    /// Ruby would certainly raise this.
    #[error("{0}")]
    Raised(String),
    #[error("{0}")]
    Host(HostError),
}

/// Why a template's code is not Ruby, and the offset of the fault.
pub fn syntax_error(text: &str) -> Option<(String, usize)> {
    let script = split::split(text);
    lower::syntax_error(&script).map(|refusal| (refusal.reason, script.origins.offset(refusal.at)))
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let script = split::split(text);
        let program = lower::lower(&script).map_err(|refusal| Failure {
            fault: Fault::NeedsRuby(refusal.reason),
            offset: script.origins.offset(refusal.at),
            had_effects: false,
        })?;
        Ok(Self { program, origins: script.origins })
    }

    /// Each name without `@` that is no local variable and no method that the interpreter knows, with its offset.
    pub fn bare_names(&self) -> impl Iterator<Item = (&str, usize)> {
        let uses = self.program.bare_names.iter();
        uses.map(|&(index, at)| (self.program.definitions[index].as_str(), self.origins.offset(at)))
    }

    pub fn render(&self, host: &mut dyn Host, bare_names: BareNames) -> Result<String, Failure> {
        let arenas = heap::Arenas::default();
        let vm = eval::Vm::new(&self.program, &arenas, host, bare_names);
        stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || vm.run()).map_err(|stop| Failure {
            offset: self.origins.offset(stop.at.unwrap_or(0)),
            fault: stop.into_fault(),
            had_effects: vm.variables.had_effects(),
        })
    }
}
