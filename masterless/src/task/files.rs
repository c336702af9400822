//! Finds a task in its module, and the files that it needs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kukla_agent::push::Upload;
use kukla_agent::script;
use kukla_compiler::Error;
use kukla_compiler::loader::Environment;
use kukla_system::disk;
use walkdir::WalkDir;

/// The folders of a module from which a task may take files.
const FOLDERS: [&str; 4] = ["files", "lib", "scripts", "tasks"];
const NOT_PROGRAMS: [&str; 3] = ["json", "md", "conf"];

pub struct Location {
    module: String,
    /// The name of its files, without the extension.
    stem: String,
    folder: PathBuf,
    /// The names of the files in that folder.
    names: Vec<String>,
}

impl Location {
    pub fn of(name: &str, environment: &Environment) -> Result<Self> {
        let (module, stem) = name.split_once("::").unwrap_or((name, "init"));
        let folder = module_path(module, environment)?.join("tasks");
        let files = disk::list(&folder)?.into_iter().filter(|path| path.is_file());
        let mut names: Vec<String> = files.filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect();
        names.sort();
        let location = Self { module: module.into(), stem: stem.into(), folder, names };
        if !location.names.iter().any(|file| split(file).0 == stem) {
            let others = location.names.iter().map(|file| location.name_of(split(file).0));
            let error = Error::new(format!("there is no task `{name}`"));
            return Err(error.note(format!("looked in {}", location.folder.display())).suggest(name, others).into());
        }
        Ok(location)
    }

    pub fn task_name(&self) -> String {
        self.name_of(&self.stem)
    }

    fn name_of(&self, stem: &str) -> String {
        if stem == "init" { self.module.clone() } else { format!("{}::{stem}", self.module) }
    }

    pub fn metadata(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.stem))
    }

    /// For a task that lists no implementations.
    pub fn sole_program(&self) -> Result<String> {
        let mut programs = self.names.clone();
        programs.retain(|name| matches!(split(name), (stem, end) if stem == self.stem && !NOT_PROGRAMS.contains(&end)));
        match programs.as_slice() {
            [] => bail!("{} has no program for it", self.folder.display()),
            [sole] => Ok(sole.clone()),
            _ => bail!("its metadata must have `implementations`, to choose from {}", programs.join(" and ")),
        }
    }

    pub fn program(&self, name: &str) -> Result<Upload> {
        ensure!(self.names.iter().any(|file| file == name), "{} has no {name}", self.folder.display());
        ensure!(split(name).1 != "ps1", "{name} is for Windows");
        let Upload { path, content, .. } = read(format!("{}/tasks/{name}", self.module), &self.folder.join(name))?;
        Ok(Upload { path, content: script::for_unix(&content), is_executable: true })
    }
}

/// Adds `MODULE/FOLDER/PATH`: a file, or all that is in a folder if it ends with a slash.
pub fn add(files: &mut Vec<Upload>, name: &str, environment: &Environment) -> Result<()> {
    let (module, inside) = name.split_once('/').unwrap_or((name, ""));
    let is_served = FOLDERS.iter().any(|folder| inside.split('/').next() == Some(folder));
    let is_inside = inside.trim_end_matches('/').split('/').all(|part| !matches!(part, "" | "." | ".."));
    ensure!(is_served && is_inside, "`{name}` is not in a module's {}", FOLDERS.join(", "));
    let root = module_path(module, environment).with_context(|| format!("it needs `{name}`"))?;
    let path = root.join(inside);
    ensure!(!path.is_dir() || name.ends_with('/'), "`{name}` is a folder, so it must end with a slash");
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    for entry in WalkDir::new(&path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| format!("it needs `{name}`"))?;
        let place = format!("{module}/{}", entry.path().strip_prefix(root)?.display());
        if entry.file_type().is_file() && files.iter().skip(1).all(|file| file.path != place) {
            // The program itself stays as it is, and counts as a further file too.
            let is_program = files.first().filter(|program| program.path == place);
            files.push(is_program.cloned().map_or_else(|| read(place, entry.path()), Ok)?);
        }
    }
    Ok(())
}

fn module_path<'a>(name: &str, environment: &'a Environment) -> Result<&'a Path> {
    let missing = || {
        let places: Vec<_> = environment.modulepath().iter().map(|path| path.display().to_string()).collect();
        let error = Error::new(format!("there is no module `{name}`")).note(format!("looked in {}", places.join(", ")));
        error.suggest(name, environment.modules().iter().map(|module| &module.name))
    };
    Ok(&environment.module(name).ok_or_else(missing)?.path)
}

fn read(place: String, path: &Path) -> Result<Upload> {
    let content = fs::read(path).with_context(|| format!("could not read {}", path.display()))?;
    Ok(Upload { path: place, content, is_executable: path.metadata()?.permissions().mode() & 0o100 != 0 })
}

/// The stem and the extension.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}
