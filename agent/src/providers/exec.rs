//! `exec`: runs a command unless one of its guards forbids it.

use std::cmp::Reverse;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use kukla_model::report::Level;
use kukla_model::{Str, Value};
use kukla_system::command::{Command, Credentials, Output, TimedOut};
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;

use super::attributes::{absolute, text};
use super::{Attributes, Prepared, Type, package};
use crate::accounts;
use crate::transaction::{AutomaticEdge, Index, Property, Provider, Refreshes, System};

pub static TYPE: Type = Type {
    name: "Exec",
    summary: "Runs a command, unless a guard says that there is no need.",
    attributes: "command creates cwd environment group logoutput onlyif path refresh refreshonly returns timeout \
                 tries try_sleep umask unless user",
    providers: &["posix", "shell"],
    prepare,
    instances: None,
};

/// What a shell returns when it cannot find a command. It is always a failure, even of a guard.
const NOT_FOUND: i32 = 127;

struct Exec {
    command: Line,
    refresh: Option<Line>,
    unless: Vec<Line>,
    only_if: Vec<Line>,
    creates: Vec<Str>,
    refresh_only: bool,
    returns: Vec<Str>,
    tries: u32,
    try_sleep: Duration,
    log_output: &'static str,
    level: Level,
    is_sensitive: bool,
    /// The values in `environment` that are sensitive.
    secrets: Vec<Str>,
    launcher: Launcher,
}

/// How each of the resource's commands is started.
struct Launcher {
    provider: &'static str,
    path: Option<String>,
    environment: Vec<Str>,
    cwd: Option<Str>,
    user: Option<Str>,
    group: Option<Str>,
    umask: Option<u32>,
    timeout: Option<Duration>,
    /// Once Puppet has met a package, Debian's tools ask no questions in any command that it runs.
    is_unattended: bool,
}

enum Line {
    Text(Str),
    /// A program and its arguments, which no shell interprets.
    Words(Vec<Str>),
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    let guards = |name| match attributes.get(name) {
        Some(Value::Array(lines)) => lines.iter().map(Line::new).collect(),
        other => other.map(Line::new).into_iter().collect::<Result<Vec<_>>>(),
    };
    let exec = Exec {
        command: attributes.get("command").map_or_else(|| Ok(Line::Text(attributes.name("name"))), Line::new)?,
        refresh: attributes.get("refresh").map(Line::new).transpose()?,
        unless: guards("unless")?,
        only_if: guards("onlyif")?,
        creates: attributes.list("creates").into_iter().map(|path| absolute("creates", path)).collect::<Result<_>>()?,
        refresh_only: attributes.strict_flag("refreshonly")?.unwrap_or(false),
        returns: if attributes.has("returns") { attributes.list("returns") } else { vec!["0".into()] },
        tries: attributes.number::<std::num::NonZeroU32>("tries")?.map_or(1, u32::from),
        try_sleep: Duration::try_from_secs_f64(attributes.number("try_sleep")?.unwrap_or(0.0))
            .context("`try_sleep`")?,
        log_output: attributes.choice("logoutput", &["true", "false", "on_failure"])?.unwrap_or("on_failure"),
        level: attributes.log_level(),
        is_sensitive: ["command", "unless", "onlyif", "refresh"].iter().any(|name| attributes.is_sensitive(name)),
        secrets: secret_settings(attributes),
        launcher: Launcher::new(attributes, system)?,
    };
    if exec.launcher.provider == "posix" && exec.launcher.path.is_none() {
        let mut programs = exec.lines().chain(&exec.refresh).map(Line::program);
        if let Some(program) = programs.find(|program| !program.starts_with('/')) {
            return Err(anyhow!("`{}` is not an absolute path, and `path` is not set", exec.shown(program)).into());
        }
    }
    Ok(Box::new(exec))
}

fn secret_settings(attributes: Attributes) -> Vec<Str> {
    let settings = if attributes.is_sensitive("environment") { attributes.list("environment") } else { Vec::new() };
    let lines = settings.iter().filter_map(|setting| setting.split_once('=')).flat_map(|(_, value)| value.lines());
    // The longest go first, since one may hold another.
    let values = lines.map(str::trim).filter(|line| !line.is_empty());
    values.sorted_by_key(|line| Reverse(line.len())).map(Str::from).collect()
}

