//! `kukla ca`. It works on the master's database, whether or not the master is running.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kukla_master::ca::{Authority, Cadir, KeyRecord, KeyTerms, Permissions, Status};
use kukla_master::config::Config;
use kukla_master::db::Location;
use kukla_master::state;
use kukla_master::store::Store;
use kukla_master::x509::Serial;
use kukla_model::Str;
use kukla_model::settings::{Kind, Role};

use crate::cli::Flags;
use crate::output;
use crate::views::Format;

/// Manage certificates and registration keys
#[derive(clap::Args)]
pub struct Ca {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    List(List),
    Sign(Sign),
    Revoke(Revoke),
    Clean(Clean),
    Key(Key),
    Grant(Grant),
    /// Print a credential that can ask what the master knows of the nodes, and can change nothing
    Reader {
        /// What to list and revoke it by, such as `ci`
        name: String,
        /// How long it lasts; `ca_ttl` by default
        #[arg(long, value_parser = duration)]
        ttl: Option<Duration>,
    },
    /// Write the CA as Puppet Server's files
    Export {
        /// The folder to write; `cadir` by default
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
}

/// Revoke every certificate of these nodes
#[derive(clap::Args)]
struct Revoke {
    #[arg(value_name = "NAME", required_unless_present = "serial")]
    names: Vec<String>,
    /// Revoke the certificate with this serial, in hexadecimal, even if it is not on record
    #[arg(long, value_name = "SERIAL", value_delimiter = ',', value_parser = serial)]
    serial: Vec<Serial>,
}

/// Revoke and forget these nodes' certificates, requests and exports, so that the names can enrol again
#[derive(clap::Args)]
struct Clean {
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Clean the master's own name too
    #[arg(long)]
    force: bool,
}

/// Show or change the named configurations that these nodes may pull
#[derive(clap::Args)]
struct Grant {
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Let them pull these too, with commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = configuration)]
    add: Vec<Str>,
    /// Let them pull these no longer
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = configuration)]
    remove: Vec<Str>,
}

/// Show the requests that wait to be signed
#[derive(clap::Args)]
struct List {
    /// Show these nodes, signed or not
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show certificates too
    #[arg(long, short)]
    all: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Sign waiting requests
#[derive(clap::Args)]
struct Sign {
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// Sign every waiting request
    #[arg(long, short, conflicts_with = "names")]
    all: bool,
    /// Grant the alternative names that a request asks for
    #[arg(long)]
    allow_alt_names: bool,
    /// Grant the authorization extensions that a request asks for
    #[arg(long)]
    allow_authorization_extensions: bool,
    /// How long the certificates last; `ca_ttl` by default
    #[arg(long, value_parser = duration)]
    ttl: Option<Duration>,
}

/// Make a registration key: a node that presents it is signed at once
#[derive(clap::Args)]
struct Key {
    /// The names that it signs, such as 'web*.example.com'. A key for one exact name can enrol that node again
    #[arg(long, default_value = "*")]
    pattern: String,
    /// How long it can be used
    #[arg(long, default_value = "1d", value_parser = duration)]
    ttl: Duration,
    /// How many nodes can use it
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u32).range(1..))]
    uses: u32,
    /// The named configurations that its nodes may pull, with commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = configuration)]
    configurations: Vec<Str>,
    /// Show the keys that can still be used, instead
    #[arg(long, conflicts_with = "delete")]
    list: bool,
    /// Withdraw a key, instead
    #[arg(long, value_name = "ID")]
    delete: Option<String>,
}

