//! Init scripts: plain, or with Debian's or Red Hat's tools for the links that start them at boot.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kukla_model::report::Level;
use kukla_model::{Str, Value};
use kukla_system::command::Command;

use super::{Manager, Service, control, systemd};
use crate::providers::require_tool;
use crate::transaction::{Property, System};

const FOLDER: &str = "/etc/init.d";
/// Scripts that are not services. Some would act even on `status`.
const NOT_SERVICES: [&str; 9] = ["functions", "halt", "killall", "single", "reboot", "shutdown", "boot", "rc", "rcS"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scripts {
    Plain,
    Debian,
    RedHat,
}

impl Manager for Scripts {
    fn check(&self, system: &System) -> Result<()> {
        match self {
            Self::Plain => {
                let family = system.fact("os.family").and_then(Value::as_str);
                ensure!(
                    !matches!(family, Some("Debian" | "RedHat")),
                    "this system needs `debian`, `redhat` or `systemd`"
                );
                Ok(())
            }
            Self::Debian => {
                ensure!(!systemd::is_init(), "systemd is running");
                ["update-rc.d", "invoke-rc.d", "service"].iter().try_for_each(|tool| require_tool(tool, system))
            }
            Self::RedHat => ["chkconfig", "service"].iter().try_for_each(|tool| require_tool(tool, system)),
        }
    }

    fn names(&self) -> Result<Vec<Str>> {
        let scripts = crate::plugins::files_in(Path::new(FOLDER)).into_iter().filter(|path| which::which(path).is_ok());
        let names = scripts.filter_map(|path| path.file_name()?.to_str().map(Str::from));
        Ok(names.filter(|name| !NOT_SERVICES.contains(&name.trim_end_matches(".sh"))).collect())
    }

    fn is_running(&self, service: &Service, _: &System) -> Result<Option<bool>> {
        service.has_status.then(|| self.command(service, "status")?.succeeds()).transpose()
    }

    fn act(&self, service: &Service, action: &str) -> Result<bool> {
        let can = action != "restart" || service.has_restart;
        can.then(|| self.command(service, action)?.run()).transpose().map(|_| can)
    }

    fn enabled(&self, service: &Service, _: &System) -> Result<Option<Property>> {
        let is_enabled = match self {
            Self::Plain => return Ok(None),
            Self::Debian => is_enabled_on_debian(&service.name)?,
            Self::RedHat => Command::new(["chkconfig", &service.name]).succeeds()?,
        };
        Ok(Some(Property::new("enable", is_enabled.to_string(), service.enable)))
    }

    fn set_enabled(&self, service: &Service, system: &System) -> Result<()> {
        let name = service.name.as_str();
        let steps: &[&[&str]] = match (self, service.enable == Some("true")) {
            (Self::RedHat, true) => &[&["chkconfig", "--add", name], &["chkconfig", name, "on"]],
            (Self::RedHat, false) => &[&["chkconfig", "--level", "0123456", name, "off"]],
            (_, true) => &[&["update-rc.d", "-f", name, "remove"], &["update-rc.d", name, "defaults"]],
            (_, false) if has_sysv_rc() => &[&["update-rc.d", name, "disable"]],
            (_, false) => {
                let message = "Without the package sysv-rc the service gets its default run levels, as with Puppet";
                system.log(Level::Warning, message);
                &[&["update-rc.d", "-f", name, "remove"], &["update-rc.d", name, "defaults"]]
            }
        };
        steps.iter().try_for_each(|step| Command::new(*step).run().map(drop))
    }
}

impl Scripts {
    fn command(self, service: &Service, action: &str) -> Result<Command> {
        if self == Self::RedHat || (self == Self::Debian && action == "status") {
            return Ok(control(&["service", &service.name, action]));
        }
        let path = if service.path.is_empty() { FOLDER.into() } else { service.path.join(":") };
        let with = |suffix| path.split(':').map(move |folder| format!("{folder}/{}{suffix}", service.name));
        let script = with("").chain(with(".sh")).find(|script| Path::new(script).exists());
        Ok(control(&[&script.with_context(|| format!("there is no init script for `{}`", service.name))?, action]))
    }
}

fn has_sysv_rc() -> bool {
    let query = Command::new(["dpkg-query", "--show", "--showformat=${Version}", "sysv-rc"]);
    query.run().is_ok_and(|version| !version.is_empty())
}

/// Where the policy layer forbids or cannot tell, a service counts as enabled if four run levels start it.
pub fn is_enabled_on_debian(name: &str) -> Result<bool> {
    let starts = |link: &std::path::PathBuf| {
        link.file_name().and_then(|link| link.to_str()?.strip_prefix('S')?.get(2..)) == Some(name)
    };
    let links = "0123456S".chars().flat_map(|level| crate::plugins::files_in(Path::new(&format!("/etc/rc{level}.d"))));
    Ok(match Command::new(["invoke-rc.d", "--quiet", "--query", name, "start"]).output()?.code {
        104 | 106 => true,
        101 | 105 => links.filter(starts).count() >= 4,
        _ => false,
    })
}
