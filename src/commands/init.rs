//! `kukla init`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kukla_authoring::starter;

use crate::cli::Flags;
use crate::output;

/// Write a starter site
#[derive(clap::Args)]
pub struct Init {
    /// The folder to write in. It becomes the master's confdir
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self, _: Flags) -> Result<ExitCode> {
        starter::write(&self.folder)?;
        for (name, _) in starter::FILES {
            output::print(&self.folder.join(name).to_string_lossy())?;
        }
        let folder = shlex::try_quote(&self.folder.to_string_lossy())?.into_owned();
        output::print(&format!("\nTo preview a catalog:\n    kukla compile web1 --confdir {folder}"))?;
        output::print(&starter::next_steps(&folder))?;
        Ok(ExitCode::SUCCESS)
    }
}
