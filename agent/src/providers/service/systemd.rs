//! systemd. Two questions cover all units; a unit that does not look as wanted is then asked by itself.

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use kukla_model::{Map, Str, Value};
use kukla_system::command::Command;

use super::{Manager, Service, scripts};
use crate::providers::require_tool;
use crate::transaction::{Property, System};

/// The group in which the catalog's units are enrolled.
pub const UNITS: &str = "systemd units";

pub struct Systemd;

/// Such as `active`, by the name in the catalog.
struct ActiveStates(Map<Str, Str>);

/// Such as `enabled`, by the name of the unit's file.
struct FileStates(Map<Str, Str>);

pub fn is_init() -> bool {
    static IS_INIT: LazyLock<bool> =
        LazyLock::new(|| std::fs::read_to_string("/proc/1/comm").is_ok_and(|name| name.contains("systemd")));
    *IS_INIT
}

impl Manager for Systemd {
    fn check(&self, system: &System) -> Result<()> {
        ensure!(is_init(), "systemd is not running");
        require_tool("systemctl", system)
    }

    fn names(&self) -> Result<Vec<Str>> {
        let table = Command::new(["systemctl", "list-unit-files", "--type=service", "--full", "--no-legend"]).run()?;
        Ok(table
            .lines()
            .filter_map(|line| line.split(' ').next())
            .filter(|name| !name.contains("@."))
            .map(Str::from)
            .collect())
    }

    fn is_running(&self, service: &Service, system: &System) -> Result<Option<bool>> {
        let expected = if service.running == Some(false) { "inactive" } else { "active" };
        if active_states(system)?.0.get(&service.name).is_some_and(|state| state == expected) {
            return Ok(Some(service.running != Some(false)));
        }
        systemctl("is-active", service).succeeds().map(Some)
    }

    fn act(&self, service: &Service, action: &str) -> Result<bool> {
        if action == "start" {
            systemctl("unmask", service).run()?;
        }
        let journal = || {
            Command::new(["journalctl", "-n", "50", "--since", "5 minutes ago", "--no-pager", "-u", &service.name])
                .run()
        };
        let outcome = systemctl(action, service).run();
        outcome.map(|_| true).map_err(|error| anyhow!("{error:#}\n{}", journal().unwrap_or_default().trim_end()))
    }

    fn make_ready(&self, service: &Service) -> Result<()> {
        let answer =
            Command::new(["systemctl", "show", "--property=NeedDaemonReload", "--", &service.name]).output()?;
        if answer.text().trim() == "NeedDaemonReload=yes" {
            Command::new(["systemctl", "daemon-reload"]).run()?;
        }
        Ok(())
    }

    fn enabled(&self, service: &Service, system: &System) -> Result<Option<Property>> {
        let expected = match service.enable {
            Some("false") => "disabled",
            Some("mask") => "masked",
            _ => "enabled",
        };
        let FileStates(listed) = &*file_states(system)?;
        let listed = file_names(&service.name).iter().find_map(|name| listed.get(name));
        if service.enable.is_some() && listed.is_some_and(|state| state == expected) {
            return Ok(Some(Property::new("enable", service.enable, service.enable)));
        }
        let answer = systemctl("is-enabled", service).output()?;
        let (state, wants_mask) = (answer.text(), service.enable == Some("mask"));
        let is_debian = system.fact("os.family").and_then(Value::as_str) == Some("Debian");
        let current = match state.trim() {
            "masked" if wants_mask => "mask",
            "indirect" => "false",
            _ if answer.code == 0 => "true",
            "" if is_debian && scripts::is_enabled_on_debian(service.name.trim_end_matches(".service"))? => "true",
            _ => "false",
        };
        let is_fixed = state.trim() == "indirect" || (state.trim() == "static" && !wants_mask);
        Ok(Some(Property { satisfied: is_fixed.then_some(true), ..Property::new("enable", current, service.enable) }))
    }

    fn set_enabled(&self, service: &Service, _: &System) -> Result<()> {
        let steps: &[&str] = match service.enable {
            Some("true") => &["unmask", "enable"],
            Some("mask") if systemctl("cat", service).succeeds()? => &["disable", "mask"],
            Some("mask") => &["mask"],
            _ => &["disable"],
        };
        steps.iter().try_for_each(|step| systemctl(step, service).run().map(drop))
    }
}

fn systemctl(action: &str, service: &Service) -> Command {
    Command::new(["systemctl", action, "--", &service.name])
}

/// An answer that does not have a line for each unit says nothing.
fn active_states(system: &System) -> Result<Rc<ActiveStates>> {
    system.prefetched("", || {
        let units = system.enrolled(UNITS);
        let text = Command::new(["systemctl", "is-active", "--"]).args(&units).output()?.text();
        let is_whole = text.lines().count() == units.len() && !units.iter().any(|unit| unit.contains(['*', '?', '[']));
        Ok(ActiveStates(units.into_iter().zip(text.lines().map(Str::from)).filter(|_| is_whole).collect()))
    })
}

/// This listing is made from the disk. `UnitFileState` would be what process 1 remembers from its last reload.
fn file_states(system: &System) -> Result<Rc<FileStates>> {
    system.prefetched("", || {
        let command = Command::new(["systemctl", "list-unit-files", "--full", "--no-legend", "--"]);
        let text = command.args(system.enrolled(UNITS).iter().flat_map(file_names)).output()?.text();
        Ok(FileStates(text.lines().filter_map(|line| line.split_whitespace().map(Str::from).next_tuple()).collect()))
    })
}

fn file_names(unit: &Str) -> [Str; 2] {
    [unit.clone(), format!("{unit}.service").into()]
}
