//! The variables that exist before any code runs. Facts are read where they are, never copied into the scope.

use std::sync::Arc;

use kukla_model::{Hash, Map, Str, Value};

use super::Evaluator;
use super::bindings::Bindings;
use super::scope::TOP;
use crate::{Result, memo_table};

memo_table!(SettingsVariables: () => Arc<Bindings>);

impl Evaluator {
    /// A top-scope variable that comes from the classifier, the facts or the server, in that order.
    pub(super) fn implicit_variable(&self, name: &str) -> Option<&Value> {
        let node = &self.node;
        node.parameters.get(name).or_else(|| node.facts.get(name)).or_else(|| node.server_facts.get(name))
    }

    pub(super) fn implicit_variables(&self) -> Map<Str, Value> {
        let node = &self.node;
        let facts = node.facts.as_hash().into_iter().flatten();
        let facts = facts.filter_map(|(name, value)| Some((name.as_str()?.into(), value.clone())));
        let mut variables = node.parameters.clone();
        for (name, value) in facts.chain(node.server_facts.clone()) {
            variables.entry(name).or_insert(value);
        }
        variables
    }

    pub(super) fn fill_top_scope(&mut self) {
        let environment = Value::from(self.environment.name());
        let version = self.environment.settings().puppet_version();
        self.node.server_facts.insert("serverversion".into(), version.into());
        let server_facts =
            self.node.server_facts.clone().into_iter().chain([("environment".into(), environment.clone())]);
        let variables = [
            ("environment", environment),
            ("trusted", self.node.trusted.to_value()),
            ("server_facts", Value::hash_of(server_facts)),
            ("facts", if self.node.facts.is_undef() { Hash::default().into() } else { self.node.facts.clone() }),
            ("module_name", "".into()),
            ("title", "main".into()),
            ("name", "main".into()),
        ];
        self.scopes[TOP].variables.extend(variables.map(|(name, value)| (name.into(), value)));
    }

    /// The variables of the class `settings`.
    pub(super) fn settings_variables(&self) -> Result<Arc<Bindings>> {
        self.environment.memo::<SettingsVariables>(&(), || {
            let (settings, mut variables) = (self.environment.setting_values(), Bindings::default());
            let all = Value::hash_of(settings.clone());
            variables.extend(settings.into_iter().chain([("all_local".into(), all)]));
            Ok(Arc::new(variables))
        })
    }
}
