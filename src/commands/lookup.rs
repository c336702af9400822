//! `kukla lookup`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::eval::{Evaluator, with_evaluator};
use kukla_compiler::hiera::{self, Merge, Trace};
use kukla_model::Value;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::subject::NodeOptions;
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
    /// Print a value that is Sensitive or was decrypted
    #[arg(long, conflicts_with = "explain")]
    show_secrets: bool,
    /// `text` writes the value as YAML
    #[arg(long, value_enum, default_value = "text")]
    format: views::Format,
}

impl Lookup {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = flags.settings(Role::Server)?;
        let name = self.node.clone().unwrap_or_else(|| settings.certname.to_string());
        let merge = self.merge()?;
        let look_up = |evaluator: &mut Evaluator| {
            assign_variables(evaluator)?;
            let trace = evaluator.in_node_scope(|evaluator| hiera::explain(evaluator, &self.key, merge.as_ref()))?;
            Ok((trace, hiera::no_value(evaluator, &[&self.key])))
        };
        let fleet = self.options.clone().open(settings)?;
        let (trace, absence) = fleet
            .work_on(&name, |environment, node, options| Ok(with_evaluator(environment, node, &options, look_up)?))?;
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

/// Runs the main manifests and the node's definition. They may well fail on the very key in question, so a failure is
/// shown and the lookup goes on with the variables assigned until then.
fn assign_variables(evaluator: &mut Evaluator) -> Result<(), Error> {
    match evaluator.evaluate_main().and_then(|()| evaluator.evaluate_node()) {
        Err(error) if error.jump.is_some() => return Err(error),
        Err(error) => {
            let error = error.note("the compile stops here, so this lookup does not see variables assigned later");
            output::diagnose(&error, Severity::Warning);
        }
        Ok(_) => {}
    }
    Ok(())
}
