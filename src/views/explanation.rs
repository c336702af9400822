//! An explanation as text and as JSON, with secrets hidden.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::path::Path;
use std::sync::Arc;

use kukla_compiler::eval::{Cause, Explanation, Origin};
use kukla_model::Str;
use serde::Serialize;

use super::place;
use crate::veil::Veil;

/// A long chain of assignments ends here; explain the resource or class further up to go on.
const MAX_DEPTH: usize = 12;

#[derive(Serialize)]
pub struct Account {
    resource: Str,
    in_catalog: bool,
    declarations: Vec<Declaration>,
    collected_at: Vec<String>,
    parameters: Vec<Parameter>,
}

#[derive(Serialize)]
struct Declaration {
    resource: Str,
    at: Option<String>,
}

#[derive(Serialize)]
struct Parameter {
    value: String,
    #[serde(flatten)]
    source: Source,
}

#[derive(Serialize)]
struct Source {
    name: Str,
    origin: Origin,
    at: Option<String>,
    from: Vec<Source>,
}

impl Account {
    /// Paths are shown relative to `root`.
    pub fn new(explanation: &Explanation, root: &Path, veil: &Veil) -> Self {
        let Explanation { resource, declarations, collectors, causes, .. } = explanation;
        let declarations = declarations
            .iter()
            .map(|(name, at)| Declaration { resource: name.clone(), at: at.as_ref().map(|at| place(at, root)) });
        let parameters = resource.parameters.keys().zip(causes).map(|(name, cause)| Parameter {
            value: veil.literal(resource, name),
            source: Source::new(cause, root, 0, &mut HashSet::new()),
        });
        Self {
            resource: resource.reference(),
            in_catalog: !explanation.is_virtual,
            declarations: declarations.collect(),
            collected_at: collectors.iter().map(|at| place(at, root)).collect(),
            parameters: parameters.collect(),
        }
    }
}

impl Source {
    /// The inputs of a cause are listed only where it first appears.
    fn new(cause: &Arc<Cause>, root: &Path, depth: usize, seen: &mut HashSet<(Str, Option<String>)>) -> Self {
        let at = cause.location.as_ref().map(|at| place(at, root));
        let is_new = depth < MAX_DEPTH && seen.insert((cause.subject.clone(), at.clone()));
        let from = cause.inputs.iter().filter(|_| is_new).map(|input| Self::new(input, root, depth + 1, seen));
        Self { name: cause.subject.clone(), origin: cause.origin, from: from.collect(), at }
    }

    fn write(&self, f: &mut Formatter<'_>, depth: usize) -> fmt::Result {
        let name = if depth == 0 { String::new() } else { format!("{}: ", self.name) };
        write!(f, "\n    {:indent$}{name}{}", "", wording(self.origin), indent = 2 * depth)?;
        self.at.iter().try_for_each(|at| write!(f, " at {at}"))?;
        self.from.iter().try_for_each(|input| input.write(f, depth + 1))
    }
}

impl Display for Account {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let state = if self.in_catalog { "is in the catalog" } else { "is declared, but nothing realizes it" };
        writeln!(f, "{} {state}", self.resource)?;
        for (depth, Declaration { resource, at }) in self.declarations.iter().enumerate() {
            write!(f, "\n{:indent$}{resource}", "", indent = 2 * depth)?;
            at.iter().try_for_each(|at| write!(f, "  {at}"))?;
        }
        self.collected_at.iter().try_for_each(|at| write!(f, "\ncollected at {at}"))?;
        for parameter in &self.parameters {
            write!(f, "\n\n{} => {}", parameter.source.name, parameter.value)?;
            parameter.source.write(f, 0)?;
        }
        Ok(())
    }
}

fn wording(origin: Origin) -> &'static str {
    match origin {
        Origin::Declaration => "declared",
        Origin::Title => "taken from the title",
        Origin::ResourceDefault => "a resource default",
        Origin::ParameterDefault => "the parameter's default",
        Origin::Override => "overridden",
        Origin::Collector => "set by a collector",
        Origin::Arrow => "added by an arrow",
        Origin::Require => "added by `require`",
        Origin::Container => "handed down by its container",
        Origin::Classifier => "given by the classifier",
        Origin::Export => "exported by another node",
        Origin::Lookup => "looked up in Hiera",
        Origin::Data => "Hiera data",
        Origin::Assignment => "assigned",
        Origin::Fact => "a fact",
    }
}
