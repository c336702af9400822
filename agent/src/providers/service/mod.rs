//! `service`: starts, stops, restarts and enables. A command that the resource gives wins over its manager's.

mod scripts;
mod systemd;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kukla_model::catalog::Resource;
use kukla_model::regex::Regex;
use kukla_model::{Map, Str, Value};
use kukla_system::command::Command;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub use systemd::is_init as has_systemd;

use super::attributes::not_an_option;
use super::{Attributes, Prepared, Type, named};
use crate::transaction::{Index, Property, Provider, Refreshes, Refusal, System};

pub static TYPE: Type = Type {
    name: "Service",
    summary: "Keeps a service running or stopped, and enabled or not. A refresh restarts it.",
    attributes: "ensure enable binary hasrestart hasstatus path pattern restart start status stop",
    providers: &["systemd", "debian", "redhat", "init", "base"],
    prepare,
    instances: Some(instances),
};

/// A way to run services. With no methods of its own it is `base`, which knows only the resource's commands.
trait Manager {
    fn check(&self, _system: &System) -> Result<()> {
        Ok(())
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(Vec::new())
    }

    /// `None` leaves it to the process table.
    fn is_running(&self, _service: &Service, _system: &System) -> Result<Option<bool>> {
        Ok(None)
    }

    /// Does `start`, `stop` or `restart`. False if the manager has no way to.
    fn act(&self, _service: &Service, _action: &str) -> Result<bool> {
        Ok(false)
    }

    /// Called before a start or a restart, whoever does it.
    fn make_ready(&self, _service: &Service) -> Result<()> {
        Ok(())
    }

    /// The property `enable`, if the manager has it.
    fn enabled(&self, _service: &Service, _system: &System) -> Result<Option<Property>> {
        Ok(None)
    }

    fn set_enabled(&self, service: &Service, _system: &System) -> Result<()> {
        bail!("the provider `{}` cannot enable a service", service.provider)
    }
}

struct Base;

impl Manager for Base {}

struct Service {
    name: Str,
    provider: &'static str,
    manager: &'static dyn Manager,
    running: Option<bool>,
    /// `true`, `false` or `mask`.
    enable: Option<&'static str>,
    /// By action: `start`, `stop`, `restart`, `status`.
    commands: Map<&'static str, Str>,
    binary: Option<Str>,
    pattern: Str,
    path: Vec<Str>,
    has_status: bool,
    has_restart: bool,
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    let provider = attributes.choice("provider", TYPE.providers)?.map_or_else(|| default_provider(system), Ok)?;
    let name = not_an_option(attributes.name("name"))?;
    let running = attributes.choice("ensure", &["running", "stopped", "true", "false"])?;
    let enable = attributes.choice("enable", &["true", "false", "mask"])?;
    if enable == Some("mask") && provider != "systemd" {
        return Err(anyhow!("the provider `{provider}` cannot mask a service").into());
    }
    if provider == "systemd" {
        system.enrol(systemd::UNITS, &name);
    }
    let command = |name| attributes.unless_false(name).map(|_| Str::from(attributes.list(name).join(" ")));
    Ok(Box::new(Service {
        provider,
        manager: manager(provider),
        running: running.map(|word| matches!(word, "running" | "true")),
        enable,
        commands: ["start", "stop", "restart", "status"]
            .into_iter()
            .filter_map(|action| Some((action, command(action)?)))
            .collect(),
        binary: command("binary"),
        pattern: attributes.unless_false("pattern").or_else(|| command("binary")).unwrap_or_else(|| name.clone()),
        path: attributes.list("path"),
        has_status: attributes.strict_flag("hasstatus")?.unwrap_or(true),
        has_restart: attributes.strict_flag("hasrestart")?.unwrap_or(false),
        name,
    }))
}

fn instances(_: &Index, system: &System) -> Result<Vec<Resource>> {
    Ok(manager(default_provider(system)?).names()?.iter().map(|name| named("Service", name)).collect())
}

fn manager(provider: &str) -> &'static dyn Manager {
    match provider {
        "systemd" => &systemd::Systemd,
        "debian" => &scripts::Scripts::Debian,
        "redhat" => &scripts::Scripts::RedHat,
        "init" => &scripts::Scripts::Plain,
        _ => &Base,
    }
}

