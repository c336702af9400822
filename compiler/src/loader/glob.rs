//! File patterns as Ruby reads them: `*`, `**`, `?`, `[12]` and `{a,b}`. Wildcards pass over hidden files.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::disk::{Disk, Presence};
use crate::{Error, Result, bail};

const MAX_ALTERNATIVES: usize = 4096;

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// Resolves `.` and `..` by name alone, as Puppet does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            Component::CurDir => {}
            _ => clean.push(component),
        }
    }
    clean
}

impl Disk {
    /// The matches of each `{a,b}` alternative in turn, sorted. `base` is no part of the pattern.
    pub fn glob(&self, base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        let mut matches = Vec::new();
        for alternative in expand_braces(pattern)? {
            let mut paths = vec![if alternative.starts_with('/') { PathBuf::from("/") } else { base.to_owned() }];
            let mut segments = alternative.split('/').filter(|segment| !segment.is_empty()).peekable();
            while let Some(segment) = segments.next() {
                paths = match segment {
                    "**" if segments.peek().is_some() => self.with_subfolders(paths)?,
                    _ if is_pattern(segment) || segment.contains('\\') => self.matching(&paths, segment)?,
                    _ => paths.iter().map(|path| path.join(segment)).collect(),
                };
            }
            matches.extend(paths.into_iter().filter(|path| self.presence(path) != Presence::Absent).sorted());
        }
        Ok(matches.into_iter().unique().collect())
    }

    /// The files that match, in the order of their paths as text, which is how Puppet orders manifests.
    pub fn glob_files(&self, base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        let files = self.glob(base, pattern)?.into_iter().filter(|path| self.presence(path) == Presence::File);
        Ok(files.map(|path| normalize(&path)).sorted_by(|a, b| a.as_os_str().cmp(b.as_os_str())).collect())
    }

    fn with_subfolders(&self, mut pending: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        while let Some(folder) = pending.pop() {
            for child in self.children(&folder)?.iter() {
                if child.presence == Presence::Folder && !child.is_link && !child.name.starts_with('.') {
                    pending.push(folder.join(&*child.name));
                }
            }
            folders.push(folder);
        }
        Ok(folders.into_iter().unique().collect())
    }

    fn matching(&self, folders: &[PathBuf], segment: &str) -> Result<Vec<PathBuf>> {
        let glob = globset::GlobBuilder::new(segment).allow_unclosed_class(true).build();
        let matcher = glob.map_err(|error| Error::new(error.to_string()))?.compile_matcher();
        let mut paths = Vec::new();
        for folder in folders {
            let children = self.children(folder)?;
            let names = children.iter().map(|child| child.name.as_str());
            let visible = names.filter(|name| segment.starts_with('.') || !name.starts_with('.'));
            paths.extend(visible.filter(|name| matcher.is_match(name)).map(|name| folder.join(name)));
        }
        Ok(paths)
    }
}

/// Alternatives may hold a `/`, so they are spelled out before the pattern is split into segments.
fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    for _ in 0..MAX_ALTERNATIVES {
        let Some(next) = pending.pop() else { return Ok(done) };
        match first_group(&next).as_deref() {
            Some(marks @ [open, .., close]) => {
                let (before, after) = (&next[..*open], &next[close + 1..]);
                let choices = marks.iter().tuple_windows().map(|(start, end)| &next[start + 1..*end]).collect_vec();
                pending.extend(choices.iter().rev().take(MAX_ALTERNATIVES).map(|it| format!("{before}{it}{after}")));
            }
            _ => done.push(next),
        }
    }
    bail!("a file pattern has more than {MAX_ALTERNATIVES} alternatives")
}

/// The offsets of the first `{`, of its own commas, and of its `}`.
fn first_group(pattern: &str) -> Option<Vec<usize>> {
    let (mut marks, mut depth) = (Vec::new(), 0);
    let mut bytes = pattern.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        if matches!((byte, depth), (b'{', 0) | (b',' | b'}', 1)) {
            marks.push(offset);
        }
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', _) => depth += 1,
            (b'}', 1) => return Some(marks),
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}