impl Ca {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let config = Arc::new(Config::load(flags.settings(Role::Server)?)?);
        let authority = self.open(&config)?;
        match self.action {
            Action::List(list) => list.run(&authority)?,
            Action::Sign(sign) => return sign.run(&authority),
            Action::Key(key) => key.run(&authority)?,
            Action::Grant(grant) => grant.run(&authority)?,
            Action::Reader { name, ttl } => output::print(authority.create_reader(&name, ttl)?.trim_end())?,
            Action::Revoke(revoke) => revoke.run(&authority)?,
            Action::Clean(Clean { names, force }) => {
                if !force {
                    authority.check_is_not_own(&names)?;
                }
                let unknown = authority.clean(&names)?;
                if let Some(store) = Store::open_existing(&config.settings)? {
                    names.iter().try_for_each(|name| store.retire(name).map(drop))?;
                }
                let mut known = names.iter().filter(|name| !unknown.contains(&name.as_str()));
                known.try_for_each(|name| output::print(&format!("Cleaned {name}")))?;
                ensure!(unknown.is_empty(), "there is no certificate or request of {}", unknown.join(", "));
            }
            Action::Export { folder } => {
                let cadir = folder.map_or_else(|| Ok(Cadir::configured(&config.settings)), |it| Cadir::at(&it))?;
                authority.export(&cadir)?;
                output::print(&format!("Wrote the CA to {}", cadir.root.display()))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A key may be wanted before the master first starts. Nothing else makes a CA, or an empty database.
    fn open(&self, config: &Arc<Config>) -> Result<Authority> {
        ensure!(config.ca.is_enabled, "the CA is off on this master; run this on the one that is the CA");
        let database = || state::open(&config.settings);
        if matches!(self.action, Action::Key(Key { list: false, delete: None, .. })) {
            return Authority::open_or_create(config, &database()?);
        }
        let none = format!("{} has no CA yet; `kukla master` makes one", config.settings.confdir.display());
        if matches!(Location::configured(&config.settings), Location::File(path) if !path.exists())
            && !config.settings.cadir.exists()
        {
            bail!(none);
        }
        Authority::open(config, &database()?)?.context(none)
    }
}

impl List {
    fn run(&self, authority: &Authority) -> Result<()> {
        let named =
            |name| authority.status(name)?.with_context(|| format!("there is no certificate or request of {name}"));
        let statuses = match (self.names.as_slice(), self.all) {
            ([], true) => authority.statuses()?,
            ([], false) => authority.waiting()?,
            (names, _) => names.iter().map(|name| named(name.as_str())).collect::<Result<_>>()?,
        };
        let width = statuses.iter().map(|status| status.name.len()).max().unwrap_or(0);
        match self.format {
            Format::Json => output::print(&serde_json::to_string_pretty(&statuses)?)?,
            Format::Text if statuses.is_empty() => eprintln!("No request is waiting; `--all` shows certificates too."),
            Format::Text => statuses.iter().try_for_each(|status| output::print(&status_line(status, width)))?,
        }
        Ok(())
    }
}

fn status_line(status: &Status, width: usize) -> String {
    let Status { name, state, fingerprint, .. } = status;
    let expiry = status.not_after.iter().map(|time| format!("until {time}"));
    let details: String = expiry.chain(status.claims()).map(|detail| format!("  {detail}")).collect();
    format!("{:9}  {name:width$}  (SHA256) {fingerprint}{details}", state.as_str(), name = name.as_str())
}

impl Sign {
    /// A request that is refused does not hold up the others.
    fn run(self, authority: &Authority) -> Result<ExitCode> {
        let permissions = Permissions {
            alt_names: self.allow_alt_names,
            authorization_extensions: self.allow_authorization_extensions,
        };
        let names =
            if self.all { authority.waiting()?.iter().map(|it| it.name.to_string()).collect() } else { self.names };
        let mut code = ExitCode::SUCCESS;
        for name in names {
            match authority.sign(&name, permissions, self.ttl) {
                Ok(certificate) => output::print(&format!("Signed {name}, with serial {}", certificate.serial))?,
                Err(error) => code = output::fail(&error),
            }
        }
        Ok(code)
    }
}

impl Revoke {
    fn run(self, authority: &Authority) -> Result<()> {
        for serial in &self.serial {
            let name = authority.revoke_serial(serial)?;
            output::print(&format!("Revoked {serial}, of {}", name.as_deref().unwrap_or("no name on record")))?;
        }
        let unknown = authority.revoke(&self.names)?;
        for name in self.names.iter().filter(|name| !unknown.contains(&name.as_str())) {
            output::print(&format!("Revoked {name}"))?;
        }
        ensure!(
            unknown.is_empty(),
            "no certificate of {} is on record; one that was lost with a restore is now revoked as soon as it is shown",
            unknown.join(", ")
        );
        Ok(())
    }
}

/// As `ca sign` or OpenSSL prints one.
fn serial(text: &str) -> Result<Serial> {
    let serial = Serial::from_hex(&text.trim_start_matches("0x").replace(':', ""))?;
    ensure!(serial.to_bytes().len() <= 20, "a serial has at most 20 bytes");
    Ok(serial)
}

impl Key {
    fn run(self, authority: &Authority) -> Result<()> {
        if let Some(id) = &self.delete {
            authority.delete_key(id)?;
            output::print(&format!("Withdrew the key {id}"))?;
        } else if self.list {
            authority.keys()?.iter().try_for_each(|key| output::print(&key_line(key)))?;
        } else {
            let Self { pattern, ttl, uses, configurations, .. } = self;
            let (key, record) = authority.create_key(&KeyTerms { pattern, ttl, uses, configurations })?;
            eprintln!("{}", key_line(&record));
            output::print(&key.reveal())?;
        }
        Ok(())
    }
}

impl Grant {
    fn run(self, authority: &Authority) -> Result<()> {
        for name in &self.names {
            let granted = authority.change_grants(name, &self.add, &self.remove)?;
            let list = if granted.is_empty() { "nothing".into() } else { granted.join(", ") };
            output::print(&format!("{name} may pull {list}"))?;
        }
        if !(self.add.is_empty() && self.remove.is_empty()) {
            eprintln!("Publish again each of these configurations that holds secrets.");
        }
        Ok(())
    }
}

fn configuration(name: &str) -> Result<Str> {
    kukla_model::publication::check_name(name.trim()).map(|()| name.trim().into())
}

fn key_line(KeyRecord { id, pattern, expires, uses_left, configurations }: &KeyRecord) -> String {
    let pulls =
        if configurations.is_empty() { String::new() } else { format!("  may pull: {}", configurations.join(",")) };
    format!("id: {id}  names: {pattern}  uses left: {uses_left}  expires: {expires}{pulls}")
}

fn duration(text: &str) -> Result<Duration, String> {
    Duration::parse(text).ok_or_else(|| format!("it must be {}", Duration::KIND))
}
