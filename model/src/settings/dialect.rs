//! What the dialect decides about settings. It is given by `compatibility`, or inferred from a site's code.

use std::sync::Arc;

use super::sources::Sources;
use super::{Dialect, REFUSED_IN_3, Settings, SettingsError, Strict, puppet3};
use crate::{Map, Value};

impl Settings {
    /// These settings for code of a dialect, with its defaults. A given `compatibility` still wins.
    pub fn in_dialect(&self, dialect: Dialect) -> Result<Self, SettingsError> {
        Self::from_sources(self.sources.in_dialect(dialect))
    }

    /// Refuses a setting that would make this dialect compile another catalog than kukla does.
    pub fn check_for_compiling(&self) -> Result<(), SettingsError> {
        let sources = &self.sources;
        if self.compatibility != Dialect::Three {
            // A flag asks what the site would do in a later version, which drops this setting.
            if sources.typed("stringify_facts")? && !self.is_flag("compatibility") {
                return Err(sources.error("stringify_facts", "can be true only with `compatibility = 3`"));
            }
            return Ok(());
        }
        if sources.given("parser").is_some_and(|given| given.text == "future") {
            return Err(sources.error("parser", FUTURE_PARSER));
        }
        // It narrows the authorities whose clients a Puppet 3 master lets in.
        sources.refuse_unless("ssl_server_ca_auth", "")?;
        REFUSED_IN_3.iter().try_for_each(|(name, harmless)| sources.refuse_unless(name, harmless))
    }

    /// Each dialect has no say in the settings of the others.
    pub(super) fn from_sources(sources: Sources) -> Result<Self, SettingsError> {
        let mut settings = Self::resolve(Arc::new(sources))?;
        if settings.compatibility == Dialect::Three {
            settings.strict = Strict::Off;
        } else {
            settings.stringify_facts = false;
            settings.trusted_node_data = true;
            settings.immutable_node_data = true;
            settings.strict_hostname_checking = true;
        }
        Ok(settings)
    }

    /// `$settings::*`
    pub fn variables(&self) -> Vec<(&'static str, Value)> {
        if self.compatibility != Dialect::Three {
            return self
                .values()
                .into_iter()
                .map(|(name, value)| (name, super::in_code::as_in_puppet(name, value)))
                .collect();
        }
        let declared: Map<_, _> = self.declared_values().into_iter().collect();
        let value = |name| match declared.get(name) {
            _ if name == "environment" => Some(self.sources.own_environment.as_str().into()),
            Some(Value::Undef) => Some("".into()),
            Some(value) => Some(value.clone()),
            None => self.sources.guessed_value(name),
        };
        puppet3::names().filter_map(|name| Some((name, value(name)?))).collect()
    }

    /// The version of Puppet that kukla reports.
    pub fn puppet_version(&self) -> &'static str {
        match self.compatibility {
            Dialect::Three => "3.8.7",
            Dialect::Seven => "7.23.0",
            Dialect::Eight => "8.10.0",
        }
    }
}

/// It completes "the setting `parser`".
pub const FUTURE_PARSER: &str =
    "is `future`, which kukla does not have; to compile this code as Puppet 7 does, set `compatibility = 7`";
