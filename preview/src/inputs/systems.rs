//! The facts of named systems, such as `rocky-9`, from FacterDB.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::loader::Metadata;
use kukla_model::legacy_facts::successor;
use kukla_model::{Str, Value};
use kukla_system::command::Command;
use walkdir::WalkDir;

const USUAL_HARDWARE: &str = "-x86_64";
const FIND_GEM: &str = "print Gem::Specification.find_by_name('facterdb').gem_dir";

/// A system's name, and the file of its facts.
pub type System = (Str, PathBuf);

/// Each file is called `SYSTEM-HARDWARE.facts`, in a folder named after the Facter that wrote it.
pub struct FacterDb {
    folders: Vec<PathBuf>,
    /// The first of a name is the one to use.
    systems: Vec<System>,
}

impl FacterDb {
    /// Looks where FacterDB itself does: in `FACTERDB_SEARCH_PATHS`, then in its gem.
    pub fn find() -> Result<Self> {
        let mut folders = env::var_os("FACTERDB_SEARCH_PATHS").iter().flat_map(env::split_paths).collect_vec();
        if env::var_os("FACTERDB_SKIP_DEFAULTDB").is_none() {
            folders.extend(Command::new(["ruby", "-e", FIND_GEM]).run().map(|gem| Path::new(&gem).join("facts")));
        }
        let systems = folders.iter().flat_map(|folder| systems_in(folder)).collect_vec();
        ensure!(
            !systems.is_empty(),
            "a system's facts come from FacterDB, which is not installed: run `gem install facterdb`, or name its \
             folder `facts` in FACTERDB_SEARCH_PATHS, or give facts of your own with `--facts`"
        );
        Ok(Self { folders, systems })
    }

    pub fn named(&self, name: &str) -> Result<System> {
        if let Some(system) = self.get(name) {
            return Ok(system);
        }
        let names = || self.systems.iter().map(|(name, _)| name.trim_end_matches(USUAL_HARDWARE)).sorted().dedup();
        let family = name.split('-').next().unwrap_or(name).to_lowercase();
        let kin = names().filter(|known| known.starts_with(&family)).collect_vec();
        let listed = if kin.is_empty() { names().join(", ") } else { kin.join(", ") };
        let error = Error::new(format!("FacterDB has no system `{name}`")).note(format!("it has {listed}"));
        let looked = format!("looked in {}", self.folders.iter().map(|folder| folder.display()).join(", "));
        Err(error.note(looked).help("a later FacterDB may have it: `gem install facterdb`").into())
    }

    /// Those that a module says it supports. The ones that FacterDB lacks are named in a warning.
    pub fn supported_by(&self, metadata: &Metadata) -> Result<Vec<System>> {
        let (mut found, mut absent) = (Vec::new(), Vec::new());
        for (system, release) in metadata.systems() {
            let family = system.to_lowercase().replace("amazonlinux", "amazon");
            let name = release.map(|it| format!("{family}-{}", it.to_lowercase().trim_start_matches("server ")));
            let any = || self.systems.iter().find(|(known, _)| known.split('-').next() == Some(&family));
            let name = name.or_else(|| Some(any()?.0.trim_end_matches(USUAL_HARDWARE).into())).unwrap_or(family);
            match self.get(&name) {
                Some(system) => found.push(system),
                None => absent.push(name),
            }
        }
        if found.is_empty() {
            bail!("FacterDB has none of the systems that metadata.json lists; name one with `--os`");
        }
        if !absent.is_empty() {
            tracing::warn!("FacterDB lacks these systems of metadata.json: {}", absent.join(", "));
        }
        Ok(found.into_iter().unique().collect())
    }

    fn get(&self, name: &str) -> Option<System> {
        let name = name.to_lowercase();
        let is_on_any = |known: &str| known.rsplit_once('-').is_some_and(|(it, _)| it == name && it.contains('-'));
        let is_usual = |known: &str| known == name || known.strip_suffix(USUAL_HARDWARE) == Some(&name);
        let found =
            self.systems.iter().find(|it| is_usual(&it.0)).or_else(|| self.systems.iter().find(|it| is_on_any(&it.0)));
        found.map(|(_, path)| (name.as_str().into(), path.clone()))
    }
}

/// The latest Facter's come first.
fn systems_in(folder: &Path) -> Vec<System> {
    let files = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
    let system =
        |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(".facts")?.to_lowercase().into(), path));
    let version = |path: &Path| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        folder.split('.').map_while(|number| number.parse::<u32>().ok()).collect_vec()
    };
    files.filter_map(|file| system(file.into_path())).sorted_by_key(|(_, path)| Reverse(version(path))).collect()
}

/// What a node of that system would send. Some releases of FacterDB have the legacy facts, and some do not.
pub fn as_sent(facts: &Value, certname: &str, sends_legacy: bool) -> Value {
    let mut facts = facts.as_hash().cloned().unwrap_or_default();
    if sends_legacy {
        facts = kukla_agent::facts::with_legacy(&facts);
    } else {
        facts.retain(|name, _| name.as_str().and_then(successor).is_none());
    }
    facts.insert("clientcert".into(), certname.into());
    facts.into()
}
