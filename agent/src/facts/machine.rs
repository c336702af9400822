//! The files that facts are read from. Tests point this at a folder that imitates another machine.

use std::cell::OnceCell;
use std::fs;
use std::path::PathBuf;

use kukla_system::command::Command;

pub(super) struct Machine {
    root: PathBuf,
    lsb: OnceCell<Option<String>>,
}

/// One line of `/proc/mounts`.
pub(super) struct Mount {
    pub device: String,
    pub path: String,
    pub filesystem: String,
    pub options: String,
}

impl Machine {
    pub fn this() -> Self {
        Self::at("/")
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), lsb: OnceCell::new() }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.program(name).is_some()
    }

    fn program(&self, name: &str) -> Option<PathBuf> {
        let paths = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].map(|folder| self.path(folder).join(name));
        paths.into_iter().find(|path| path.exists())
    }

    /// What a program prints, if the machine has it.
    pub fn output(&self, name: &str, argument: &str) -> Option<String> {
        Some(Command::new([&self.program(name)?.to_string_lossy(), argument]).output().ok()?.text().trim().into())
    }

    /// A line of `lsb_release -a`. Debian's and Ubuntu's is slow, and only repeats `os-release`, so it is not run.
    pub fn lsb(&self, key: &str) -> Option<&str> {
        let run = || if self.has_debians_lsb() { None } else { self.output("lsb_release", "-a") };
        field(self.lsb.get_or_init(run).as_ref()?, key)
    }

    pub fn has_debians_lsb(&self) -> bool {
        self.has_program("lsb_release")
            && self.read("/etc/os-release").is_some_and(|text| matches!(field(&text, "ID"), Some("debian" | "ubuntu")))
    }

    /// A file's text without the space around it; `None` if it is empty or cannot be read.
    pub fn read(&self, path: &str) -> Option<String> {
        let bytes = fs::read(self.path(path)).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn number<T: std::str::FromStr>(&self, path: &str) -> Option<T> {
        self.read(path)?.parse().ok()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_unstable();
        names
    }

    pub fn mounts(&self) -> Vec<Mount> {
        let unescape = |field: &str| {
            field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
        };
        let mount = |line: &str| {
            let mut fields = line.split(' ').map(unescape);
            let mut next = || fields.next();
            Some(Mount { device: next()?, path: next()?, filesystem: next()?, options: next()? })
        };
        self.read("/proc/self/mounts").unwrap_or_default().lines().filter_map(mount).collect()
    }
}

/// The values of the lines `key=value` or `key: value` that have this key, without quotes.
pub(super) fn fields<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| {
        let value = line.trim_start().strip_prefix(key)?.trim_start().strip_prefix(['=', ':'])?;
        Some(value.trim().trim_matches(['"', '\''])).filter(|value| !value.is_empty())
    })
}

pub(super) fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    fields(text, key).next()
}
