//! The installed ansible-core, which Python modules import and whose own modules can be run.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kukla_system::command::Command;
use kukla_system::disk;

use super::{Module, Style, text_of};
use crate::script::interpreter;

const LAUNCHER: &str = include_str!("launch.py");

pub(super) struct AnsibleCore {
    python: Vec<String>,
    /// The folder of the package `ansible`.
    package: PathBuf,
}

impl AnsibleCore {
    /// The Python of the `ansible` command comes first, because it may be in a virtual environment.
    pub fn find() -> Option<Self> {
        let script = which::which("ansible").ok().and_then(|command| disk::require(&command).ok()).unwrap_or_default();
        let own = Some(interpreter(script.as_bytes()));
        let own = own.filter(|words| words.iter().any(|word| word.contains("python")));
        let others = ["python3", "/usr/bin/python3"].map(|python| vec![python.to_owned()]);
        own.into_iter().chain(others).find_map(|python| {
            let locate = Command::in_user_locale(&python).args(["-c", LAUNCHER]);
            let package = Command { environment: Vec::new(), ..locate }.run().ok()?.trim_end().into();
            Some(Self { python, package })
        })
    }

    pub fn module(&self, name: &str) -> Option<PathBuf> {
        let name = name.strip_prefix("ansible.builtin.").unwrap_or(name);
        Some(self.package.join(format!("modules/{name}.py"))).filter(|path| path.is_file())
    }

    /// Ansible's controller gives this module its `cmd` under another name.
    pub fn is_command(&self, module: &Path) -> bool {
        self.module("command").as_deref() == Some(module)
    }

    /// Some of ansible-core's modules, such as `template` and `debug`, hold nothing but their manual.
    pub fn runnable(module: Module) -> Result<Module> {
        ensure!(module.style == Style::Python, "`{}` is part of Ansible's controller, not a module", module.name);
        Ok(module)
    }

    pub fn program(&self, module: &Path) -> Result<Vec<String>> {
        Ok([&self.python[..], &["-c".into(), LAUNCHER.into(), text_of(module)?]].concat())
    }
}