fn default_provider(system: &System) -> Result<&'static str, Refusal> {
    match system.fact("os.family").and_then(Value::as_str) {
        _ if systemd::is_init() => Ok("systemd"),
        Some("Debian") => Ok("debian"),
        Some("RedHat") => Ok("redhat"),
        _ if std::path::Path::new("/sbin/openrc-run").exists() => {
            Err(Refusal::Unsupported("OpenRC is not native".into()))
        }
        _ => Ok("init"),
    }
}

impl Provider for Service {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let mut properties = Vec::new();
        if let Some(running) = self.running {
            let property = Property::new("ensure", word(self.is_running(system)?), word(running));
            let event = Some(if running { "service_started" } else { "service_stopped" }.into());
            properties.push(Property { replaces_refresh: running, event, ..property });
        }
        if self.enable.is_some() {
            let event = Some(if self.enable == Some("true") { "service_enabled" } else { "service_disabled" }.into());
            properties.extend(self.manager.enabled(self, system)?.map(|property| Property { event, ..property }));
        }
        Ok(properties)
    }

    /// A change of `ensure` is the only one that the engine makes, so it brings `enable` along.
    fn write(&mut self, property: &Property, system: &System) -> Result<()> {
        if property.name == "ensure" {
            self.act(if self.running == Some(true) { "start" } else { "stop" })?;
            system.forget_prefetched();
            if self.enable.is_none() || !self.manager.enabled(self, system)?.is_some_and(|enable| enable.differs()) {
                return Ok(());
            }
        }
        self.manager.set_enabled(self, system)
    }

    fn name(&self) -> Option<Str> {
        Some(self.provider.into())
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        self.manager.check(system).with_context(|| format!("the provider `{}` does not work here", self.provider))
    }

    fn refreshes(&self) -> Refreshes {
        Refreshes::OnEvents
    }

    fn refresh(&mut self, system: &System) -> Result<()> {
        if self.is_running(system)? { self.act("restart") } else { Ok(()) }
    }

    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        let enable = self.manager.enabled(self, system)?.map(|property| (property.name, property.current));
        Ok([("ensure".into(), word(self.is_running(system)?).into())].into_iter().chain(enable).collect())
    }
}

impl Service {
    fn is_running(&self, system: &System) -> Result<bool> {
        match self.commands.get("status") {
            Some(line) => own_command(line).succeeds(),
            None => self.manager.is_running(self, system)?.map_or_else(|| Ok(self.process()?.is_some()), Ok),
        }
    }

    fn act(&self, action: &str) -> Result<()> {
        if action != "stop" {
            self.manager.make_ready(self)?;
        }
        if let Some(line) = self.commands.get(action) {
            ensure!(!line.is_empty(), "`{action}` is empty");
            return own_command(line).run().map(drop);
        }
        match action {
            _ if self.manager.act(self, action)? => Ok(()),
            "restart" => self.act("stop").and_then(|()| self.act("start")),
            "stop" => self.process()?.map_or(Ok(()), |process| Ok(kill(process, Signal::SIGTERM)?)),
            _ => own_command(self.binary.as_ref().context("the service needs `start` or `binary`")?).run().map(drop),
        }
    }

    /// The first process whose line in `ps -ef` matches the pattern.
    fn process(&self) -> Result<Option<Pid>> {
        let pattern = Regex::new(&self.pattern)?;
        for line in Command::new(["ps", "-ef"]).run()?.lines().skip(1) {
            let id = line.split_whitespace().nth(1).and_then(|id| id.parse().ok()).map(Pid::from_raw);
            if id != Some(Pid::this()) && pattern.is_match(line)? {
                return Ok(id);
            }
        }
        Ok(None)
    }
}

/// A daemon inherits the locale of what starts it, so it is left as it is.
fn control(words: &[&str]) -> Command {
    Command::in_user_locale(words)
}

fn own_command(line: &str) -> Command {
    control(&["/bin/sh", "-c", line])
}

fn word(is_running: bool) -> &'static str {
    if is_running { "running" } else { "stopped" }
}
