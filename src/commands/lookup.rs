//! `kukla lookup`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::hiera::{Merge, Trace};
use kukla_model::Value;
use kukla_model::settings::Role;
use kukla_preview::lookup::{self, Answer};

use crate::aim::SystemOptions;
use crate::cli::Flags;
use crate::options::NodeOptions;
use crate::views::lookup::Secrets;
use crate::{output, views};

/// Look a key up in Hiera, with the variables that a node's compile has
#[derive(clap::Args)]
pub struct Lookup {
    /// The key; dots dig into its value
    key: String,
    /// The node's certificate name; by default, this machine's
    #[arg(long)]
    node: Option<String>,
    #[command(flatten)]
    systems: SystemOptions,
    #[command(flatten)]
    options: NodeOptions,
    /// Show each file that was tried, and which ones answered
    #[arg(long)]
    explain: bool,
    /// How to merge the levels; by default, as the key's `lookup_options` say
    #[arg(long, value_parser = ["first", "unique", "hash", "deep"])]
    merge: Option<String>,
    /// In a deep merge, what marks an item to remove
    #[arg(long, value_name = "PREFIX", requires = "merge", allow_hyphen_values = true)]
    knock_out_prefix: Option<String>,
    /// In a deep merge, sort the arrays
    #[arg(long, requires = "merge")]
    sort_merged_arrays: bool,
    /// In a deep merge, merge arrays of hashes item by item
    #[arg(long, requires = "merge")]
    merge_hash_arrays: bool,
    /// Print the value even if it is a secret
    #[arg(long, conflicts_with = "explain")]
    show_secrets: bool,
    /// `text` writes the value as YAML
    #[arg(long, value_enum, default_value = "text")]
    format: views::Format,
}

impl Lookup {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = flags.settings(Role::Server)?;
        let warn = &|error: &Error| output::diagnose(error, Severity::Warning);
        let lookup = lookup::Lookup { key: &self.key, merge: self.merge()?, decrypts: self.show_secrets, warn };
        let mut fleet = self.options.clone().open(settings)?;
        let name = fleet.aim_at_data(self.node.clone(), &self.systems.systems)?;
        let Answer { trace, absence } = fleet
            .subject(&fleet.site()?, &name)?
            .run(|environment, node, options| Ok(lookup.run(environment, node, options)?))?;
        self.show(&trace)?;
        trace.value.map(|_| ExitCode::SUCCESS).ok_or_else(|| absence.into())
    }

    fn merge(&self) -> Result<Option<Merge>, Error> {
        let Some(strategy) = self.merge.as_deref() else { return Ok(None) };
        let options = [
            ("strategy", Value::from(strategy)),
            ("knockout_prefix", self.knock_out_prefix.as_deref().into()),
            ("sort_merged_arrays", self.sort_merged_arrays.into()),
            ("merge_hash_arrays", self.merge_hash_arrays.into()),
        ];
        Merge::parse(&Value::hash_of(options.into_iter().filter(|(_, value)| value.is_truthy()))).map(Some)
    }

    fn show(&self, trace: &Trace) -> Result<()> {
        let text = match (&trace.value, self.format) {
            (_, views::Format::Text) if self.explain => views::lookup::explanation(trace),
            (_, views::Format::Json) if self.explain => views::lookup::explanation_json(trace).to_string(),
            (None, _) => return Ok(()),
            (Some(value), format) => {
                let secrets = if self.show_secrets { Secrets::Show } else { Secrets::Hide };
                views::lookup::value(value, format, secrets)?
            }
        };
        Ok(output::print(text.trim_end_matches('\n'))?)
    }
}
