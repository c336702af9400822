//! `kukla manual`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{Cli, Flags};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/kukla"),
    (Shell::Zsh, "zsh/vendor-completions/_kukla"),
    (Shell::Fish, "fish/vendor_completions.d/kukla.fish"),
];

/// Write the man pages and the completions for bash, zsh and fish
#[derive(clap::Args)]
pub struct Manual {
    /// A folder such as /usr/local/share or ~/.local/share
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Manual {
    pub fn run(self, _: Flags) -> Result<ExitCode> {
        self.write().with_context(|| format!("could not write in {}", self.folder.display()))?;
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self) -> Result<()> {
        let pages = self.folder.join("man/man1");
        fs::create_dir_all(&pages)?;
        clap_mangen::generate_to(Cli::command(), pages)?;
        COMPLETIONS.into_iter().try_for_each(|(shell, name)| {
            let path = self.folder.join(name);
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kukla", &mut script);
            Ok(fs::write(path, script)?)
        })
    }
}
