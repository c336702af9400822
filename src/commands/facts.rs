//! `kukla facts`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_agent::facts::Gathering;
use kukla_agent::plugins::Plugins;
use kukla_model::Value;
use kukla_model::settings::Role;
use kukla_ruby::format;

use crate::cli::Flags;
use crate::output;

/// Print this machine's facts
#[derive(clap::Args)]
pub struct Facts {
    /// The facts to print, such as os.release.major; all by default. A single one is printed without its name
    #[arg(value_name = "FACT")]
    names: Vec<String>,
    /// Print JSON, even for a single fact
    #[arg(short, long)]
    json: bool,
    /// Print YAML
    #[arg(short, long, conflicts_with = "json")]
    yaml: bool,
    /// Also list the flat facts, such as osfamily
    #[arg(long)]
    show_legacy: bool,
    /// Exit 1 if a named fact does not exist
    #[arg(long)]
    strict: bool,
    /// Accepted as by facter: synced modules' facts are always included
    #[arg(short, long, hide = true)]
    puppet: bool,
}

impl Facts {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let wants_legacy = self.show_legacy || !self.names.is_empty();
        let settings = flags.or("include_legacy_facts", &wants_legacy.to_string()).settings(Role::Agent)?;
        let gathering = Gathering::begin(&settings, &Plugins::synced(&settings))?;
        let find = |name: &str| gathering.find(name).cloned().unwrap_or_default();
        let missing: Vec<_> = self.names.iter().filter(|name| find(name).is_undef()).collect();
        gathering.check()?;
        if let Some(name) = missing.first().filter(|_| self.strict) {
            anyhow::bail!("there is no fact `{name}`");
        }
        let chosen = match &*self.names {
            [] => gathering.finish()?,
            [name] if !self.json && !self.yaml => find(name),
            names => Value::hash_of(names.iter().map(|name| (&**name, find(name)))),
        };
        output::print(&match chosen {
            Value::Undef => String::new(),
            Value::String(text) => text.into(),
            data if self.yaml => format::to_yaml(&data, format::YamlLayout::default())?.trim_end().into(),
            data => serde_json::to_string_pretty(&data)?,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
