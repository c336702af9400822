//! A manifest in Puppet 3's Ruby DSL. What it defines is read from its text, without running it.

use std::ops::Range;

use kukla_model::Str;

use super::{Failure, lower, run, tree};
use crate::Host;

pub struct Manifest {
    pub definitions: Vec<Definition>,
}

/// A call of `hostclass` or `define`.
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: Str,
    /// The DSL gives none a default.
    pub parameters: Vec<Str>,
    pub parent: Option<Str>,
    /// The bytes of the call, without its block.
    pub head: Range<usize>,
    /// Or else why only Ruby can run it.
    pub body: Result<Body, Failure>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    Class,
    Define,
}

pub struct Body(pub(super) tree::Program);

impl Manifest {
    /// The failure names what is not supported at all.
    pub fn parse(source: &str) -> Result<Self, Failure> {
        Ok(lower::lower_manifest(source)?)
    }
}

impl Body {
    /// The host's template variables must be the resource's parameters.
    pub fn run(&self, host: &mut dyn Host) -> Result<(), Failure> {
        run(&self.0, host, |vm| vm.run())?;
        Ok(())
    }
}
