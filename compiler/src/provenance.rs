//! Why a resource is in a catalog and where its values came from, with secrets hidden.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use kukla_model::Str;
use serde::{Deserialize, Serialize};

use crate::catalog::{Cause, Explanation, Origin};
use crate::loader::Environment;
use crate::node::Node;
use crate::redaction::Redactor;
use crate::source::place;
use crate::{Options, Result};

/// A long chain of assignments ends here; explain the resource or class further up to go on.
const MAX_DEPTH: usize = 12;

#[derive(Serialize, Deserialize)]
pub struct Provenance {
    pub resource: Str,
    pub in_catalog: bool,
    pub declarations: Vec<Declaration>,
    pub collected_at: Vec<String>,
    pub parameters: Vec<Parameter>,
}

#[derive(Serialize, Deserialize)]
pub struct Declaration {
    pub resource: Str,
    pub at: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Parameter {
    pub value: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub name: Str,
    pub origin: Origin,
    pub at: Option<String>,
    pub from: Vec<Source>,
}

/// Compiles a node, and follows one of its resources back through the code.
pub fn explain(environment: &Arc<Environment>, node: &Node, reference: &str, options: Options) -> Result<Provenance> {
    let explanation = crate::explain(environment, node, reference, options)?;
    let redactor = Redactor::of_compile(explanation.others.iter().chain([&explanation.resource]), environment);
    Ok(Provenance::new(&explanation, environment.root(), &redactor))
}

impl Provenance {
    /// Paths are shown relative to `root`.
    fn new(explanation: &Explanation, root: &Path, redactor: &Redactor) -> Self {
        let Explanation { resource, declarations, collectors, causes, .. } = explanation;
        let declarations = declarations.iter().map(|(name, at)| Declaration {
            resource: redactor.text(name).into(),
            at: at.as_ref().map(|at| place(at, root)),
        });
        let parameters = resource.parameters.keys().zip(causes).map(|(name, cause)| Parameter {
            value: redactor.literal(resource, name),
            source: Source::new(cause, root, redactor, 0, &mut HashSet::new()),
        });
        Self {
            resource: redactor.text(&resource.reference()).into(),
            in_catalog: !explanation.is_virtual,
            declarations: declarations.collect(),
            collected_at: collectors.iter().map(|at| place(at, root)).collect(),
            parameters: parameters.collect(),
        }
    }
}

impl Source {
    /// At depth 0 it is of the parameter itself, whose name is known.
    pub fn describe(&self, depth: usize) -> String {
        let name = if depth == 0 { String::new() } else { format!("{}: ", self.name) };
        let place = self.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
        format!("{name}{}{place}", self.origin.wording())
    }

    /// The inputs of a cause are listed only where it first appears.
    fn new(
        cause: &Arc<Cause>,
        root: &Path,
        redactor: &Redactor,
        depth: usize,
        seen: &mut HashSet<(Str, Option<String>)>,
    ) -> Self {
        let at = cause.location.as_ref().map(|at| place(at, root));
        let is_new = depth < MAX_DEPTH && seen.insert((cause.subject.clone(), at.clone()));
        let from =
            cause.inputs.iter().filter(|_| is_new).map(|input| Self::new(input, root, redactor, depth + 1, seen));
        Self { name: redactor.text(&cause.subject).into(), origin: cause.origin, from: from.collect(), at }
    }
}

impl Origin {
    fn wording(self) -> &'static str {
        match self {
            Self::Declaration => "declared",
            Self::Title => "taken from the title",
            Self::ResourceDefault => "a resource default",
            Self::ParameterDefault => "the parameter's default",
            Self::Override => "overridden",
            Self::Collector => "set by a collector",
            Self::Arrow => "added by an arrow",
            Self::Require => "added by `require`",
            Self::Container => "handed down by its container",
            Self::Classifier => "given by the classifier",
            Self::Export => "exported by another node",
            Self::Lookup => "looked up in Hiera",
            Self::Data => "Hiera data",
            Self::Assignment => "assigned",
            Self::Fact => "a fact",
        }
    }
}
