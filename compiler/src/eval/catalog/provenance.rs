//! Why a resource is in the catalog, and where its values came from.
//!
//! While a compile is being explained, each assignment and attribute keeps the causes of the variables and lookups
//! that its expression used. At other times each costs one branch.

use std::sync::Arc;

use foldhash::HashMap;
use kukla_model::catalog::Resource;
use kukla_model::names::unrooted;
use kukla_model::{Str, Value};

use super::Parameter;
use crate::Result;
use crate::eval::Evaluator;
use crate::eval::scope::ScopeId;
use crate::hiera::{Outcome, Trace};
use crate::source::Location;
use crate::syntax::ast::{Expr, ExprKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Declaration,
    Title,
    ResourceDefault,
    ParameterDefault,
    Override,
    Collector,
    Arrow,
    Require,
    /// A metaparameter or a stage that its container hands down.
    Container,
    Classifier,
    Export,
    /// A class parameter that was looked up.
    Lookup,
    /// One place in Hiera's data that had the key.
    Data,
    Assignment,
    Fact,
}

#[derive(Debug)]
pub struct Cause {
    pub origin: Origin,
    /// What got the value: `$port`, `Class[Web] port`, a Hiera key or a fact.
    pub subject: Str,
    pub location: Option<Location>,
    pub inputs: Inputs,
}

pub type Inputs = Vec<Arc<Cause>>;

#[derive(Debug)]
pub struct Explanation {
    pub resource: Resource,
    /// A virtual resource that nothing realized is not in the catalog.
    pub is_virtual: bool,
    /// From the node, or the top scope, down to the resource.
    pub declarations: Vec<(Str, Option<Location>)>,
    /// The collectors and `realize` calls that found it.
    pub collectors: Vec<Location>,
    /// One for each of the resource's parameters, in their order.
    pub causes: Vec<Arc<Cause>>,
    /// The other resources, whose secrets may have been copied into this one.
    pub others: Vec<Resource>,
}

#[derive(Default)]
pub struct Provenance {
    variables: HashMap<(ScopeId, Str), Arc<Cause>>,
    /// By the identity of a parameter.
    inputs: HashMap<u32, Inputs>,
}

impl Evaluator {
    pub(in crate::eval) fn start_explaining(&mut self) {
        self.provenance = Some(Box::default());
        self.hiera.start_tracing();
    }

    /// Runs something that evaluates `expr` or looks a key up, and gives the causes of what it used.
    #[inline]
    pub(in crate::eval) fn tracked<T>(
        &mut self,
        expr: Option<&Expr>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Inputs)> {
        if self.provenance.is_none() {
            return Ok((run(self)?, Inputs::new()));
        }
        self.hiera.take_traces();
        let result = run(self)?;
        let mut inputs: Inputs = self.hiera.take_traces().iter().flat_map(data_causes).collect();
        expr.into_iter().for_each(|expr| self.add_variables(expr, &mut inputs));
        Ok((result, inputs))
    }

    pub(in crate::eval) fn note_assignment(&mut self, target: &Expr, inputs: &Inputs) {
        if let (Some(provenance), ExprKind::Variable(name, _)) = (&mut self.provenance, &target.kind) {
            let cause = cause(
                Origin::Assignment,
                ecow::eco_format!("${name}"),
                Some(self.source.at(target.span)),
                inputs.clone(),
            );
            provenance.variables.insert((self.scope, name.clone()), cause);
        }
    }

    pub(super) fn note_inputs(&mut self, identity: u32, inputs: Inputs) {
        if let Some(provenance) = &mut self.provenance {
            provenance.inputs.entry(identity).or_default().extend(inputs);
        }
    }

    /// Records that a parameter is made of others, or that an arrow adds to it.
    pub(super) fn note_parts(&mut self, identity: u32, parts: impl FnOnce(&Self) -> Inputs) {
        if self.provenance.is_some() {
            self.note_inputs(identity, parts(self));
        }
    }

    fn add_variables(&self, expr: &Expr, inputs: &mut Inputs) {
        let found = match (&expr.kind, self.fact_path(expr)) {
            (_, Some(fact)) => Some(cause(Origin::Fact, fact, None, Inputs::new())),
            (ExprKind::Variable(name, _), None) => self.variable_cause(name),
            _ => return expr.children().into_iter().for_each(|child| self.add_variables(child, inputs)),
        };
        inputs.extend(found.filter(|found| inputs.iter().all(|known| known.subject != found.subject)));
    }

