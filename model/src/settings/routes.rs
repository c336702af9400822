//! `routes.yaml`, and the settings that name a terminus: where Puppet gets and keeps nodes, facts and catalogs.

use std::path::PathBuf;

use super::{Dialect, NodeTerminus, Role, Settings, SettingsError, Sources};
use crate::{Map, Str, Value, text_file, yaml};

/// By indirection and kind, such as `facts.cache`.
pub(super) type Routes = Map<String, Str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Yaml,
    Json,
}

impl FileFormat {
    fn of_terminus(name: &str) -> Option<Self> {
        match name {
            "yaml" | "write_only_yaml" => Some(Self::Yaml),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

/// Whether a terminus only keeps what it is given, as kukla's store does.
pub(super) fn is_store(name: &str) -> bool {
    FileFormat::of_terminus(name).is_some()
        || matches!(name, "puppetdb" | "puppetdb_apply" | "store_configs" | "active_record" | "inventory_active_record")
}

fn is_followed(role: Role, route: &str, name: &str) -> bool {
    match (route, name) {
        ("node.terminus", "plain" | "exec")
        | ("facts.terminus", "facter")
        | ("catalog.terminus", "compiler")
        | ("resource.terminus", "ral")
        | ("report.terminus", "processor")
        | ("data_binding.terminus", "hiera") => true,
        ("node.terminus" | "catalog.terminus" | "report.terminus", "rest") => role == Role::Agent,
        ("facts.terminus", _) => role == Role::Server && is_store(name),
        ("node.cache", _) => FileFormat::of_terminus(name).is_some(),
        _ => (route.ends_with(".cache") || route == "resource.terminus") && is_store(name),
    }
}

impl Sources {
    /// The role's own section. A route that kukla cannot follow is an error.
    pub(super) fn read_routes(&self) -> Result<Routes, SettingsError> {
        let path: PathBuf = self.typed("route_file")?;
        let fault = |why: String| SettingsError(format!("{}: {why}", path.display()));
        let Some(text) = text_file::read(&path).map_err(|error| SettingsError(format!("{error:#}")))? else {
            return Ok(Routes::default());
        };
        let file = yaml::load(&text).map_err(|error| fault(error.to_string()))?;
        let section = match self.role {
            Role::Server => file.get("server").or_else(|| file.get("master")),
            Role::Agent => file.get("agent"),
            Role::User => file.get("apply"),
        };
        let mut routes = Routes::default();
        for (indirection, termini) in section.and_then(Value::as_hash).into_iter().flatten() {
            for kind in ["terminus", "cache"] {
                let Some(name) = termini.get(kind).and_then(Value::as_str) else { continue };
                let indirection = indirection.as_str().unwrap_or_default();
                let route = format!("{indirection}.{kind}");
                if !is_followed(self.role, &route, name) {
                    return Err(fault(format!("the {kind} `{name}` for `{indirection}` is not supported")));
                }
                routes.insert(route, name.into());
            }
        }
        Ok(routes)
    }

    /// The settings that name a plugin of Puppet's, which kukla would not run.
    pub(super) fn refuse_other_termini(&self) -> Result<(), SettingsError> {
        for setting in ["catalog_cache_terminus", "node_cache_terminus", "storeconfigs_backend"] {
            if self.given(setting).is_some_and(|it| !matches!(&*it.text, "" | "none") && !is_store(&it.text)) {
                return Err(self.error(setting, "names a terminus that is not supported"));
            }
        }
        Ok(())
    }
}

impl Settings {
    /// `routes.yaml` outranks `node_terminus`.
    pub fn has_classifier(&self) -> bool {
        self.route("node.terminus").map_or(self.node_terminus == NodeTerminus::Exec, |name| name == "exec")
    }

    /// The files that Puppet Server would write a node's facts to. Where the site names no terminus, it depends on the
    /// version, and only a classifier is likely to care.
    pub fn facts_files(&self) -> impl Iterator<Item = FileFormat> {
        let terminus = self.route("facts.terminus").or_else(|| Some(&self.sources.given("facts_terminus")?.text));
        let named = [terminus, self.route("facts.cache")].map(|name| FileFormat::of_terminus(name?));
        let by_default = terminus.is_none() && self.has_classifier();
        [FileFormat::Yaml, FileFormat::Json].into_iter().filter(move |&it| by_default || named.contains(&Some(it)))
    }

    pub fn node_file(&self) -> Option<FileFormat> {
        let by_default = (self.compatibility == Dialect::Three && self.has_classifier()).then_some("write_only_yaml");
        FileFormat::of_terminus(self.route("node.cache").or(self.node_cache_terminus.as_deref()).or(by_default)?)
    }

    fn route(&self, route: &str) -> Option<&str> {
        self.sources.routes.get(route).map(Str::as_str)
    }
}