impl Provider for Exec {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let is_due = !self.refresh_only && self.guards_allow(system)?;
        let property = Property::new("returns", "notrun", Value::array(self.returns.iter().cloned()));
        let property = property.satisfied_if(!is_due).with_message("executed successfully");
        Ok(vec![Property { event: Some("executed_command".into()), always_differs: true, ..property }])
    }

    fn write(&mut self, _: &Property, system: &System) -> Result<()> {
        self.execute(system)
    }

    fn name(&self) -> Option<Str> {
        Some(self.launcher.provider.into())
    }

    fn link(&mut self, catalog: &Index) -> Result<()> {
        self.launcher.is_unattended = catalog.of_type("Package").next().is_some();
        Ok(())
    }

    fn automatic_edges(&self, _: &Index) -> Vec<AutomaticEdge> {
        let files = self.lines().flat_map(Line::scripts).chain(self.launcher.cwd.as_deref());
        let user = self.launcher.user.iter().map(|user| AutomaticEdge::require("User", user));
        files.map(|path| AutomaticEdge::require("File", path)).chain(user).collect()
    }

    fn refreshes(&self) -> Refreshes {
        Refreshes::OnEvents
    }

    fn refresh(&mut self, system: &System) -> Result<()> {
        if !self.guards_allow(system)? {
            return Ok(());
        }
        match &self.refresh {
            Some(line) => self.run(line, system).map(drop),
            None => self.execute(system),
        }
    }
}

impl Exec {
    fn lines(&self) -> impl Iterator<Item = &Line> {
        [&self.command].into_iter().chain(&self.only_if).chain(&self.unless)
    }

    fn guards_allow(&self, system: &System) -> Result<bool> {
        if self.creates.iter().any(|path| Path::new(path.as_str()).exists()) {
            return Ok(false);
        }
        let guards = self.unless.iter().map(|line| (line, false)).chain(self.only_if.iter().map(|line| (line, true)));
        for (line, must_succeed) in guards {
            match self.run(line, system) {
                Ok(output) if (output.code == 0) == must_succeed => {}
                Ok(_) => return Ok(false),
                Err(error) if error.is::<TimedOut>() => {
                    system.log(Level::Err, format!("The guard `{}` timed out", self.shown(&line.text())));
                    return Ok(false);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    fn execute(&self, system: &System) -> Result<()> {
        let is_accepted = |output: &Output| self.returns.iter().any(|code| *code == output.code.to_string());
        let mut output = self.run(&self.command, system)?;
        for _ in 1..self.tries {
            if is_accepted(&output) {
                break;
            }
            kukla_system::deadline::sleep(self.try_sleep)?;
            output = self.run(&self.command, system)?;
        }
        if self.log_output == "true" || (self.log_output == "on_failure" && !is_accepted(&output)) {
            for line in self.shown(&output.text()).lines() {
                system.log(self.level, line);
            }
        }
        let (command, expected) = (self.command.text(), self.returns.join(","));
        ensure!(
            is_accepted(&output),
            "'{}' returned {} instead of one of [{expected}]",
            self.shown(&command),
            output.code
        );
        Ok(())
    }

    fn run(&self, line: &Line, system: &System) -> Result<Output> {
        if self.launcher.provider == "posix" && !self.launcher.can_find(line.program()) {
            bail!("could not find the command `{}`", self.shown(line.program()));
        }
        system.log(Level::Debug, format!("Executing '{}'", self.shown(&line.text())));
        let command = self.launcher.command(line, self.is_sensitive)?;
        let output = match self.launcher.credentials(system) {
            Ok(credentials) => output_of(Command { credentials, ..command })?,
            // It counts as the command's own failure, so that a guard can answer before its user has been made.
            Err(error) => {
                system.log(Level::Warning, format!("Could not start the command: {error:#}"));
                Output { code: 1, stdout: Vec::new(), stderr: Vec::new() }
            }
        };
        ensure!(output.code != NOT_FOUND, "{}", self.shown(&output.complaint()));
        Ok(output)
    }

    fn shown(&self, text: &str) -> String {
        let text = if self.is_sensitive { "[redacted]" } else { text };
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret.as_str(), "[redacted]"))
    }
}

impl Launcher {
    fn new(attributes: Attributes, system: &System) -> Result<Self> {
        let environment = attributes.list("environment");
        ensure!(environment.iter().all(|setting| setting.contains('=')), "each `environment` item must be NAME=VALUE");
        let umask = attributes.text("umask").map(|umask| {
            u32::from_str_radix(&umask, 8).ok().filter(|&bits| bits <= 0o7777).context("`umask` must be octal digits")
        });
        let seconds: f64 = attributes.number("timeout")?.unwrap_or(300.0);
        let user = attributes.unless_false("user");
        let is_self = |user: &Str| accounts::user(user).is_some_and(|user| user.uid == nix::unistd::getuid());
        let is_root = system.context.options.is_rehearsal || accounts::is_root();
        ensure!(user.as_ref().is_none_or(|user| is_root || is_self(user)), "only root can set `user`");
        Ok(Self {
            provider: attributes.choice("provider", TYPE.providers)?.unwrap_or("posix"),
            path: attributes.has("path").then(|| attributes.list("path").join(":")),
            environment,
            cwd: attributes.absolute_path("cwd")?,
            user,
            group: attributes.unless_false("group"),
            umask: umask.transpose()?,
            timeout: Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero()),
            is_unattended: false,
        })
    }

    fn can_find(&self, program: &str) -> bool {
        let is_program =
            |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
        let folders = self.path.as_deref().unwrap_or("/");
        folders.split(':').any(|folder| is_program(&Path::new(folder).join(program)))
    }

    /// A shell starts every command, since it alone can set the umask; with `exec` it then makes way for the program.
    fn command(&self, line: &Line, is_sensitive: bool) -> Result<Command> {
        let (script, words) = match line {
            Line::Text(text) if self.provider == "shell" || needs_shell(text) => (text.as_str(), Vec::new()),
            Line::Text(text) => ("exec \"$@\"", ["sh"].into_iter().chain(text.split_ascii_whitespace()).collect()),
            Line::Words(words) => ("exec \"$@\"", ["sh"].into_iter().chain(words.iter().map(Str::as_str)).collect()),
        };
        let umask = self.umask.map(|umask| format!("umask {:o}; ", umask & 0o777)).unwrap_or_default();
        let script = format!("{umask}{script}");
        let shell = Command::in_user_locale(["/bin/sh", "-c"]);
        let mut command = match is_sensitive {
            // Every user can read a process's arguments, but only its owner can read its environment.
            true => shell.args(["eval \"unset KUKLA_SCRIPT; $KUKLA_SCRIPT\""]).env("KUKLA_SCRIPT", &script),
            false => shell.args([script]),
        }
        .args(words);
        let path = self.path.iter().map(|path| ("PATH", path.as_str()));
        let unattended = package::UNATTENDED.into_iter().filter(|_| self.is_unattended);
        for (name, value) in
            unattended.chain(path).chain(self.environment.iter().filter_map(|setting| setting.split_once('=')))
        {
            command = command.env(name, value);
        }
        if let Some(cwd) = &self.cwd {
            ensure!(Path::new(cwd.as_str()).is_dir(), "the working folder {cwd} does not exist");
            command.directory = Some(cwd.as_str().into());
        }
        Ok(Command { timeout: self.timeout, merge_output: true, ..command })
    }

    fn credentials(&self, system: &System) -> Result<Credentials> {
        let group = self.group.as_ref().map(|group| accounts::group_id(group, system)).transpose()?;
        let user = self.user.as_ref().map(|user| accounts::existing_user(user)).transpose()?;
        let own = user.as_ref().map(accounts::credentials).transpose()?.unwrap_or_default();
        Ok(Credentials { group: group.or(own.group), ..own })
    }
}

impl Line {
    fn new(value: &Value) -> Result<Self> {
        match value.unwrapped() {
            Value::String(text) => Ok(Self::Text(text.clone())),
            Value::Array(_) => Ok(Self::Words(value.unwrapped().flattened().map(text).collect())),
            other => bail!("a command must be a string or an array, not {}", other.type_name()),
        }
    }

