//! `hiera.yaml` of any version, read into one shape. Its texts still hold their `%{...}`.

mod fields;
mod legacy;
mod version_5;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_model::{Str, Value};

use super::backend::{Backend, Format, load_yaml};
use super::{LayerName, Merge};
use crate::Result;
use crate::loader::Environment;
use crate::source::{Location, Source, Span};
pub use fields::Fields;

#[derive(Default)]
pub struct Config {
    /// None for the configuration that stands in for a missing file.
    pub source: Option<Arc<Source>>,
    pub version: i64,
    pub levels: Vec<Arc<Level>>,
    /// A module's `default_hierarchy`.
    pub default_levels: Vec<Arc<Level>>,
    /// What version 3's `merge_behavior` makes of `hiera_hash`.
    pub hash_merge: Option<Merge>,
}

pub struct Level {
    pub name: Str,
    pub backend: Backend,
    /// What a relative `datadir` starts from.
    pub root: PathBuf,
    pub datadir: Str,
    pub places: Places,
    /// Before version 5, what is added to a path that does not end with it.
    pub extension: Str,
    pub options: Value,
}

pub enum Places {
    /// The backend is called once, with no location.
    Nowhere,
    Paths(Vec<Str>),
    Globs(Vec<Str>),
    Uris(Vec<Str>),
    Mapped {
        collection: Str,
        variable: Str,
        path: Str,
    },
}

impl Config {
    pub fn parse(environment: &Environment, source: &Arc<Source>, root: &Path, layer: &LayerName) -> Result<Self> {
        let document = load_yaml(environment, source)?.value;
        let document = if document.as_hash().is_some() { document } else { Value::hash_of([("version", 3)]) };
        let fields = Fields::new(&document, source)?;
        let config = match (document.get("version"), layer) {
            (Some(Value::Int(5)), _) => version_5::read(fields, root, layer),
            (Some(Value::Int(4)), LayerName::Global) => {
                Err(fields.error("version", "the global layer has no version 4"))
            }
            (Some(Value::Int(4)), _) => legacy::version_4(fields, root),
            (None | Some(Value::Undef | Value::Int(3)), _) => {
                legacy::version_3(fields, &environment.settings().codedir)
            }
            _ => Err(fields.error("version", "`version` must be the integer 3, 4 or 5")),
        };
        Ok(Self { source: Some(Arc::clone(source)), ..config? })
    }

    /// What a layer has when no `hiera.yaml` says otherwise.
    pub fn standard(root: &Path) -> Self {
        Self { version: 5, levels: vec![Level::common(root, "data".into()).into()], ..Self::default() }
    }

    /// A layer whose data all comes from one function with no arguments, as in Puppet 4.
    pub fn from_function(root: &Path, function: Str) -> Self {
        let level = Level {
            name: function.clone(),
            backend: Backend::Parameterless(function),
            places: Places::Nowhere,
            ..Level::common(root, "data".into())
        };
        Self { version: 5, levels: vec![level.into()], ..Self::default() }
    }

    /// The first place in the file where this text stands.
    pub fn locate(&self, text: &str) -> Option<Location> {
        self.source.as_ref().map(|source| locate(source, text))
    }
}

impl Level {
    /// The part of `datadir` that is the same for all nodes.
    pub fn fixed_datadir(&self) -> PathBuf {
        let datadir = self.root.join(&*self.datadir);
        datadir.iter().take_while(|name| !name.to_string_lossy().contains("%{")).collect()
    }

    fn common(root: &Path, datadir: Str) -> Self {
        Self {
            name: "Common".into(),
            backend: Backend::File(Format::Yaml),
            root: root.to_owned(),
            datadir,
            places: Places::Paths(vec!["common.yaml".into()]),
            extension: Str::new(),
            options: Value::Undef,
        }
    }
}

fn locate(source: &Arc<Source>, text: &str) -> Location {
    let is_comment = |at: usize| {
        let line = source.text.get(..at).and_then(|before| before.rsplit('\n').next());
        line.is_some_and(|line| line.contains('#'))
    };
    let start = source.text.match_indices(text).map(|(at, _)| at).find(|&at| !is_comment(at));
    source.at(start.map_or_else(Span::default, |start| Span::new(start, start + text.len())))
}

fn with_distinct_names(levels: Vec<Level>, fields: Fields) -> Result<Vec<Arc<Level>>> {
    if let Some(name) = levels.iter().map(|level| &level.name).duplicates().next() {
        return Err(fields.error(name, format!("`{name}` is defined more than once")));
    }
    Ok(levels.into_iter().map(Arc::new).collect())
}
