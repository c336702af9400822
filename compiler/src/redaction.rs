//! Decides what a person or a pull request is shown of a catalog.
//!
//! A catalog that was compiled with stand-ins holds no encrypted value, so only the other secrets are hidden. In one
//! that was compiled with the real values, any text may be made from them, and is hidden unless it is known not to be.

use std::collections::BTreeSet;
use std::sync::Arc;

use kukla_model::catalog::{Catalog, Resource, is_set};
use kukla_model::value::{Deferred, REDACTED};
use kukla_model::{Map, Set, Str, Value};
use serde::{Deserialize, Serialize};

use crate::loader::Environment;
pub use crate::values::secrets::HIDDEN;
use crate::values::secrets::{SecretTexts, is_named_secret, is_secret_entry};
use crate::{hiera, values};

/// What these hold is there for anyone on the node to see.
const PUBLIC_PARAMETERS: [&str; 9] =
    ["ensure", "enable", "mode", "owner", "group", "before", "notify", "require", "subscribe"];
/// The title is then what is run or said.
const TITLE_DEFAULTS: [(&str, &str); 2] = [("Exec", "command"), ("Notify", "message")];

#[derive(Default)]
pub struct Redactor {
    secrets: SecretTexts,
    /// Where real values were decrypted: by resource and parameter, whether it is the same with stand-ins.
    independent: Option<Map<(Str, Str), bool>>,
}

/// The resources of one compile with the real values, and of the same with stand-ins, if that could be made.
pub struct Twins<'a> {
    pub decrypted: Vec<&'a Resource>,
    pub with_stand_ins: Vec<&'a Resource>,
}

/// All that the redactor of a catalog knows, in a form that can be stored.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct SecretList {
    texts: BTreeSet<Str>,
    holds_decrypted: bool,
}

impl SecretList {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && !self.holds_decrypted
    }

    /// Whether a part of a catalog adds nothing to this.
    pub fn covers(&self, part: &Self) -> bool {
        self.holds_decrypted == part.holds_decrypted && self.texts.is_superset(&part.texts)
    }
}

impl From<SecretList> for Redactor {
    fn from(list: SecretList) -> Self {
        let mut secrets = SecretTexts::default();
        for text in &list.texts {
            secrets.add_text(text);
        }
        Self { secrets, independent: list.holds_decrypted.then(Map::default) }
    }
}