    fn text(&self) -> Str {
        match self {
            Self::Text(text) => text.clone(),
            Self::Words(words) => words.join(" ").into(),
        }
    }

    fn program(&self) -> &str {
        match self {
            Self::Text(text) => quoted(text, '"').or(quoted(text, '\'')).or(text.split(' ').next()),
            Self::Words(words) => words.first().map(Str::as_str),
        }
        .unwrap_or_default()
    }

    /// The absolute paths that start its lines.
    fn scripts(&self) -> impl Iterator<Item = &str> {
        let text = if let Self::Text(text) = self { text.as_str() } else { self.program() };
        let first_words = text.lines().filter_map(|line| quoted(line, '"').or(line.split([' ', '\t']).next()));
        first_words.filter(|word| word.starts_with('/'))
    }
}

/// The working folder is entered before the rights are given up, since the user may be unable to reach it.
fn output_of(mut command: Command) -> Result<Output> {
    let Some(folder) = command.directory.take_if(|_| command.credentials.user.is_some()) else {
        return command.output();
    };
    let before = nix::fcntl::open(".", OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
    std::env::set_current_dir(&folder).with_context(|| format!("could not enter {}", folder.display()))?;
    let output = command.output();
    nix::unistd::fchdir(before)?;
    output
}

fn quoted(text: &str, quote: char) -> Option<&str> {
    text.strip_prefix(quote)?.split_once(quote).map(|(inside, _)| inside)
}

/// Without these, Ruby runs the program itself and not the shell's builtin of the same name, which may differ.
fn needs_shell(text: &str) -> bool {
    text.contains(|character| "*?{}[]<>()~&|\\$;'`\"\n#".contains(character))
}
