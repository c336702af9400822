//! `kukla test`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use kukla_authoring::test::{Options, Runner, Suite, watch};
use kukla_compiler::error::Colour;
use kukla_model::settings::{Role, Settings};

use crate::cli::Flags;
use crate::output;

/// Run a module's rspec-puppet specs, without Puppet
#[derive(clap::Args)]
pub struct Test {
    /// Modules, folders of specs, or spec files, which may end in :LINE or [ID]
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<String>,
    /// One of RSpec's formats: progress, documentation, json, html, failures, or a formatter's class
    #[arg(short, long, value_name = "FORMAT")]
    format: Vec<String>,
    /// Write the last format to this file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only the examples whose full name holds this text
    #[arg(short, long, value_name = "TEXT")]
    example: Vec<String>,
    /// Only the examples whose full name matches this
    #[arg(short = 'E', long, value_name = "REGEX")]
    example_matches: Vec<String>,
    /// Only the examples with this tag, or with ~TAG those without it
    #[arg(short, long, value_name = "TAG[:VALUE]")]
    tag: Vec<String>,
    /// Stop after this many failures
    #[arg(long, value_name = "COUNT", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    fail_fast: Option<NonZero<usize>>,
    /// Only the examples that failed last time, where the suite keeps a record of that
    #[arg(long)]
    only_failures: bool,
    /// The order of the examples: defined, rand or rand:SEED
    #[arg(long, value_name = "ORDER")]
    order: Option<String>,
    /// The same as --order rand:SEED
    #[arg(long, value_name = "SEED")]
    seed: Option<u64>,
    /// List the examples without running them
    #[arg(long)]
    dry_run: bool,
    /// Load this Ruby file first
    #[arg(short, long, value_name = "FILE")]
    require: Vec<String>,
    /// How many processes run spec files; by default one for each core, if the suite is large
    #[arg(short, long, value_name = "COUNT")]
    jobs: Option<NonZero<usize>>,
    /// Run again what each edit affects
    #[arg(long)]
    watch: bool,
    /// Succeed even if some examples need Puppet itself
    #[arg(long)]
    allow_unsupported: bool,
    /// Any other options of RSpec
    #[arg(last = true, value_name = "RSPEC_OPTION")]
    more: Vec<String>,
}

impl Test {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        // This machine's puppet.conf has no say in a test, and a spec that provokes a warning does not print it.
        let settings = flags.or("config", "/dev/null").or("log_level", "err").settings(Role::Server)?;
        let suites = Suite::of_arguments(&self.paths)?;
        let is_plain = !self.watch && self.out.is_none() && !self.format.iter().any(|it| "json".starts_with(it));
        ensure!(suites.len() == 1 || is_plain, "`--watch`, `--out` and JSON are for one module at a time");
        let options = Options {
            arguments: self.rspec_arguments(&settings)?,
            jobs: self.jobs.map(usize::from),
            allows_unsupported: self.allow_unsupported,
            notes_reads: self.watch,
        };
        let runner = Runner::new(settings, options)?;
        let mut status = 0;
        for suite in suites.iter().take_while(|_| !runner.is_interrupted()) {
            if suites.len() > 1 {
                eprintln!("{}", suite.root.display());
            }
            if suite.left_out > 0 {
                eprintln!(
                    "spec files that are not run, as they test Ruby types, providers or facts: {}",
                    suite.left_out
                );
            }
            if self.watch {
                watch(&runner, suite, |news| eprintln!("{news}"))?;
            } else {
                status = status.max(runner.run(suite)?.status);
            }
        }
        Ok(status.into())
    }

    fn rspec_arguments(&self, settings: &Settings) -> Result<Vec<String>> {
        let out = self.out.as_ref().map(std::path::absolute).transpose()?;
        let valued = [
            ("require", self.require.clone()),
            ("format", self.format.clone()),
            ("out", out.iter().map(|path| path.display().to_string()).collect()),
            ("example", self.example.clone()),
            ("example-matches", self.example_matches.clone()),
            ("tag", self.tag.clone()),
            ("fail-fast", self.fail_fast.iter().map(ToString::to_string).collect()),
            ("order", self.order.iter().cloned().collect()),
            ("seed", self.seed.iter().map(ToString::to_string).collect()),
        ];
        let is_coloured = output::colour(&std::io::stdout()) == Colour::Ansi;
        let switches = [
            ("--only-failures", self.only_failures),
            ("--dry-run", self.dry_run),
            (if is_coloured { "--force-color" } else { "--no-color" }, settings.is_given("color")),
        ];
        let valued = valued.iter().flat_map(|(name, values)| values.iter().map(move |it| format!("--{name}={it}")));
        let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(switch, _)| switch.to_owned());
        Ok(valued.chain(switches).chain(self.more.iter().cloned()).collect())
    }
}
