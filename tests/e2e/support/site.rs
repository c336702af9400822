//! A temporary `confdir`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Site(TempDir);

impl Site {
    /// A site of these files. `$ROOT` in their text stands for its folder.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let site = Self(TempDir::with_prefix("kukla-").unwrap());
        for (name, text) in files {
            site.write(name, text);
        }
        site
    }

    /// Like [`Self::new`], for a site that may have the classic layout but is written for Puppet 7.
    pub fn for_puppet_7(files: &[(&str, &str)]) -> Self {
        let site = Self::new(files);
        let settings = fs::read_to_string(site.path("puppet.conf")).unwrap_or_default();
        site.write("puppet.conf", &format!("{settings}\n[main]\ncompatibility = 7\n"));
        site
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, with its folders. Text that starts with `#!` makes it executable.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.replace("$ROOT", self.root().to_str().unwrap())).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// `kukla` with these arguments, in this folder and with it as `confdir`.
    pub fn kukla(&self, arguments: &[&str]) -> Command {
        let mut command = super::kukla(&[&format!("--confdir={}", self.root().display())]);
        command.args(arguments).current_dir(self.root());
        command
    }
}
