//! Where modules are looked for.

use std::cell::OnceCell;
use std::env;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_model::settings::{Role, Settings};
use kukla_system::disk;

use super::Module;
use super::python::AnsibleCore;
use crate::plugins::files_in;
use crate::repository;

/// A file with one of these endings lies beside a module, and is not one.
const OTHER_FILES: [&str; 12] = ["bak", "json", "md", "orig", "ps1", "pyc", "pyo", "rst", "swp", "txt", "yaml", "yml"];

/// The search path. Nothing is read until a module is asked for.
#[derive(Default)]
pub struct Library {
    /// `--module-path`, after whatever came with the catalog.
    first: Vec<PathBuf>,
    configured: Vec<PathBuf>,
    /// An agent starts wherever its service manager puts it, so it trusts nothing in that folder.
    uses_working_folder: bool,
    of_puppet_modules: Vec<PathBuf>,
    vardir: PathBuf,
    pub(super) keeps_files: bool,
    core: OnceCell<Option<AnsibleCore>>,
}

impl Library {
    pub fn new(settings: &Settings, puppet_modules: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self {
            first: settings.module_path.clone(),
            configured: settings.library.clone(),
            uses_working_folder: settings.role() != Role::Agent,
            of_puppet_modules: puppet_modules.into_iter().map(|module| module.as_ref().join("library")).collect(),
            vardir: settings.vardir.clone(),
            keeps_files: settings.keep_remote_files,
            core: OnceCell::new(),
        }
    }

    pub fn search_first(&mut self, folder: PathBuf) {
        self.first.insert(0, folder);
    }

    /// The module of this name on the search path, or else ansible-core's own.
    pub fn module(&self, name: &str) -> Result<Module<'_>> {
        if let Some(path) = self.find(name)? {
            return Module::at(path, self);
        }
        let core = self.ansible_core().ok();
        match core.and_then(|core| core.module(name)) {
            Some(path) => AnsibleCore::runnable(Module::at(path, self)?),
            None => {
                let mut places = self.folders()?.iter().map(|folder| folder.display().to_string()).collect_vec();
                places.push(if core.is_some() { "ansible-core" } else { "ansible-core (not installed)" }.into());
                bail!("the module `{name}` was not found in {}", places.join(", "))
            }
        }
    }

    /// The module of this name on the search path, or else the one that was fetched from a master.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.find_own(name)?.or_else(|| Self::find_in(&repository::installed(&self.vardir, name), name)))
    }

    pub(crate) fn find_own(&self, name: &str) -> Result<Option<PathBuf>> {
        Self::check_name(name)?;
        Ok(self.folders()?.iter().find_map(|folder| Self::find_in(folder, name)))
    }

    pub(crate) fn find_in(folder: &Path, name: &str) -> Option<PathBuf> {
        let exact = Some(folder.join(name)).filter(|exact| exact.is_file());
        exact.or_else(|| files_in(folder).into_iter().find(|file| Self::is_module(file, name)))
    }

    /// Whether a file is called `name`, with or without an extension.
    pub(crate) fn is_module(file: &Path, name: &str) -> bool {
        let extension = file.extension().and_then(OsStr::to_str).unwrap_or_default();
        let is_other = OTHER_FILES.contains(&extension) || extension.ends_with('~');
        file.file_name() == Some(name.as_ref()) || file.file_stem() == Some(name.as_ref()) && !is_other
    }

    pub(crate) fn check_name(name: &str) -> Result<()> {
        let is_plain = name.chars().all(|character| character.is_alphanumeric() || "_-.".contains(character));
        ensure!(is_plain && name.starts_with(|first| first != '.'), "`{name}` cannot be the name of a module");
        Ok(())
    }

    pub(super) fn ansible_core(&self) -> Result<&AnsibleCore> {
        let core = self.core.get_or_init(AnsibleCore::find).as_ref();
        core.context("this module needs ansible-core, and no Python here has it")
    }

    fn folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = self.first.clone();
        folders.extend(path_list(&env::var_os("ANSIBLE_LIBRARY").unwrap_or_default(), Path::new("")));
        folders.extend(if self.configured.is_empty() { self.of_ansible_cfg()? } else { self.configured.clone() });
        folders.extend(self.uses_working_folder.then(|| "./library".into()));
        folders.extend(self.of_puppet_modules.iter().filter(|folder| folder.is_dir()).cloned());
        Ok(folders)
    }

    /// Like Ansible, this reads only the first file that exists, and none in a working folder that anyone can write to.
    fn of_ansible_cfg(&self) -> Result<Vec<PathBuf>> {
        let is_guarded = || Path::new(".").metadata().is_ok_and(|folder| folder.permissions().mode() & 0o002 == 0);
        let candidates = [
            env::var_os("ANSIBLE_CONFIG").map(PathBuf::from),
            (self.uses_working_folder && is_guarded()).then(|| "./ansible.cfg".into()),
            env::home_dir().map(|home| home.join(".ansible.cfg")),
            Some("/etc/ansible/ansible.cfg".into()),
        ];
        let Some(file) = candidates.into_iter().flatten().find(|file| file.is_file()) else { return Ok(Vec::new()) };
        let text = disk::require(&file)?;
        Ok(path_list(library_line(&text).unwrap_or_default().as_ref(), file.parent().unwrap_or(&file)))
    }
}

/// The value of `library` under `[defaults]`.
fn library_line(text: &str) -> Option<&str> {
    let lines = text.lines().map(|line| line.split(" ;").next().unwrap_or(line).trim());
    let section = lines.skip_while(|line| *line != "[defaults]").skip(1).take_while(|line| !line.starts_with('['));
    let mut entries = section.filter_map(|line| line.split_once(['=', ':']));
    entries.find(|(key, _)| key.trim_end() == "library").map(|(_, value)| value.trim_start())
}

fn path_list(text: &OsStr, base: &Path) -> Vec<PathBuf> {
    let resolve = |path: PathBuf| match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(&path),
    };
    env::split_paths(text).filter(|path| !path.as_os_str().is_empty()).map(resolve).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_defaults_section_of_ansible_cfg_counts() {
        let text = "[other]\nlibrary = no\n[defaults]\r\n# library = no\r\nlibrary = a:b ; ours\r\n";
        assert_eq!(super::library_line(text), Some("a:b"));
        assert_eq!(super::library_line("[defaults]\nforks = 5\n[other]\nlibrary = no"), None);
    }
}