impl Redactor {
    pub fn new<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        let mut secrets = SecretTexts::default();
        for resource in resources {
            for (name, value) in &resource.parameters {
                if is_secret(resource, name, value) {
                    secrets.add_secret(value)
                } else {
                    secrets.add_named(name, value)
                }
            }
        }
        Self { secrets, independent: None }
    }

    /// For the resources of the only compile so far in an environment.
    pub fn of_compile<'a>(resources: impl IntoIterator<Item = &'a Resource>, environment: &Environment) -> Self {
        let (resources, plain): (Vec<_>, _) = (resources.into_iter().collect(), hiera::decrypted(environment));
        let redactor = Self::new(resources.iter().copied());
        if plain.is_empty() { redactor } else { redactor.after_decryption(&resources, &plain, &[]) }
    }

    /// For a catalog that was compiled elsewhere.
    pub fn of_catalog(catalog: &Catalog) -> Self {
        let (redactor, resources) = (Self::new(&catalog.resources), Vec::from_iter(&catalog.resources));
        if catalog.holds_secrets { redactor.after_decryption(&resources, &[], &[]) } else { redactor }
    }

    pub fn after_decryption(mut self, resources: &[&Resource], plain: &[Str], twins: &[Twins]) -> Self {
        let (mut independent, mut known) = (Map::default(), Set::default());
        for Twins { decrypted, with_stand_ins } in twins {
            let others: Map<Str, &Resource> = with_stand_ins.iter().map(|&it| (it.reference(), it)).collect();
            for resource in decrypted {
                let twin = others.get(&resource.reference());
                for (name, value) in &resource.parameters {
                    let is_same = twin.is_some_and(|twin| twin.parameters.get(name) == Some(value));
                    *independent.entry((resource.reference(), name.clone())).or_insert(true) &= is_same;
                }
            }
            known.extend(others.into_keys());
        }
        for resource in resources.iter().filter(|resource| !known.contains(&resource.reference())) {
            let is_title = |&(type_name, name): &(&str, &str)| {
                resource.type_name == type_name && !resource.parameters.contains_key(name)
            };
            if TITLE_DEFAULTS.iter().any(is_title) {
                self.secrets.add_text(&resource.title);
            }
        }
        Self { independent: Some(independent), ..self.searching_for(plain) }
    }

    /// Hides these decrypted texts wherever they turn up.
    pub fn searching_for(mut self, plain: &[Str]) -> Self {
        for text in plain {
            self.secrets.add_decrypted(text);
        }
        self
    }

    pub fn text(&self, text: &str) -> String {
        self.secrets.hide(text)
    }

    /// A parameter's value without the secrets in it, or what to show in its place if all of it is secret.
    pub fn parameter(&self, resource: &Resource, name: &str) -> Result<Value, &'static str> {
        let value = resource.parameters.get(name).unwrap_or(&Value::Undef);
        let hides_content = name == "content" && is_set(resource, "show_diff", false);
        match value {
            _ if resource.sensitive_parameters.iter().any(|secret| secret == name) => Err(REDACTED),
            _ if hides_content || is_secret(resource, name, value) => Err(HIDDEN),
            Value::Bool(_) | Value::Undef => Ok(value.clone()),
            _ if self.may_be_decrypted(resource, name) => Err(HIDDEN),
            _ => Ok(self.value(value)),
        }
    }

    /// The same as Puppet code.
    pub fn literal(&self, resource: &Resource, name: &str) -> String {
        self.parameter(resource, name).map_or_else(String::from, |value| values::literal(&value))
    }

    pub fn known(&self) -> SecretList {
        SecretList { texts: self.secrets.texts().cloned().collect(), holds_decrypted: self.independent.is_some() }
    }

    pub fn resource(&self, resource: &Resource) -> Resource {
        let mut shown = resource.clone();
        for (name, value) in &mut shown.parameters {
            *value = self.parameter(resource, name).unwrap_or_else(Value::from);
        }
        for text in shown.tags.iter_mut().chain([&mut shown.title]) {
            *text = self.text(text).into();
        }
        shown
    }

    pub fn catalog(&self, catalog: &Catalog) -> Catalog {
        let resources = catalog.resources.iter().map(|resource| self.resource(resource)).collect();
        let mut shown = Catalog { resources, ..catalog.clone() };
        let ends = shown.edges.iter_mut().flat_map(|edge| [&mut edge.source, &mut edge.target]);
        for text in ends.chain(&mut shown.tags) {
            *text = self.text(text).into();
        }
        shown
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::Sensitive(_) => HIDDEN.into(),
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => Value::array(items.iter().map(|item| self.value(item))),
            Value::Hash(entries) => Value::hash_of(entries.iter().map(|(key, value)| {
                (self.value(key), if is_secret_entry(key, value) { HIDDEN.into() } else { self.value(value) })
            })),
            Value::Deferred(call) => {
                let arguments = call.argument_list().map(|list| list.iter().map(|item| self.value(item)).collect());
                Value::Deferred(Arc::new(Deferred::new(call.name.clone(), arguments)))
            }
            Value::Rich(_) => {
                let plain = values::literal(value);
                Some(self.text(&plain)).filter(|redacted| *redacted != plain).map_or_else(|| value.clone(), Value::from)
            }
            _ => value.clone(),
        }
    }

    pub fn may_be_decrypted(&self, resource: &Resource, name: &str) -> bool {
        let Some(independent) = &self.independent else { return false };
        !PUBLIC_PARAMETERS.contains(&name) && independent.get(&(resource.reference(), Str::from(name))) != Some(&true)
    }
}

fn is_secret(resource: &Resource, name: &str, value: &Value) -> bool {
    resource.sensitive_parameters.iter().any(|secret| secret == name)
        || name == "value" && is_set(resource, "secret", true)
        || is_named_secret(name, value)
}
