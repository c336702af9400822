//! `kukla module`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use kukla_agent::modules::{self, Answer, Arguments, Call, Library};
use kukla_agent::repository;
use kukla_agent::transaction::Step;
use kukla_compiler::loader::Site;
use kukla_model::publication;
use kukla_model::settings::Role;
use serde_json::json;

use crate::cli::Flags;
use crate::output;

/// Work with modules in any language
#[derive(clap::Args)]
pub struct Module {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Test(Test),
    Pack(Pack),
}

/// Put a module in the master's repository, as `Name_Version.zip` with a checksum file
#[derive(clap::Args)]
struct Pack {
    /// The module's file, or a folder of the same name that has it at the top
    path: PathBuf,
    /// Numbers with dots, such as 1.2.0; agents fetch the highest
    version: String,
    /// Write to this folder, and not to `modules` in `publishdir`
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
}

/// Run a module on this machine, and show its raw and its parsed output; --noop asks for check mode
#[derive(clap::Args)]
struct Test {
    /// The module's name, or a path with a `/` in it
    name: String,
    /// Its arguments, as `key=value` pairs or a JSON object
    #[arg(short, long, default_value = "")]
    args: String,
}

impl Module {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        match self.action {
            Action::Test(test) => test.run(flags),
            Action::Pack(pack) => pack.run(flags),
        }
    }
}

impl Pack {
    fn run(self, flags: Flags) -> Result<ExitCode> {
        let usual = flags.settings(Role::Server)?.publishdir.join(publication::MODULES);
        let archive = repository::pack(&self.path, &self.version, &self.to.unwrap_or(usual))?;
        output::print(&format!("Packed {}", archive.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Test {
    fn run(self, flags: Flags) -> Result<ExitCode> {
        let arguments: &Arguments = &self.args.parse().context("could not read --args")?;
        let site = Site::once(flags.settings(Role::User)?.into());
        let (settings, name) = (site.settings(), &self.name);
        let environment = site.environment(&settings.environment)?;
        let library = Library::new(settings, environment.modules().iter().map(|module| &module.path));
        let module =
            if name.contains('/') { modules::Module::at(name.into(), &library)? } else { library.module(name)? };
        output::print(&format!("Module: {}", module.path.display()))?;
        let step = if settings.noop { Step::Test } else { Step::Set };
        let Some(raw) = module.run(&Call { arguments, step, is_secret: false })? else {
            output::print("It was not run, because it has no check mode.")?;
            return Ok(ExitCode::SUCCESS);
        };
        output::print(&format!("\nRaw output (exit code {}):\n{}", raw.code, raw.text().trim_end()))?;
        if !raw.stderr.is_empty() {
            output::print(&format!("\nStandard error:\n{}", String::from_utf8_lossy(&raw.stderr).trim_end()))?;
        }
        let answer = Answer::parse(&raw).context("the output is neither a JSON object nor `key=value` pairs")?;
        let mut parsed = json!(answer.fields);
        (parsed["changed"], parsed["failed"]) = (answer.changed.into(), answer.failed.into());
        output::print(&format!("\nParsed output:\n{parsed:#}"))?;
        Ok(u8::from(answer.failed).into())
    }
}
