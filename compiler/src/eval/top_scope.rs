//! The variables that exist before any code runs. Facts are read where they are, never copied into the scope.

use std::sync::Arc;

use kukla_model::{Hash, Map, Str, Value};
use kukla_ruby::format;

use super::Evaluator;
use super::bindings::Bindings;
use super::scope::Scope;
use crate::catalog::TOP;
use crate::{Result, memo_table};

memo_table!(SettingsVariables: () => Arc<Bindings>);

impl Evaluator {
    /// A top-scope variable that comes from the classifier, the facts or the server, in that order.
    pub(super) fn implicit_variable(&self, name: &str) -> Option<&Value> {
        if self.fact_source.is_some() && name == "facts" {
            return Some(self.all_facts());
        }
        let node = &self.node;
        node.parameters.get(name).or_else(|| self.facts_with(name).get(name)).or_else(|| node.server_facts.get(name))
    }

    pub(super) fn implicit_variables(&self) -> Map<Str, Value> {
        let node = &self.node;
        let facts = self.all_facts().as_hash().into_iter().flatten();
        let facts = facts.filter_map(|(name, value)| Some((name.as_str()?.into(), value.clone())));
        let mut variables = node.parameters.clone();
        for (name, value) in facts.chain(node.server_facts.clone()) {
            variables.entry(name).or_insert(value);
        }
        variables.extend(self.fact_source.as_ref().map(|source| ("facts".into(), source.all().clone())));
        variables
    }

    /// The top scope, and that of the class `settings`.
    pub(super) fn open_first_scopes(&mut self) -> Result<()> {
        let (settings, is_modern) = (self.environment.settings(), self.rules.has_reserved_variables);
        let environment = Value::from(self.environment.name());
        let node = &mut self.node;
        node.trusted.complete(settings)?;
        node.server_facts.insert("serverversion".into(), settings.puppet_version().into());
        if let Some(source) = self.fact_source.take_if(|_| !is_modern) {
            node.facts = source.all().clone();
            source.check()?;
        }
        let binds_facts = self.fact_source.is_none() && (is_modern || settings.immutable_node_data);
        if node.facts.is_undef() {
            node.facts = Hash::default().into();
        }
        if has_null(&node.facts) {
            blank_nulls(&mut node.facts);
        }
        if !is_modern && settings.stringify_facts {
            node.facts = as_strings(&node.facts);
        }
        let server_facts = node.server_facts.clone().into_iter().chain([("environment".into(), environment.clone())]);
        let variables = [
            ("environment", Some(environment)),
            ("trusted", (is_modern || settings.trusted_node_data).then(|| node.trusted.to_value())),
            ("server_facts", is_modern.then(|| Value::hash_of(server_facts))),
            ("facts", binds_facts.then(|| node.facts.clone())),
            ("title", Some("main".into())),
            ("name", Some("main".into())),
        ];
        let mut top = Bindings::default();
        top.extend(variables.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        self.scopes.add(Scope::new(top, None, TOP));
        self.scopes.add(Scope::new(Arc::unwrap_or_clone(self.settings_variables()?), Some(TOP), TOP));
        Ok(())
    }

    pub(super) fn is_reserved(&self, name: &str) -> bool {
        match name {
            "facts" | "trusted" => self.rules.has_reserved_variables || self.environment.settings().immutable_node_data,
            "server_facts" => self.rules.has_reserved_variables,
            _ => false,
        }
    }

    fn settings_variables(&self) -> Result<Arc<Bindings>> {
        self.environment.memo::<SettingsVariables>(&(), || {
            let (settings, mut variables) = (self.environment.setting_values(), Bindings::default());
            let all = self.rules.has_reserved_variables.then(|| ("all_local".into(), Value::hash_of(settings.clone())));
            variables.extend(settings.into_iter().chain(all));
            Ok(Arc::new(variables))
        })
    }
}

fn has_null(facts: &Value) -> bool {
    facts.is_undef() || facts.parts().any(has_null)
}

/// Puppet turns a fact that is not plain data into its text, which for a null is empty.
fn blank_nulls(facts: &mut Value) {
    if facts.is_undef() {
        *facts = "".into();
    }
    for part in facts.own_parts().filter(|part| has_null(part)) {
        blank_nulls(part);
    }
}

/// Facts as a Puppet 3 agent sends them, whatever agent did.
fn as_strings(facts: &Value) -> Value {
    match facts.as_hash() {
        Some(all) if all.values().any(|fact| fact.as_str().is_none()) => {
            Value::hash_of(all.iter().map(|(name, fact)| (name.clone(), format::to_s(fact))))
        }
        _ => facts.clone(),
    }
}
