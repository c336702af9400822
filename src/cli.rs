//! Reads the command line: a command, its options, and any setting as a flag.
//!
//! There are hundreds of settings, so the parser is taught only those that the arguments mention.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use kukla_model::settings::{Flag, Role, Settings};

use crate::commands::Command;
use crate::{logging, output};

const SETTINGS_HELP: &str =
    "Every setting is also a flag: --confdir DIR, --noop, --no-splay. `kukla config` lists them.";

/// Compiles Puppet code to catalogs, serves them and applies them.
#[derive(Parser)]
#[command(name = "kukla", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show more messages
    #[arg(short, long, global = true, display_order = 100)]
    verbose: bool,
    /// Show every message
    #[arg(short, long, global = true, display_order = 100)]
    debug: bool,
}

/// The settings that were given as flags, in order.
#[derive(Clone)]
pub struct Flags(Vec<(String, String)>);

impl Flags {
    /// Gives a setting a value unless a flag does.
    pub fn or(mut self, name: &str, value: &str) -> Self {
        self.0.insert(0, (name.into(), value.into()));
        self
    }

    pub fn into_pairs(self) -> Vec<(String, String)> {
        self.0
    }

    /// Loads the settings and starts the log that they describe.
    pub fn settings(self, role: Role) -> Result<Settings> {
        let mut settings = kukla_system::load_settings(role, self.0)?;
        if role == Role::Server {
            settings = kukla_master::config::with_masters_vardir(settings)?;
        }
        output::set_colour(settings.color);
        logging::start(&settings);
        for warning in settings.warnings() {
            tracing::warn!("{warning}");
        }
        Ok(settings)
    }
}

pub fn run() -> Result<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let mentioned = mentioned_settings(&arguments);
    let matches = match with_settings(Cli::command(), &mentioned).try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) => {
            error.print()?;
            return Ok(if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
        }
    };
    let cli = Cli::from_arg_matches(&matches)?;
    let mut flags = given_flags(&matches, &mentioned);
    for (_, level) in [(cli.debug, "debug"), (cli.verbose, "info")].into_iter().filter(|&(is_given, _)| is_given) {
        flags = flags.or("log_level", level);
    }
    cli.command.run(flags)
}

/// One spelling of a setting on the command line.
#[derive(PartialEq)]
struct Mention {
    long: String,
    setting: String,
    /// What the flag means with no value. `None` if it needs one.
    alone: Option<&'static str>,
}

impl Mention {
    fn new(long: &str) -> Option<Self> {
        let name = long.replace('-', "_");
        let (setting, alone) = match (Flag::of(&name), name.strip_prefix("no_")) {
            (Some(Flag::Switch), _) => (name, Some("true")),
            (Some(Flag::Valued), _) => (name, None),
            (None, Some(name)) if Flag::of(name).is_some() => (name.to_owned(), Some("false")),
            (None, _) => return None,
        };
        Some(Self { long: long.into(), setting, alone })
    }

    fn id(&self) -> String {
        format!("--{}", self.long)
    }

    fn argument(&self) -> Arg {
        let argument = Arg::new(self.id()).long(&self.long).value_name("VALUE").action(ArgAction::Append).hide(true);
        match self.alone {
            Some("false") => argument.num_args(0).default_missing_value("false"),
            Some(value) => argument.num_args(0..=1).require_equals(true).default_missing_value(value),
            None => argument,
        }
    }
}

fn mentioned_settings(arguments: &[OsString]) -> Vec<Mention> {
    let longs = arguments.iter().filter_map(|argument| argument.to_str()?.strip_prefix("--")?.split('=').next());
    longs.collect::<std::collections::BTreeSet<_>>().into_iter().filter_map(Mention::new).collect()
}

/// A command's own option wins over a setting of the same name.
fn with_settings(command: clap::Command, mentioned: &[Mention]) -> clap::Command {
    let is_free = |mention: &&Mention| command.get_arguments().all(|own| own.get_long() != Some(&mention.long));
    let arguments: Vec<_> = mentioned.iter().filter(is_free).map(Mention::argument).collect();
    command.args(arguments).after_help(SETTINGS_HELP).mut_subcommands(|inner| with_settings(inner, mentioned))
}

fn given_flags(matches: &ArgMatches, mentioned: &[Mention]) -> Flags {
    let mut flags = Vec::new();
    for level in std::iter::successors(Some(matches), |outer| Some(outer.subcommand()?.1)) {
        let mut found = Vec::new();
        for mention in mentioned {
            if let Ok(Some(values)) = level.try_get_many::<String>(&mention.id()) {
                let places = level.indices_of(&mention.id()).into_iter().flatten();
                found.extend(places.zip(values).map(|(place, value)| (place, &mention.setting, value)));
            }
        }
        found.sort();
        flags.extend(found.into_iter().map(|(_, name, value)| (name.clone(), value.clone())));
    }
    Flags(flags)
}
