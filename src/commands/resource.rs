//! `kukla resource`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_agent::{inspect, providers};
use kukla_compiler::loader::Site;
use kukla_masterless::local::Local;
use kukla_model::Value;
use kukla_model::catalog::{self, Catalog};
use kukla_model::report::Status;
use kukla_model::settings::Role;
use kukla_ruby::format::{YamlLayout, to_yaml};

use crate::cli::Flags;
use crate::output;

/// Print the state of this machine's resources as Puppet code, or change one
#[derive(clap::Args)]
pub struct Resource {
    /// A type, such as `user` or `package`
    #[arg(value_name = "TYPE", required_unless_present = "types")]
    type_name: Option<String>,
    /// One resource; by default, all that exist
    name: Option<String>,
    /// Values to give the resource first
    #[arg(value_name = "ATTRIBUTE=VALUE")]
    attributes: Vec<String>,
    /// List the native types
    #[arg(short, long)]
    types: bool,
    /// Print YAML, for Hiera
    #[arg(short = 'y', long = "to_yaml")]
    to_yaml: bool,
}

impl Resource {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = Arc::new(flags.settings(Role::User)?);
        let Some(type_name) = self.type_name.as_deref().filter(|_| !self.types) else {
            let mut names: Vec<_> = providers::TYPES.iter().map(|native| native.name.to_lowercase()).collect();
            names.sort();
            output::print(&names.join("\n"))?;
            return Ok(ExitCode::SUCCESS);
        };
        let local = Local::new(&Site::once(settings).without_manifest())?;
        let mut resource = providers::named(type_name, self.name.as_deref().unwrap_or_default());
        for pair in &self.attributes {
            let (name, value) = pair.split_once('=').with_context(|| format!("`{pair}` is not ATTRIBUTE=VALUE"))?;
            resource.parameters.insert(name.into(), value.into());
        }
        let catalog = Catalog { resources: vec![resource.clone()], ..Catalog::default() };
        let failed = !self.attributes.is_empty() && local.apply(&catalog)?.status == Status::Failed;
        let found = local.with_context(|context| match self.name {
            Some(_) => inspect::one(resource, context).map(|found| vec![found]),
            None => inspect::all(&resource.type_name, context),
        })?;
        let type_name = type_name.to_lowercase();
        if self.to_yaml {
            let titled = Value::hash_of(found.into_iter().map(|found| (found.title, Value::hash_of(found.parameters))));
            output::print(to_yaml(&Value::hash_of([(type_name, titled)]), YamlLayout::default())?.trim_end())?;
        } else {
            found.iter().try_for_each(|found| output::print(&code(&type_name, found)))?;
        }
        Ok(ExitCode::from(u8::from(failed)))
    }
}

fn code(type_name: &str, resource: &catalog::Resource) -> String {
    let literal = kukla_compiler::values::literal;
    let width = resource.parameters.keys().map(|name| name.len()).max().unwrap_or_default();
    let lines =
        resource.parameters.iter().map(|(name, value)| format!("  {:width$} => {},\n", name.as_str(), literal(value)));
    format!("{type_name} {{ {}:\n{}}}", literal(&resource.title.clone().into()), lines.collect::<String>())
}
