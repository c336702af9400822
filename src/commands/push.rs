//! `kukla push`.

use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kukla_agent::push::{Binary, Execution, Host, HostResult, Rollout, Transport};
use kukla_compiler::STACK_SIZE;
use kukla_master::fleet::Term;
use kukla_masterless::push::{Order, Pusher, Work};
use kukla_masterless::task::{self, Task};
use kukla_model::settings::{Flag, Role, Settings};
use kukla_model::{Set, text_file};

use crate::cli::Flags;
use crate::options::{RolloutOptions, StoreOptions};
use crate::views::outcomes::{self, Row};
use crate::views::push::Progress;

/// Compile catalogs here and apply them over ssh, or run a command or a task, on hosts that need nothing installed
#[derive(clap::Args)]
pub struct Push {
    #[command(flatten)]
    hosts: Hosts,
    /// Run this line with each host's /bin/sh, in place of a catalog
    #[arg(short, long, value_name = "LINE", conflicts_with = "takes_args")]
    command: Option<String>,
    /// Run this Ansible module once, in place of a catalog
    #[arg(short, long, value_name = "NAME", group = "takes_args")]
    module: Option<String>,
    /// Run this task of a Puppet module, in place of a catalog
    #[arg(short, long, value_name = "MODULE[::TASK]", group = "takes_args")]
    task: Option<String>,
    /// The arguments of the module or the task: `key=value` pairs, a JSON object, or @FILE with either
    #[arg(short, long, requires = "takes_args")]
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
    #[command(flatten, next_help_heading = "Tasks")]
    task_options: TaskOptions,
}

#[derive(clap::Args)]
struct Hosts {
    /// [NODE=][USER@]ADDRESS[:PORT], or `-` to read them from standard input; the catalog is NODE's, or else that of
    /// the address as it is written
    #[arg(value_name = "HOST")]
    named: Vec<String>,
    /// A file with a host on each line
    #[arg(long, visible_alias = "hosts", value_name = "FILE")]
    hosts_file: Option<PathBuf>,
    /// The nodes that this query finds, in PQL or the AST form
    #[arg(long)]
    query: Option<String>,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Args)]
struct TaskOptions {
    /// A feature that the hosts have, such as puppet-agent, by which a task's implementation is chosen
    #[arg(long, value_name = "NAME", requires = "task")]
    feature: Vec<String>,
    /// The program that runs tasks with an extension, such as rb=/usr/bin/ruby
    #[arg(long, value_name = "EXTENSION=PROGRAM", requires = "task", value_parser = pair)]
    interpreter: Vec<(String, String)>,
    /// Show a result's `_sensitive`, and the values of sensitive parameters in it
    #[arg(long, requires = "task")]
    show_secrets: bool,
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
        let settings = Arc::new(flags.settings(Role::Server)?);
        let hosts = self.hosts.all(&settings)?;
        let arguments = match self.args.as_deref().and_then(|text| text.strip_prefix('@')) {
            Some(file) => text_file::require(file.as_ref())?,
            None => self.args.unwrap_or_default(),
        };
        let transport = self.connection.transport()?;
        let progress = Progress::new(&settings, self.rollout.format);
        let rollout = Rollout { parallel: self.parallel, batches: self.rollout.batches(), stack_size: STACK_SIZE };
        let on_each_host = |work: &(dyn Fn(&Host) -> Result<HostResult> + Sync)| {
            rollout.run(&hosts, |host| {
                let ending = work(host);
                progress.end(host, &ending);
                ending.unwrap_or_else(|error| HostResult::of_error(&error))
            })
        };
        let outcomes = if let Some(line) = &self.command {
            ensure!(!settings.noop, "a command cannot be run with noop");
            on_each_host(&|host| Execution::of_command(&transport, host, line).map(HostResult::Executed))?
        } else if let Some(name) = self.task {
            let TaskOptions { feature: features, interpreter: interpreters, show_secrets: shows_secrets } =
                self.task_options;
            let task =
                Task::prepare(settings, &task::Request { name, arguments, features, interpreters, shows_secrets })?;
            on_each_host(&|host| task.run(&transport, host).map(HostResult::Executed))?
        } else {
            let work = match self.module {
                Some(name) => Work::Module(name, arguments.parse().context("could not read --args")?),
                None => Work::Catalog,
            };
            let order = Order { work, force: self.force, remote_settings: self.remote_setting };
            let pusher = Pusher::new(Arc::unwrap_or_clone(settings), transport, order)?;
            on_each_host(&|host| pusher.push(host, &|event| progress.show(host, event)).map(HostResult::Ran))?
        };
        let rows: Vec<_> = hosts.iter().zip(outcomes).map(|(host, outcome)| progress.row(host, outcome)).collect();
        outcomes::print(self.rollout.format, "Host", &rows)?;
        Ok(self.rollout.exit_code(rows.iter().map(Row::detailed_code)))
    }
}

impl Hosts {
    fn all(&self, settings: &Arc<Settings>) -> Result<Vec<Host>> {
        let mut hosts = Set::default();
        for name in &self.named {
            hosts.extend(if name == "-" { listed_in(name.as_ref())? } else { vec![name.parse()?] });
        }
        if let Some(path) = &self.hosts_file {
            hosts.extend(listed_in(path)?);
        }
        ensure!(self.query.is_some() || self.store.master().is_none(), "--master is only for --query");
        if let Some(query) = &self.query {
            for node in self.store.names(settings, Term::Query(query.clone()))? {
                hosts.insert(Host::of_node(&node)?);
            }
        }
        ensure!(!hosts.is_empty(), "there are no hosts; name some, or give --hosts-file or --query");
        Ok(hosts.into_iter().collect())
    }
}

fn listed_in(path: &Path) -> Result<Vec<Host>> {
    if path == "-" {
        Host::all_in(&io::read_to_string(io::stdin()).context("could not read standard input")?, "standard input")
    } else {
        Host::all_in(&text_file::require(path)?, path.display())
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
    let (name, value) = pair(text)?;
    ensure!(Flag::of(&name).is_some(), "there is no setting `{name}`");
    Ok((name, value))
}

fn pair(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write it with `=`")?;
    Ok((name.into(), value.into()))
}
