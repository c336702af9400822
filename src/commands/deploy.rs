//! `kukla deploy`.

use std::io::stdin;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kukla_master::deploy::{Abort, Begin, Deployer, Plan, Proposal, Rollback, Shown, State, Status, Tree, label};
use kukla_model::Str;
use kukla_model::settings::{Role, Settings};
use kukla_preview::deployment::{self, Source};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::Flags;
use crate::output;
use crate::views::fleet::Line;
use crate::views::{self, Format};

/// Check new code against every node, try it on canaries, and switch all masters to it at once
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Deploy {
    #[command(subcommand)]
    action: Option<Action>,
    /// The finished folder of one environment, or a git revision; with `dir:` or `git:` before it if need be
    #[arg(value_name = "DIR", required = true)]
    source: Option<String>,
    /// The environment; by default, that of the settings
    #[arg(long, value_name = "NAME")]
    environment: Option<Str>,
    /// First try it on this many nodes of each group of the diff
    #[arg(long, value_name = "N", default_value = "0")]
    canary: usize,
    /// Go on although nodes would stop compiling, modules are missing or a change has no canary
    #[arg(long)]
    force: bool,
    /// Only check it and show the diff
    #[arg(long, conflicts_with_all = ["force", "detach"])]
    noop: bool,
    /// Leave the rest to the masters once it has begun
    #[arg(long)]
    detach: bool,
    /// Ask a running master, with this machine's certificate, which must be an administrator's
    #[arg(long, value_name = "HOST[:PORT]", global = true)]
    master: Option<String>,
    /// `json` is one document, at the end
    #[arg(long, value_enum, default_value = "text", global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the deployments of each environment, and how the last one went
    Status {
        /// Show how this one went
        number: Option<usize>,
        /// Wait for the end of the last one, and exit with 1 unless it is live
        #[arg(long, conflicts_with = "number")]
        wait: bool,
    },
    /// End the deployment in progress, and put its canaries back on the old code
    Abort,
    /// Switch every node back to the code before the live deployment
    Rollback {
        /// Go back to this deployment; 0 is the environment's files in place
        #[arg(long, value_name = "NUMBER")]
        to: Option<usize>,
    },
}

/// The result of a check, in a form that a master can send.
#[derive(Serialize, Deserialize)]
struct Checked {
    plan: Plan,
    diff: serde_json::Value,
    lines: Vec<Line>,
}

impl Deploy {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = Arc::new(flags.clone().settings(Role::Server)?);
        let named = self.environment.clone().or(settings.is_flag("environment").then(|| settings.environment.clone()));
        let environment = named.clone().unwrap_or_else(|| settings.environment.clone());
        let deployer = Deployer::open(&settings, self.master.as_deref())?;
        match self.action {
            None => return self.deploy(&deployer, environment, &settings, flags),
            Some(Action::Status { wait: true, .. }) => {
                let all = deployer.ask(&Status { environment: Some(environment.clone()), number: None })?;
                let last = all.first().with_context(|| format!("`{environment}` has had no deployment"))?;
                let shown = follow(&deployer, &environment, last.deployment.number)?;
                self.format.print(&shown, views::deploy::one)?;
                return Ok(exit_code(&shown));
            }
            Some(Action::Status { number: Some(number), .. }) => {
                let shown =
                    deployer.ask(&Status { environment: Some(environment.clone()), number: Some(number) })?.pop();
                let shown = shown.with_context(|| format!("`{environment}` has no deployment {number}"))?;
                self.format.print(&shown, views::deploy::one)?;
            }
            Some(Action::Status { .. }) => {
                self.format.print(&*deployer.ask(&Status { environment: named, number: None })?, views::deploy::all)?;
            }
            Some(Action::Abort) => {
                let number = deployer.ask(&Abort { environment: environment.clone() })?;
                self.format.print(&follow(&deployer, &environment, number)?, views::deploy::one)?;
            }
            Some(Action::Rollback { to }) => {
                self.format.print(&*deployer.ask(&Rollback { environment, to })?, views::deploy::rollback)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn deploy(&self, deployer: &Deployer, environment: Str, settings: &Settings, flags: Flags) -> Result<ExitCode> {
        let source = Source::named(self.source.as_deref().unwrap_or_default())?;
        let tree = Tree::read(&source.folder, settings)?;
        let proposal = Proposal { environment, source: source.label, tree: tree.digest()?, commit: source.commit };
        if let Some(live) = deployer.serving(&proposal)? {
            tracing::info!("nothing to deploy: {} is the same code", label(live.deployment.number));
            return self.conclude(json!(null), Some(live));
        }
        deployer.upload(&tree)?;
        let Checked { plan, diff, lines } = deployer.check(&proposal, || check(flags, &proposal))?;
        if self.format == Format::Text {
            output::print_tinted(&lines)?;
            output::print("")?;
        }
        if self.noop || !self.force && !plan.objections.is_empty() {
            self.conclude(diff, None)?;
            let objections = plan.objections.join("; ");
            ensure!(objections.is_empty(), "nothing was deployed: {objections}; `--force` overrules that");
            return Ok(ExitCode::SUCCESS);
        }
        let begin =
            Begin { plan, canaries: self.canary, canary_timeout: settings.canary_timeout, is_forced: self.force };
        let (number, environment) = (deployer.ask(&begin)?, proposal.environment);
        let shown = match self.detach {
            true => deployer.ask(&Status { environment: Some(environment), number: Some(number) })?.pop(),
            false => Some(follow(deployer, &environment, number)?),
        };
        self.conclude(diff, shown)
    }

    fn conclude(&self, diff: serde_json::Value, shown: Option<Shown>) -> Result<ExitCode> {
        match (self.format, &shown) {
            (Format::Json, _) => output::print(&json!({"diff": diff, "deployment": shown}).to_string())?,
            (Format::Text, Some(shown)) => output::print_tinted(&views::deploy::one(shown))?,
            (Format::Text, None) => {}
        }
        Ok(shown.as_ref().map_or(ExitCode::SUCCESS, exit_code))
    }
}

/// What a master runs for a deployment from another machine. The proposal comes on standard input.
pub fn check_for_master(flags: Flags) -> Result<ExitCode> {
    output::print(&serde_json::to_string(&check(flags, &serde_json::from_reader(stdin())?)?)?)?;
    Ok(ExitCode::SUCCESS)
}

fn check(flags: Flags, proposal: &Proposal) -> Result<Checked> {
    let mut flags = flags.into_pairs();
    flags.retain(|(name, _)| name != "environment");
    let (report, plan) = deployment::check(kukla_system::load_settings(Role::Server, flags)?, proposal)?;
    Ok(Checked { plan, diff: serde_json::to_value(&report)?, lines: views::diff::terminal(&report) })
}

/// Says each thing once, as it happens.
fn follow(deployer: &Deployer, environment: &Str, number: usize) -> Result<Shown> {
    let mut said = kukla_model::Set::default();
    deployer.follow(environment, number, |shown| {
        for news in views::deploy::news(shown).into_iter().filter(|news| said.insert(news.clone())) {
            tracing::info!("{news}");
        }
    })
}

fn exit_code(shown: &Shown) -> ExitCode {
    let is_stopped = matches!(shown.deployment.state, State::Halted | State::Aborted | State::RolledBack);
    if is_stopped { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
