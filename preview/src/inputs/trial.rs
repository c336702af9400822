//! A file, a snippet or one class that is previewed in place of a site's manifests, and the systems that it is tried on.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_compiler::loader::{Entry, ModuleClone, is_module_name, normalize};
use kukla_compiler::source::Source;
use kukla_compiler::values::{double_quoted, literal};
use kukla_model::names::unrooted;
use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};

use super::Fleet;
use super::place::{Home, clone_here, has_site};
use super::systems::{self, FacterDb, System};

/// What a person asks to see.
#[derive(Default)]
pub struct Aim {
    /// A node, a manifest or a class.
    pub target: Option<String>,
    pub code: Option<String>,
    /// Of the class.
    pub parameters: Vec<(String, String)>,
    /// Whose facts a manifest, a class or the code gets.
    pub node: Option<String>,
    pub systems: Vec<String>,
}

#[derive(Default)]
pub(super) struct Trial {
    /// `None` for the site's own manifests.
    pub entry: Option<Entry>,
    /// Where the modules are, if that is not the site that the command is run in.
    pub home: Option<Home>,
    pub systems: Vec<System>,
}

impl Fleet {
    /// Prepares to compile for one node, and returns its name.
    pub fn aim_at_one(&mut self, aim: Aim) -> Result<Str> {
        let Aim { target, code, parameters, node, systems } = aim;
        let mut clone = clone_here(&self.settings)?;
        let is_module = |name: &str| clone.as_ref().is_some_and(|it| it.module.name == name);
        let entry = match (code, target) {
            (None, Some(class)) if class.contains("::") || is_module(&class) => declaration(&class, &parameters)?,
            (None, None) => {
                let none = "name a node, a manifest or a class, or give code with `-e`";
                declaration(&clone.as_ref().context(none)?.module.name, &parameters)?
            }
            _ if !parameters.is_empty() => bail!("`--param` is for a class, such as `::ntp` or `ntp::server`"),
            (Some(code), _) => Entry::Code(Source::new("<code>", code)),
            (None, Some(file)) if file.ends_with(".pp") || file.contains('/') => {
                let path = normalize(&std::path::absolute(&file)?);
                ensure!(path.exists(), "there is no manifest {file}");
                clone = ModuleClone::around(&path).filter(ModuleClone::is_evident).or(clone);
                refuse_definitions(&path, clone.as_ref())?;
                Entry::Path(path)
            }
            (None, Some(name)) => {
                ensure!(node.is_none(), "`{name}` is taken for a node; write `::{name}` for the class");
                if let Some(clone) = clone.filter(|it| it.site().is_none() && !has_site(&self.settings)) {
                    let module = clone.module.name;
                    bail!("this is the module `{module}`, which has no nodes: name a manifest or a class, or use `-e`");
                }
                return self.name_for(Some(name), &systems);
            }
        };
        self.trial.entry = Some(entry);
        self.trial.home = clone.map(|clone| Home::of(clone, &self.settings));
        self.name_for(node, &systems)
    }

    /// Prepares to look data up. In a clone, no manifest runs first.
    pub fn aim_at_data(&mut self, node: Option<String>, systems: &[String]) -> Result<Str> {
        let clone = clone_here(&self.settings)?.filter(|_| node.is_none() || !has_site(&self.settings));
        self.trial.home = clone.map(|clone| Home::of(clone, &self.settings));
        self.name_for(node, systems)
    }

    /// Prepares to compile for many nodes. In a clone, that is its main class on the systems that it supports.
    pub fn aim_at_all(&mut self, aim: Aim) -> Result<()> {
        let home = clone_here(&self.settings)?.map(|clone| Home::of(clone, &self.settings));
        self.trial.home = home.filter(|home| home.module_clone().is_some());
        let clone = self.trial.home.as_ref().and_then(Home::module_clone);
        self.trial.entry = match (aim.code, clone) {
            (Some(code), _) => Some(Entry::Code(Source::new("<code>", code))),
            (None, Some(clone)) => Some(declaration(&clone.module.name, &aim.parameters)?),
            (None, None) if aim.parameters.is_empty() => None,
            (None, None) => bail!("`--param` is for a class"),
        };
        match clone.filter(|_| aim.systems.is_empty() && self.given.facts.is_none()) {
            Some(clone) => {
                let metadata = clone.metadata().filter(|metadata| !metadata.systems().is_empty());
                let metadata =
                    metadata.context("the module lists no systems in metadata.json; name some with `--os`")?;
                self.trial.systems = FacterDb::find()?.supported_by(&metadata)?;
                Ok(())
            }
            None => self.choose_systems(&aim.systems),
        }
    }

    /// Whether other code is compiled than the site's own manifests.
    pub fn is_trial(&self) -> bool {
        self.trial.entry.is_some()
    }

    fn choose_systems(&mut self, names: &[String]) -> Result<()> {
        if !names.is_empty() {
            ensure!(self.given.facts.is_none(), "give either `--os` or `--facts`");
            let database = FacterDb::find()?;
            self.trial.systems = names.iter().unique().map(|name| database.named(name)).try_collect()?;
        }
        Ok(())
    }

    fn name_for(&mut self, node: Option<String>, systems: &[String]) -> Result<Str> {
        ensure!(systems.len() < 2, "only `compile --all` and `diff` take several systems");
        self.choose_systems(systems)?;
        let system = self.trial.systems.first().map(|(name, _)| name.clone());
        Ok(node.map(Str::from).or(system).unwrap_or_else(|| self.settings.certname.clone()))
    }

    /// A system's facts as its agent would send them. Any others stay as they are.
    pub(super) fn as_sent(&self, name: &str, facts: Value) -> Value {
        if self.trial.systems.is_empty() {
            return facts;
        }
        let is_chosen = ["compatibility", "include_legacy_facts"].iter().any(|name| self.settings.is_given(name));
        let clone = self.trial.home.as_ref().and_then(Home::module_clone).filter(|_| !is_chosen);
        let needs_8 = clone.is_some_and(|clone| clone.dialect() == Dialect::Eight);
        systems::as_sent(&facts, name, self.settings.include_legacy_facts && !needs_8)
    }
}

/// A module's manifest only defines things, so to compile it would show an empty catalog.
fn refuse_definitions(path: &Path, clone: Option<&ModuleClone>) -> Result<()> {
    match clone.and_then(|clone| clone.module.namespace(path)) {
        Some(name) => bail!("this file only defines `{name}`: name it as a class, `::{name}`, or declare it with `-e`"),
        None => Ok(()),
    }
}

/// A value is JSON if it reads as that, and otherwise text.
fn declaration(class: &str, parameters: &[(String, String)]) -> Result<Entry> {
    let class = unrooted(class).to_ascii_lowercase();
    ensure!(class.split("::").all(|part| is_module_name(part, Dialect::Seven)), "`{class}` is not a class's name");
    let mut code = format!("class {{ '{class}':");
    for (name, text) in parameters {
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure!(is_name, "`{name}` is not a parameter's name");
        let value = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.as_str()));
        code += &format!("\n  {name} => {},", as_code(&value));
    }
    Ok(Entry::Code(Source::new("<class>", code + if parameters.is_empty() { " }" } else { "\n}" })))
}

fn as_code(value: &Value) -> String {
    match value {
        Value::String(text) => double_quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(as_code).join(", ")),
        Value::Hash(entries) => {
            format!(
                "{{{}}}",
                entries.iter().map(|(key, value)| format!("{} => {}", as_code(key), as_code(value))).join(", ")
            )
        }
        _ => literal(value),
    }
}