    /// `os.family` for `$facts['os']['family']` or `$::os['family']`.
    fn fact_path(&self, expr: &Expr) -> Option<Str> {
        match &expr.kind {
            ExprKind::Variable(name, _) => {
                let bare = unrooted(name);
                let is_fact =
                    bare == "facts" || self.variable_holder(name).is_none() && self.node.facts.get(bare).is_some();
                is_fact.then(|| bare.into())
            }
            ExprKind::Access(access) => {
                let outer = self.fact_path(&access.target)?;
                let [Expr { kind: ExprKind::Literal(Value::String(key)), .. }] = &access.keys[..] else { return None };
                Some(if outer == "facts" { key.clone() } else { ecow::eco_format!("{outer}.{key}") })
            }
            _ => None,
        }
    }

    fn variable_cause(&self, name: &str) -> Option<Arc<Cause>> {
        let Some((scope, variable)) = self.variable_holder(name) else {
            let is_given = self.node.parameters.contains_key(unrooted(name));
            return is_given.then(|| cause(Origin::Classifier, ecow::eco_format!("${name}"), None, Inputs::new()));
        };
        let assigned = self.provenance.as_ref()?.variables.get(&(scope, variable.into())).cloned();
        assigned.or_else(|| {
            let container = self.scopes[scope].resource;
            let parameter = self.catalog.resources[container].parameters.get(variable)?;
            Some(self.parameter_cause(ecow::eco_format!("{} {variable}", self.catalog.name_of(container)), parameter))
        })
    }

    pub(super) fn parameter_cause(&self, subject: Str, parameter: &Parameter) -> Arc<Cause> {
        let inputs = self.provenance.as_ref().and_then(|provenance| provenance.inputs.get(&parameter.identity));
        cause(parameter.origin, subject, self.catalog.location_of(parameter), inputs.cloned().unwrap_or_default())
    }

    /// Explains a resource of the finished catalog, named as in `File[/etc/motd]`.
    pub(in crate::eval) fn explanation(&mut self, reference: &str) -> Result<Explanation> {
        let reference = Value::from(unquoted(reference));
        let id = self.find_referenced(&reference)?.ok_or_else(|| self.not_declared(&reference, "was asked about"))?;
        let built = &self.catalog;
        let mut declarations: Vec<_> =
            self.declarers(id).map(|id| (built.name_of(id), built.resources[id].location.clone())).collect();
        declarations.reverse();
        let collectors = self.collectors_of(id);
        let ids: Vec<_> = built.resources.ids().filter(|&other| other != id).collect();
        let given = built.resources[id].parameters.clone();
        let resource = self.take_resource(id)?;
        let causes = resource.parameters.keys().map(|name| match given.get(name).or_else(|| given.get("name")) {
            Some(parameter) => self.parameter_cause(name.clone(), parameter),
            None => cause(Origin::Title, name.clone(), None, Inputs::new()),
        });
        Ok(Explanation {
            causes: causes.collect(),
            resource,
            is_virtual: self.catalog.resources[id].is_virtual,
            declarations,
            collectors,
            others: ids.into_iter().filter_map(|other| self.take_resource(other).ok()).collect(),
        })
    }
}

pub fn cause(origin: Origin, subject: Str, location: Option<Location>, inputs: Inputs) -> Arc<Cause> {
    Arc::new(Cause { origin, subject, location, inputs })
}

/// Each place that had the key, with the keys that its value interpolates.
fn data_causes(trace: &Trace) -> Inputs {
    let found = trace.steps.iter().filter_map(|step| {
        let Outcome::Found(_, location) = &step.outcome else { return None };
        let place = step.address.as_ref().filter(|_| location.is_none()).unwrap_or(&step.level);
        let subject = ecow::eco_format!("{} ({place})", trace.key);
        Some(cause(Origin::Data, subject, location.clone(), step.lookups.iter().flat_map(data_causes).collect()))
    });
    found.collect()
}

/// People write `File['/a']` as in a manifest, as well as `File[/a]` as in a log.
fn unquoted(reference: &str) -> Str {
    let Some((type_name, title)) = kukla_model::catalog::split_reference(reference) else { return reference.into() };
    let bare = ['\'', '"'].into_iter().find_map(|quote| title.strip_prefix(quote)?.strip_suffix(quote));
    kukla_model::catalog::reference(type_name, bare.unwrap_or(title))
}
