//! Where a node's facts are, and what flags change in them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use kukla_model::facts::Facts;
use kukla_model::{Hash, Str, Value};
use kukla_system::disk;

use super::page::Page;

const MAX_SEGMENTS: usize = 32;

/// A node whose facts are not read yet, so that a list of a whole fleet is small.
pub struct KnownNode {
    pub name: Str,
    pub file: Option<PathBuf>,
    pub(super) page: Option<Arc<Page>>,
}

impl KnownNode {
    pub fn new(name: Str, file: Option<PathBuf>) -> Self {
        Self { name, file, page: None }
    }
}

pub enum Origin {
    File(PathBuf),
    Sent { to: String, time: String },
    Machine,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Sent { to, time } => write!(f, "{to}, sent at {time}"),
            Self::Machine => f.write_str("this machine, since no `--facts` and no store has the node's"),
        }
    }
}

/// The nodes of a folder of facts, or the one node of a file.
pub fn known_in(path: &Path) -> Result<Vec<KnownNode>> {
    if path.is_dir() {
        let files = data_files(path, &["json", "yaml", "yml"])?;
        return Ok(files.into_iter().map(|(name, file)| KnownNode::new(name, Some(file))).collect());
    }
    let name = Some(Facts::read(path)?.name).filter(|name| !name.is_empty()).unwrap_or_else(|| stem(path));
    Ok(vec![KnownNode::new(name, Some(path.into()))])
}

/// The files in a folder that have one of these extensions, by their names without it.
pub fn data_files(folder: &Path, extensions: &[&str]) -> Result<BTreeMap<Str, PathBuf>> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let mut files = BTreeMap::new();
    for path in disk::list(folder)? {
        let is_wanted = extensions.iter().any(|wanted| path.extension().is_some_and(|found| found == *wanted));
        if is_wanted
            && !stem(&path).starts_with('.')
            && let Some(other) = files.insert(stem(&path), path.clone())
        {
            bail!("{} and {} are for the same node", other.display(), path.display());
        }
    }
    Ok(files)
}

fn stem(path: &Path) -> Str {
    path.file_stem().unwrap_or_default().to_string_lossy().as_ref().into()
}

pub fn parse_override(text: &str) -> Result<(String, String)> {
    let Some((name, value)) = text.split_once('=') else { bail!("expected NAME=VALUE") };
    ensure!(name.split('.').all(|segment| !segment.is_empty()), "the name has an empty part");
    ensure!(name.split('.').count() <= MAX_SEGMENTS, "the name has more than {MAX_SEGMENTS} parts");
    Ok((name.into(), value.into()))
}

pub fn overridden(facts: Value, overrides: &[(String, String)]) -> Result<Value> {
    overrides.iter().try_fold(facts, |facts, (name, text)| match replaced(&facts, name, text) {
        Some(facts) => Ok(facts),
        None => bail!("cannot set the fact `{name}`: what would hold it is not a hash"),
    })
}

fn replaced(holder: &Value, name: &str, text: &str) -> Option<Value> {
    let mut entries = if holder.is_undef() { Hash::default() } else { holder.as_hash()?.clone() };
    let (key, value) = match (name.split_once('.'), holder.get(name)) {
        (Some((key, rest)), None) => (key, replaced(holder.get(key).unwrap_or(&Value::Undef), rest, text)?),
        // A version such as 12 stays the text that Facter makes it.
        (_, Some(Value::String(_))) => (name, text.into()),
        _ => (name, serde_json::from_str(text).unwrap_or_else(|_| text.into())),
    };
    entries.insert(key.into(), value);
    Some(entries.into())
}
