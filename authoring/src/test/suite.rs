//! Which spec files to run, and in which folder.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use kukla_model::Map;
use regex::Regex;
use walkdir::WalkDir;

const FOLDERS: [&str; 5] = ["classes", "defines", "hosts", "functions", "type_aliases"];

static TYPED_GROUP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"type(?::| *=>) *:(?:class|define|host|puppet_function|type_alias)(?-u:\b)").ok());

/// The specs of one module or site.
#[derive(Clone)]
pub struct Suite {
    /// The folder that holds `spec`.
    pub root: PathBuf,
    pub targets: Vec<Target>,
    /// How many spec files were passed over, as they are about something else.
    pub left_out: usize,
}

/// A folder or a file, perhaps with RSpec's `:LINE` or `[ID]`.
#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    pub filter: String,
}

impl Suite {
    /// A module's folder, or its `spec`, stands for all its rspec-puppet specs.
    pub fn of_arguments(arguments: &[String]) -> Result<Vec<Self>> {
        let mut suites = Map::<PathBuf, Self>::default();
        for argument in arguments {
            let target = Target::parse(argument)?;
            let root = target.path.ancestors().find(|above| above.join("spec").is_dir());
            let root =
                root.with_context(|| format!("there is no `spec` folder in {} or above it", target.path.display()))?;
            let suite =
                suites.entry(root.into()).or_insert(Self { root: root.into(), targets: Vec::new(), left_out: 0 });
            if target.path == root || target.path == root.join("spec") {
                suite.add_all()?;
            } else {
                suite.targets.push(target);
            }
        }
        Ok(suites.into_values().collect())
    }

    /// The part of it that is in these files.
    pub fn within<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let narrowed = files.into_iter().flat_map(|file| {
            let targets = self.targets.iter().filter(move |target| file.starts_with(&target.path));
            targets.map(move |target| Target { path: file.clone(), filter: target.filter.clone() })
        });
        Self { root: self.root.clone(), targets: narrowed.collect(), left_out: 0 }
    }

    fn add_all(&mut self) -> Result<()> {
        let spec = self.root.join("spec");
        let mut paths: Vec<_> = FOLDERS.iter().map(|name| spec.join(name)).filter(|folder| folder.is_dir()).collect();
        let is_elsewhere =
            |name: &str| !FOLDERS.contains(&name) && name != "fixtures" && !name.starts_with("acceptance");
        let others = WalkDir::new(&spec).sort_by_file_name().into_iter();
        for entry in others.filter_entry(|it| it.depth() != 1 || it.file_name().to_str().is_some_and(is_elsewhere)) {
            let path = entry?.into_path();
            if !is_spec(&path) {
                continue;
            }
            let text = String::from_utf8_lossy(&std::fs::read(&path)?).into_owned();
            if TYPED_GROUP.as_ref().is_some_and(|pattern| pattern.is_match(&text)) {
                paths.push(path);
            } else {
                self.left_out += 1;
            }
        }
        ensure!(!paths.is_empty(), "{} has none of the folders {}", spec.display(), FOLDERS.join(", "));
        self.targets.extend(paths.into_iter().map(|path| Target { path, filter: String::new() }));
        Ok(())
    }
}

impl Target {
    fn parse(argument: &str) -> Result<Self> {
        let end = argument.rfind(".rb").map(|at| at + 3).filter(|&end| argument[end..].starts_with([':', '[']));
        let (path, filter) = argument.split_at(end.unwrap_or(argument.len()));
        let path = Path::new(path).canonicalize().with_context(|| format!("cannot read {path}"))?;
        Ok(Self { path, filter: filter.into() })
    }
}

pub fn is_spec(path: &Path) -> bool {
    path.to_string_lossy().ends_with("_spec.rb")
}
