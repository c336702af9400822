//! Describes a whole tree, as Puppet's `file_metadatas` does.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use globset::{Glob, GlobMatcher};
use kukla_model::Map;
use walkdir::WalkDir;

use super::{Inspector, Links, Metadata, Target};
use crate::{refusal, refuse};

/// Links to folders can make a small tree look endless.
const MAX_ENTRIES: usize = 1_000_000;

pub struct Recursion {
    pub depth: usize,
    pub max_files: Option<usize>,
    /// Patterns for the names of files and folders to leave out.
    pub ignore: Vec<String>,
}

impl Inspector<'_> {
    /// Where several folders make up the target, the first to have a path gives it.
    pub fn search(&self, target: &Target, recursion: &Recursion) -> Result<Vec<Metadata>> {
        let ignored: Vec<_> = recursion.ignore.iter().map(|pattern| Pattern::new(pattern)).collect::<Result<_>>()?;
        let limit = recursion.max_files.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES);
        let mut found = Map::<String, Metadata>::default();
        for base in target.existing() {
            target.confine_unfollowed(base)?;
            let follows = self.links == Links::Follow;
            let walk = WalkDir::new(base).follow_links(follows).follow_root_links(follows).max_depth(recursion.depth);
            let is_wanted = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_among(&ignored, entry.file_name());
            for entry in walk.sort_by_file_name().into_iter().filter_entry(is_wanted) {
                let entry = match entry {
                    Ok(entry) => entry,
                    // The walk looks behind a link before it asks whether the link is wanted.
                    Err(error) if error.path().and_then(Path::file_name).is_some_and(|it| is_among(&ignored, it)) => {
                        continue;
                    }
                    Err(error) => refuse!(INTERNAL_SERVER_ERROR, "could not list {}: {error}", target.key),
                };
                let relative = entry.path().strip_prefix(base)?.to_str().map(|it| if it.is_empty() { "." } else { it });
                let Some(relative) = relative else {
                    refuse!(INTERNAL_SERVER_ERROR, "a name in {} is not UTF-8", target.key)
                };
                // This also comes before the walk enters a linked folder, and stops it at one outside the mount.
                let metadata = self.describe(target, base, entry.path())?;
                found.entry(relative.into()).or_insert(metadata);
                if found.len() - 1 > limit {
                    refuse!(BAD_REQUEST, "{} has more than {limit} entries, which exceeds `max_files`", target.key);
                }
            }
        }
        if found.is_empty() {
            // An agent then empties its own folder. Any folder will do to describe.
            let stand_in = if target.is_always_there { Path::new("/") } else { target.first()? };
            found.insert(".".into(), self.describe(target, stand_in, stand_in)?);
        }
        Ok(found.into_iter().map(|(relative, metadata)| metadata.at(relative)).collect())
    }
}

/// A pattern of Ruby's `File.fnmatch?`: braces are plain, and only a dot matches a leading dot.
struct Pattern {
    matcher: GlobMatcher,
    sees_hidden: bool,
}

impl Pattern {
    fn new(text: &str) -> Result<Self> {
        let glob = Glob::new(&text.replace('{', "\\{").replace('}', "\\}"));
        let glob = glob.map_err(|error| refusal!(BAD_REQUEST, "in `ignore`: {error}"))?;
        Ok(Self { matcher: glob.compile_matcher(), sees_hidden: text.starts_with('.') })
    }
}

fn is_among(patterns: &[Pattern], name: &OsStr) -> bool {
    let is_hidden = name.as_encoded_bytes().starts_with(b".");
    patterns.iter().any(|pattern| (pattern.sees_hidden || !is_hidden) && pattern.matcher.is_match(name))
}
