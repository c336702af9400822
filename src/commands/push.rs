//! `kukla push`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kukla_agent::push::{Binary, Host, Outcome, Rollout, Transport};
use kukla_compiler::STACK_SIZE;
use kukla_masterless::push::{Order, Pusher, Work};
use kukla_model::Set;
use kukla_model::settings::{Flag, Role};

use crate::cli::Flags;
use crate::options::RolloutOptions;
use crate::views;
use crate::views::outcomes::{self, Row};

/// Compile catalogs here and apply them over ssh, to hosts that need nothing installed
#[derive(clap::Args)]
pub struct Push {
    /// [NODE=][USER@]ADDRESS[:PORT]; the catalog is NODE's, or else that of the address as it is written
    #[arg(value_name = "HOST")]
    hosts: Vec<Host>,
    /// A file with a host on each line
    #[arg(long, visible_alias = "hosts", value_name = "FILE")]
    hosts_file: Option<PathBuf>,
    /// Run this module once, in place of a catalog
    #[arg(short, long, value_name = "NAME")]
    module: Option<String>,
    /// The module's arguments, as `key=value` pairs or a JSON object
    #[arg(short, long, requires = "module")]
    args: Option<String>,
    /// Push even to a node that pulls, or whose agent is disabled
    #[arg(long)]
    force: bool,
    /// A setting for the run on each host, such as vardir=/srv/kukla
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    remote_setting: Vec<(String, String)>,
    /// How many hosts are worked on at once
    #[arg(long, value_name = "N", default_value = "16")]
    parallel: NonZeroUsize,
    #[command(flatten)]
    rollout: RolloutOptions,
    #[command(flatten, next_help_heading = "Connection")]
    connection: Connection,
}

#[derive(clap::Args)]
struct Connection {
    /// The user to log in as, where a host names none
    #[arg(short, long)]
    user: Option<String>,
    /// The port, where a host names none
    #[arg(short, long)]
    port: Option<u16>,
    /// Become root with sudo, which must not ask for a password
    #[arg(long)]
    sudo: bool,
    /// A configuration file for ssh, in place of ~/.ssh/config
    #[arg(short = 'F', long, value_name = "FILE")]
    ssh_config: Option<String>,
    /// An option for ssh, such as IdentityFile=deploy.key
    #[arg(short = 'o', long, value_name = "OPTION")]
    ssh_option: Vec<String>,
    /// Give up a host that is silent for this long; one that is running a long command is not silent
    #[arg(long, value_name = "SECONDS", default_value = "35")]
    timeout: NonZeroU64,
    /// The build of kukla to run on the hosts; by default, this one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

impl Push {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = flags.settings(Role::Server)?;
        let hosts = self.all_hosts()?;
        let work = match self.module {
            Some(name) => Work::Module(name, self.args.unwrap_or_default().parse().context("could not read --args")?),
            None => Work::Catalog,
        };
        let order = Order { work, force: self.force, remote_settings: self.remote_setting };
        let progress = views::push::Progress::new(&settings);
        let pusher = Pusher::new(settings, self.connection.transport()?, order)?;
        let rollout = Rollout { parallel: self.parallel, batches: self.rollout.batches(), stack_size: STACK_SIZE };
        let outcomes = rollout.run(&hosts, |host| {
            let tally = pusher.push(host, &|event| progress.show(host, event));
            progress.end(host, tally.as_ref().err());
            tally.map_or_else(|error| Outcome::of_error(&error), Outcome::Ran)
        })?;
        let rows: Vec<_> = hosts.iter().zip(&outcomes).map(|(host, outcome)| views::push::row(host, outcome)).collect();
        outcomes::print(self.rollout.format, "Host", &rows)?;
        Ok(self.rollout.exit_code(rows.iter().map(Row::detailed_code)))
    }

    fn all_hosts(&self) -> Result<Vec<Host>> {
        let listed = self.hosts_file.as_deref().map(Host::read_all).transpose()?.unwrap_or_default();
        let hosts: Set<_> = self.hosts.iter().cloned().chain(listed).collect();
        ensure!(!hosts.is_empty(), "there are no hosts; name some, or a file of them with --hosts-file");
        Ok(hosts.into_iter().collect())
    }
}

impl Connection {
    fn transport(self) -> Result<Transport> {
        let Self { user, port, sudo, ssh_config, ssh_option, timeout, binary } = self;
        let options = ssh_option.into_iter().map(|option| ["-o".into(), option]);
        let ssh_arguments = ssh_config.map(|file| ["-F".into(), file]).into_iter().chain(options).flatten().collect();
        // This name stays right even if the file is replaced during the push.
        let binary = Binary::at(binary.unwrap_or_else(|| "/proc/self/exe".into()))?;
        Ok(Transport { binary, ssh_arguments, user, port, sudo, timeout: Duration::from_secs(timeout.get()) })
    }
}

fn setting(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write NAME=VALUE")?;
    ensure!(Flag::of(name).is_some(), "there is no setting `{name}`");
    Ok((name.into(), value.into()))
}
