//! `recurse`: one generated `file` for each entry that is below a folder, or below its source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kukla_model::{Map, Str, Value};

use super::source::{self, Found};
use super::{Ensure, File};
use crate::providers::{Attributes, attributes};
use crate::transaction::{Child, Content, Index, Query, System};
use crate::{disk, files};

pub struct Recursion {
    /// `recurse => remote` looks only at the source, and so purges nothing.
    is_local: bool,
    depth: Option<usize>,
    max_files: i64,
    ignore: Vec<Str>,
    purge: bool,
    merges_sources: bool,
    inheritance: Vec<(Str, Value)>,
}

/// By path, so that each folder comes before what it holds.
type Children = BTreeMap<PathBuf, File>;

impl Recursion {
    pub fn new(attributes: Attributes) -> Result<Option<Self>> {
        let kind = attributes.choice("recurse", &["true", "false", "remote"])?.unwrap_or("false");
        ensure!(kind != "remote" || attributes.has("source"), "`recurse => remote` needs a `source`");
        let recursion = Self {
            is_local: kind == "true",
            depth: attributes.number("recurselimit")?,
            max_files: attributes.number("max_files")?.unwrap_or(0),
            ignore: attributes.list("ignore"),
            purge: attributes.is_on("purge")?,
            merges_sources: attributes.choice("sourceselect", &["first", "all"])? == Some("all"),
            inheritance: attributes.copied(&["noop", "schedule", "loglevel"]),
        };
        Ok((kind != "false").then_some(recursion))
    }
}

/// Enforces `max_files` on a listing that includes its root.
pub fn check_count(listed: usize, max_files: i64) -> Result<()> {
    let count = listed.saturating_sub(1);
    let limit = usize::try_from(max_files).ok().filter(|&limit| limit > 0);
    ensure!(limit.is_none_or(|limit| count <= limit), "the folder holds {count} entries, more than `max_files`");
    Ok(())
}

impl File {
    pub(super) fn children(&mut self, catalog: &Index, system: &System) -> Result<Vec<Child>> {
        let Some(recursion) = self.recursion.take() else { return Ok(Vec::new()) };
        let found = self.find_children(&recursion, system);
        let children = found.map(|children| self.arrange(children, &recursion, catalog));
        self.recursion = Some(recursion);
        children
    }

    fn find_children(&mut self, recursion: &Recursion, system: &System) -> Result<Children> {
        let query = Query { depth: recursion.depth, ignore: &recursion.ignore, ..self.query(system) };
        let below = |root: &Path| {
            let entries = files::walk(root, &query)?;
            check_count(entries.len(), recursion.max_files).map(|()| entries)
        };
        let mut children = Children::new();
        if recursion.is_local {
            for entry in below(&self.path)?.iter().skip(1) {
                self.child(&mut children, entry.path().into()).ensure = recursion.purge.then_some(Ensure::Absent);
            }
        }
        let Some(target) = self.target.clone() else {
            self.add_sources(&mut children, recursion, &query, system)?;
            return Ok(children);
        };
        // A link that recurses is a tree of folders with a link for each file.
        for entry in below(&target)? {
            if entry.depth() == 0 {
                self.ensure = Some(Ensure::Directory);
                continue;
            }
            let child = self.child(&mut children, self.path.join(entry.path().strip_prefix(&target)?));
            child.ensure = Some(if entry.file_type().is_dir() { Ensure::Directory } else { Ensure::Link });
            child.target = (!entry.file_type().is_dir()).then(|| entry.into_path());
        }
        Ok(children)
    }

    /// Where several sources have an entry, the first wins.
    fn add_sources(
        &mut self,
        children: &mut Children,
        recursion: &Recursion,
        query: &Query,
        system: &System,
    ) -> Result<()> {
        for root in self.sources.clone().into_iter().flatten() {
            let listing = source::list(&root, query, system)?;
            check_count(listing.len(), recursion.max_files)?;
            for metadata in listing {
                if metadata.relative_path == "." {
                    self.found.get_or_insert(Found { source: root.clone(), metadata });
                    continue;
                }
                let relative = Path::new(&metadata.relative_path);
                let stays_inside = relative.components().all(|part| matches!(part, std::path::Component::Normal(_)));
                ensure!(stays_inside, "{} lists `{}`, which is outside it", source::shown(&root), relative.display());
                let child = self.child(children, self.path.join(relative));
                child.ensure = None;
                child.found.get_or_insert(Found {
                    source: format!("{root}/{}", relative.display()).into(),
                    metadata: metadata.clone(),
                });
            }
            if self
                .found
                .as_ref()
                .is_some_and(|found| !recursion.merges_sources || found.metadata.content != Content::Directory)
            {
                break;
            }
        }

        Ok(())
    }

    fn child<'a>(&self, children: &'a mut Children, path: PathBuf) -> &'a mut File {
        children.entry(path.clone()).or_insert_with(|| File {
            path,
            ensure: None,
            target: None,
            sources: None,
            found: None,
            recursion: None,
            backup: self.backup.clone(),
            policy: self.policy.clone(),
        })
    }

    /// Leaves out what the catalog manages by itself, with everything below that.
    fn arrange(&self, children: Children, recursion: &Recursion, catalog: &Index) -> Vec<Child> {
        let mut positions = Map::<PathBuf, usize>::default();
        let mut managed: Option<PathBuf> = None;
        let mut arranged = Vec::new();
        for (path, file) in children {
            let title = disk::title_of(&path);
            if managed.as_ref().is_some_and(|managed| path.starts_with(managed)) {
                continue;
            }
            if catalog.get("File", &title).is_some() {
                managed = Some(path);
                continue;
            }
            let resource = Box::new(attributes::resource("File", &title, recursion.inheritance.iter().cloned()));
            let after = path.parent().and_then(|parent| positions.get(parent)).copied();
            positions.insert(path, arranged.len());
            arranged.push(Child::New { resource, provider: Some(Box::new(file)), after });
        }
        arranged
    }
}
