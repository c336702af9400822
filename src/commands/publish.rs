//! `kukla publish`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use kukla_agent::named::{Destination, Publication, Published};
use kukla_compiler::loader::Site;
use kukla_masterless::publish::{contents, readers};
use kukla_model::publication;
use kukla_model::settings::Role;
use kukla_preview::inputs::Fleet;

use crate::cli::Flags;
use crate::options::FileOptions;
use crate::output;

/// Compile a configuration once and sign it, for agents that have it in `configuration_names`
#[derive(clap::Args)]
pub struct Publish {
    /// The configuration, which is compiled as the node of this name
    name: String,
    #[command(flatten)]
    options: FileOptions,
    /// Write to a folder or share, with secrets encrypted, and not to the master's `publishdir`
    #[arg(long, value_name = "FOLDER")]
    share: Option<PathBuf>,
    /// Sign it with a new time even if nothing has changed
    #[arg(long)]
    force: bool,
}

impl Publish {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let (name, settings) = (&*self.name, flags.settings(Role::Server)?);
        publication::check_name(name)?;
        let certificate = settings.hostcert.display();
        ensure!(settings.hostcert.exists(), "there is no {certificate} to sign with; `kukla master` makes it");
        let fleet = Fleet::open(settings.clone(), self.options.into())?;
        let (catalog, contents) =
            fleet.subject(&Site::once(fleet.settings.clone()), name)?.compile(|environment, node, options| {
                let catalog = kukla_compiler::compile(environment, node, options)?.catalog;
                let contents = contents(&catalog, environment)?;
                Ok((catalog, contents))
            })?;
        let destination = match self.share {
            Some(root) => Destination::Share { root, readers: readers(name, &settings)? },
            None => Destination::Master,
        };
        let publication = Publication { name, catalog, contents, destination, is_forced: self.force };
        let Published { checksum, is_new, readers } = publication.write(&settings)?;
        output::print(&format!("{} {name}, checksum {checksum}", if is_new { "Published" } else { "Unchanged:" }))?;
        if let Some(count) = readers {
            output::print(&format!("Nodes that can decrypt it: {count}. Publish it again when others enrol."))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
