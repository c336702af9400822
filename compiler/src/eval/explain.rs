//! Where values came from.
//!
//! While a compile is being explained, each assignment and attribute keeps the causes of the variables and lookups
//! that its expression used. At other times each costs one branch.

use std::sync::Arc;

use foldhash::HashMap;
use kukla_model::names::unrooted;
use kukla_model::{Str, Value};

use super::Evaluator;
use crate::Result;
use crate::catalog::{Cause, Inputs, Origin, ScopeId, cause};
use crate::hiera::{Probe, Trace};
use crate::resolve::{Expr, Kind, Target};

/// Of each variable that has been assigned.
#[derive(Default)]
pub struct Causes(HashMap<(ScopeId, Str), Arc<Cause>>);

impl Evaluator {
    pub(crate) fn start_explaining(&mut self) {
        self.causes = Some(Box::default());
        self.catalog.start_explaining();
        self.hiera.start_tracing();
    }

    /// Runs something that evaluates `expr` or looks a key up, and gives the causes of what it used.
    #[inline]
    pub(super) fn tracked<T>(
        &mut self,
        expr: Option<&Expr>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Inputs)> {
        if self.causes.is_none() {
            return Ok((run(self)?, Inputs::new()));
        }
        self.hiera.take_traces();
        let result = run(self)?;
        let mut inputs: Inputs = self.hiera.take_traces().iter().flat_map(data_causes).collect();
        if let Some(expr) = expr {
            self.add_variables(expr, &mut inputs);
        }
        Ok((result, inputs))
    }

    #[inline]
    pub(super) fn note_assignment(&mut self, target: &Target, inputs: Inputs) {
        if let (Some(causes), Target::Variable(variable, span) | Target::Appended(variable, span, _)) =
            (&mut self.causes, target)
        {
            let name = variable.written();
            let cause = cause(Origin::Assignment, ecow::eco_format!("${name}"), Some(self.source.at(*span)), inputs);
            causes.0.insert((self.scope, name), cause);
        }
    }

    fn add_variables(&self, expr: &Expr, inputs: &mut Inputs) {
        let found = match (&expr.kind, self.fact_path(expr)) {
            (_, Some(fact)) => Some(cause(Origin::Fact, fact, None, Inputs::new())),
            (Kind::Variable(variable), None) => self.variable_cause(&variable.written()),
            _ => {
                for operand in expr.operands() {
                    self.add_variables(operand, inputs);
                }
                return;
            }
        };
        inputs.extend(found.filter(|found| inputs.iter().all(|known| known.subject != found.subject)));
    }

    /// `os.family` for `$facts['os']['family']` or `$::os['family']`.
    fn fact_path(&self, expr: &Expr) -> Option<Str> {
        match &expr.kind {
            Kind::Variable(variable) => {
                let name = variable.written();
                let bare = unrooted(&name);
                let is_fact = self.is_reserved(bare) && bare == "facts"
                    || self.variable_holder(&name).is_none() && self.node.facts.get(bare).is_some();
                is_fact.then(|| bare.into())
            }
            Kind::Access(access) => {
                let outer = self.fact_path(&access.target)?;
                let [Expr { kind: Kind::Literal(Value::String(key)), .. }] = &access.keys[..] else { return None };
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
        let assigned = self.causes.as_ref()?.0.get(&(scope, variable.into())).cloned();
        assigned.or_else(|| {
            let container = self.catalog.scopes[scope].resource;
            let parameter = self.catalog.resources[container].parameters.get(variable)?;
            let subject = ecow::eco_format!("{} {variable}", self.catalog.name_of(container));
            Some(self.catalog.parameter_cause(subject, parameter))
        })
    }
}

/// Each place that had the key, with the keys that its value interpolates.
fn data_causes(trace: &Trace) -> Inputs {
    let found = trace.steps.iter().filter_map(|step| {
        let Probe::Found(_, location) = &step.outcome else { return None };
        let place = step.address.as_ref().filter(|_| location.is_none()).unwrap_or(&step.level);
        let subject = ecow::eco_format!("{} ({place})", trace.key);
        Some(cause(Origin::Data, subject, location.clone(), step.lookups.iter().flat_map(data_causes).collect()))
    });
    found.collect()
}
