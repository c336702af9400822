//! `logdest`: the files and the syslog that get the log, beside standard error or in its place.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use kukla_model::Str;
use kukla_model::report::{self, Log};
use kukla_model::settings::Settings;
use kukla_system::terminal::printable;
use tracing::Level;

const SYSLOG: &str = "/dev/log";
/// By number. The empty ones have no name.
const FACILITIES: &str = "kern,user,mail,daemon,auth,syslog,lpr,news,uucp,cron,authpriv,ftp,,,,,\
                          local0,local1,local2,local3,local4,local5,local6,local7";

static CHOSEN: OnceLock<Destinations> = OnceLock::new();

/// Where a command's log goes.
#[derive(clap::Args)]
pub struct Logdest {
    /// Log to `console`, `syslog` or an absolute path; a file that ends in .json or .jsonl gets JSON
    #[arg(short = 'l', long, value_name = "PLACE", value_delimiter = ',')]
    logdest: Vec<Str>,
}

pub struct Destinations {
    pub has_console: bool,
    files: Vec<PathBuf>,
    syslog_facility: Option<usize>,
}

impl Logdest {
    /// The places that the flags name, or else `puppet.conf`. A file that cannot be written is an error now.
    pub fn open(&self, settings: &Settings) -> Result<Destinations> {
        let list = if self.logdest.is_empty() { &settings.logdest } else { &self.logdest };
        let mut chosen = Destinations { has_console: list.is_empty(), files: Vec::new(), syslog_facility: None };
        for place in list.iter().map(|place| place.trim()) {
            match place {
                "console" => chosen.has_console = true,
                "syslog" => chosen.syslog_facility = Some(facility(&settings.syslogfacility)?),
                path if path.starts_with('/') => {
                    open(Path::new(path)).with_context(|| format!("could not open the log {path}"))?;
                    chosen.files.push(path.into());
                }
                _ => bail!("`logdest` must be console, syslog or an absolute path, not `{place}`"),
            }
        }
        Ok(chosen)
    }
}

impl Destinations {
    /// Does the work with the log going here. An error that ends it is logged here too.
    pub fn logging<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let chosen = CHOSEN.get_or_init(|| self);
        work().inspect_err(|error| chosen.write(Level::ERROR, &format!("{error:#}")))
    }

    pub(super) fn chosen() -> Option<&'static Self> {
        CHOSEN.get()
    }

    /// What a destination cannot take goes to standard error, so that a full disk hides nothing.
    pub(super) fn write(&self, level: Level, message: &str) {
        if self.files.is_empty() && self.syslog_facility.is_none() {
            return;
        }
        let (level, name, severity) = match level {
            Level::ERROR => (report::Level::Err, "err", 3),
            Level::WARN => (report::Level::Warning, "warning", 4),
            Level::INFO => (report::Level::Notice, "notice", 5),
            Level::DEBUG => (report::Level::Info, "info", 6),
            Level::TRACE => (report::Level::Debug, "debug", 7),
        };
        let log = Log::new(level, message);
        let line = format!("{} ({name}): {}\n", log.time.strftime("%F %T +0000"), printable(message));
        let to_files = self.files.iter().map(|path| append(path, &log, &line));
        let to_syslog = self.syslog_facility.map(|facility| send(facility * 8 + severity, message));
        if to_files.chain(to_syslog).filter(Result::is_err).count() > 0 && !self.has_console {
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }
}

fn facility(name: &str) -> Result<usize> {
    let number = FACILITIES.split(',').position(|known| !known.is_empty() && known.eq_ignore_ascii_case(name));
    number.with_context(|| format!("`{name}` is not a syslog facility"))
}

/// A log may hold diffs, so a new one is not for everybody.
fn open(path: &Path) -> io::Result<File> {
    path.parent().map(|folder| DirBuilder::new().recursive(true).mode(0o755).create(folder)).transpose()?;
    File::options().append(true).create(true).mode(0o640).open(path)
}

/// The file is opened for each message, so that it can be rotated without a signal.
fn append(path: &Path, log: &Log, line: &str) -> io::Result<()> {
    let mut file = open(path)?;
    let object = || serde_json::to_string(log);
    let text = match path.extension().and_then(|extension| extension.to_str()) {
        Some("jsonl") => format!("{}\n", object()?),
        // As in Puppet, the array is left open for the next run.
        Some("json") => format!("{}\n{}\n", if file.metadata()?.len() == 0 { '[' } else { ',' }, object()?),
        _ => line.into(),
    };
    file.write_all(text.as_bytes())
}

fn send(priority: usize, message: &str) -> io::Result<()> {
    let (socket, process) = (UnixDatagram::unbound()?, std::process::id());
    socket.set_write_timeout(Some(std::time::Duration::from_secs(1)))?;
    let send_line = |line| socket.send_to(format!("<{priority}>kukla[{process}]: {line}").as_bytes(), SYSLOG).map(drop);
    printable(message).lines().try_for_each(send_line)
}
