//! `kukla agent`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_agent::run;
use kukla_masterless::deferred;
use kukla_model::settings::{Role, Settings};

use crate::cli::Flags;
use crate::logging::Logdest;

/// Fetch this node's catalog from the master and apply it, every `runinterval`
#[derive(clap::Args)]
pub struct Agent {
    /// Run once and at once, with more messages, diffs and detailed exit codes, and never from the stored catalog
    #[arg(short, long)]
    test: bool,
    /// Run once, then exit
    #[arg(short, long, overrides_with = "onetime")]
    onetime: bool,
    /// Exit 2 after changes, 4 after failures and 6 after both
    #[arg(long)]
    detailed_exitcodes: bool,
    /// Stop runs on this node until --enable
    #[arg(long, value_name = "REASON", num_args = 0..=1, default_missing_value = "reason not specified")]
    disable: Option<String>,
    /// Let runs happen again
    #[arg(long, conflicts_with = "disable")]
    enable: bool,
    /// The same as --waitforcert
    #[arg(short = 'w', value_name = "SECONDS")]
    wait: Option<String>,
    /// The same as --environment
    #[arg(short = 'E', value_name = "NAME")]
    wanted_environment: Option<String>,
    #[command(flatten)]
    logdest: Logdest,
}

impl Agent {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings =
            self.implied().fold(flags, |flags, (name, value)| flags.or(name, value)).settings(Role::Agent)?;
        let mut destinations = self.logdest.open(&settings)?;
        // Whoever asks for more messages, as `--test` does, wants to see them.
        destinations.has_console |= settings.is_flag("log_level");
        destinations.logging(|| self.work(settings))
    }

    fn work(&self, settings: Settings) -> Result<ExitCode> {
        if let Some(reason) = &self.disable {
            run::disable(&settings, reason)?;
        } else if self.enable {
            run::enable(&settings)?;
        } else if settings.onetime {
            let code = run::Agent { settings, resolver: deferred::resolver }.run_once()?.exit_code();
            return Ok(if self.test || self.detailed_exitcodes || code == 1 { code.into() } else { ExitCode::SUCCESS });
        } else {
            run::Agent { settings, resolver: deferred::resolver }.run_periodically()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The settings that the options stand for.
    fn implied(&self) -> impl Iterator<Item = (&str, &str)> {
        let test = [("log_level", "info"), ("usecacheonfailure", "false"), ("splay", "false"), ("show_diff", "true")];
        let others = [
            ("onetime", (self.test || self.onetime).then_some("true")),
            ("waitforcert", self.wait.as_deref()),
            ("environment", self.wanted_environment.as_deref()),
        ];
        test.into_iter()
            .filter(|_| self.test)
            .chain(others.into_iter().filter_map(|(name, value)| Some((name, value?))))
    }
}
