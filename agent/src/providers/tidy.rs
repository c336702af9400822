//! `tidy`: removes files by age, size or name. Each is removed by a `file` resource made before the run.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use globset::GlobSet;
use jiff::Timestamp;
use kukla_model::report::Level;
use kukla_model::{Str, Value};

use super::attributes::resource;
use super::file::check_count;
use super::{Attributes, Prepared, Type};
use crate::transaction::{Generated, Index, Provider, Query, System};
use crate::{disk, files};

pub static TYPE: Type = Type {
    name: "Tidy",
    summary: "Removes the files that are old enough or large enough, and whose names match.",
    attributes: "age backup matches max_files path recurse rmdirs size type",
    providers: &[],
    prepare,
    instances: None,
};

const SECONDS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const BYTES: [(char, i64); 5] = [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

struct Tidy {
    path: Str,
    depth: Option<usize>,
    max_files: i64,
    matches: Option<GlobSet>,
    age: Option<i64>,
    size: Option<i64>,
    time: fn(&Metadata) -> i64,
    remove_folders: bool,
    inheritance: Vec<(Str, Value)>,
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    let depth = match attributes.text("recurse").as_deref() {
        Some("true" | "inf") => None,
        Some("false") | None => Some(0),
        Some(_) => attributes.number("recurse")?,
    };
    if depth == Some(0) && attributes.has("matches") {
        return Err(anyhow!("`matches` needs `recurse`").into());
    }
    let path = std::path::absolute(attributes.name("path").as_str()).context("`path`")?;
    Ok(Box::new(Tidy {
        path: disk::normalized(&path.to_string_lossy()),
        depth,
        max_files: attributes.number("max_files")?.unwrap_or(0),
        matches: attributes.has("matches").then(|| files::globs(&attributes.list("matches"))).transpose()?,
        age: attributes.text("age").map(|text| quantity(&text, &SECONDS, 'd')).transpose()?,
        size: attributes.text("size").map(|text| quantity(&text, &BYTES, 'k')).transpose()?,
        time: match attributes.choice("type", &["atime", "mtime", "ctime"])? {
            Some("mtime") => Metadata::mtime,
            Some("ctime") => Metadata::ctime,
            _ => Metadata::atime,
        },
        remove_folders: attributes.is_on("rmdirs")?,
        inheritance: attributes.inheritance(),
    }))
}

impl Provider for Tidy {
    fn generate(&mut self, catalog: &Index, system: &System) -> Result<Generated> {
        let entries = files::walk(Path::new(self.path.as_str()), &Query { depth: self.depth, ..Query::default() })?;
        check_count(entries.len(), self.max_files)?;
        let mut resources = Vec::new();
        for entry in entries.iter().rev() {
            let Some(stat) = disk::if_exists(entry.path().symlink_metadata())? else { continue };
            let is_named = self.matches.as_ref().is_none_or(|matches| matches.is_match(entry.file_name()));
            let (path, title) = (entry.path(), disk::title_of(entry.path()));
            if is_named && self.is_stale(&stat) && catalog.get("File", &title).is_none() {
                let mut removal = vec![("ensure".into(), "absent".into()), ("force".into(), true.into())];
                if path.to_str().is_none() {
                    removal.push(("path".into(), Value::Binary(path.as_os_str().as_encoded_bytes().to_vec().into())));
                }
                resources.push(resource("File", &title, self.inheritance.iter().cloned().chain(removal)));
            }
        }
        if !resources.is_empty() {
            system.log(Level::Notice, format!("Tidying {} files", resources.len()));
        }
        Ok(Generated { resources, come_first: true })
    }
}

impl Tidy {
    /// Either test is enough, and without tests everything is stale.
    fn is_stale(&self, stat: &Metadata) -> bool {
        let is_old = self.age.map(|age| Timestamp::now().as_second().saturating_sub((self.time)(stat)) >= age);
        let is_large = self.size.map(|size| stat.len() >= size.unsigned_abs());
        let passes = is_old.into_iter().chain(is_large).reduce(|old, large| old || large);
        (self.remove_folders || !stat.is_dir()) && passes.unwrap_or(true)
    }
}

/// A number and a word whose first letter is the unit: `2weeks`, `10M`.
fn quantity(text: &str, units: &[(char, i64)], default: char) -> Result<i64> {
    let word = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let initial = word.chars().next().unwrap_or(default).to_ascii_lowercase();
    let unit = units.iter().find(|(letter, _)| *letter == initial);
    let number = text.strip_suffix(word).and_then(|digits| digits.parse::<i64>().ok());
    number
        .zip(unit)
        .and_then(|(number, (_, unit))| number.checked_mul(*unit))
        .with_context(|| format!("`{text}` is not a number with a unit"))
}
