//! Divides modules' Ruby facts into the smallest groups that can be gathered apart, without running any.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use kukla_model::facts::Pattern;
use kukla_model::{Set, Str};
use kukla_ruby::fact_file::Outline;
use serde::Serialize;
use walkdir::WalkDir;

/// The folders of `lib/puppet` that only Puppet loads from.
const NOT_FOR_FACTS: [&str; 4] = ["type", "provider", "functions", "parser"];

/// Facts that are gathered together. Each name belongs to one group.
#[derive(Serialize)]
pub(super) struct Group {
    /// In the order in which Facter loads them.
    pub files: Vec<PathBuf>,
    pub names: Vec<Pattern>,
    /// Groups that may read each other's facts have the same number, and are run together so that none runs twice.
    #[serde(skip)]
    pub circle: usize,
}

struct Source<'a> {
    path: &'a Path,
    outline: Outline,
    words: Set<Str>,
}

pub(super) fn groups(files: &[PathBuf], libraries: &[PathBuf]) -> Vec<Group> {
    let mut sources: Vec<_> = files.iter().map(|path| Source::read(path)).collect();
    if sources.iter().any(Source::loads_more) {
        for helper in helpers_that_add_facts(files, libraries) {
            for source in sources.iter_mut().filter(|source| source.words.contains(&helper)) {
                source.outline.add_any();
            }
        }
    }
    let ties = components(&sources, Source::is_tied_to);
    let circles = components(&sources, |one, other| one.is_tied_to(other) || one.mentions_fact_of(other));
    let mut groups = Vec::new();
    for &tie in ties.iter().unique() {
        let members: Vec<_> = ties.iter().positions(|&it| it == tie).map(|position| &sources[position]).collect();
        let names: Vec<_> = members.iter().flat_map(|source| &source.outline.facts).unique().cloned().collect();
        let files: Vec<_> = members.iter().map(|source| source.path.to_owned()).collect();
        let group = |names| Group { files: files.clone(), names, circle: circles[tie] };
        let are_distinct = names.iter().array_combinations().all(|[one, other]| !one.overlaps(other));
        match members[..] {
            [only] if !only.outline.has_state && are_distinct => {
                groups.extend(names.into_iter().map(|it| group(vec![it])))
            }
            _ => groups.push(group(names)),
        }
    }
    groups
}

impl Group {
    /// Whether only running it can tell which facts it has.
    pub fn is_open(&self) -> bool {
        self.names.iter().any(is_any)
    }

    pub fn covers(&self, name: &str) -> bool {
        self.names.iter().any(|pattern| pattern.covers(name))
    }
}

impl<'a> Source<'a> {
    fn read(path: &'a Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let code = text.lines().filter(|line| !line.trim_start().starts_with("# "));
        let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).map(Str::from);
        Self { path, outline: Outline::of(&bytes), words: words.collect() }
    }

    fn loads_more(&self) -> bool {
        ["require", "require_relative", "load"].iter().any(|word| self.words.contains(*word))
    }

    /// A file that may define any fact is not tied to the others by that: it is run first, and loads what it needs.
    fn is_tied_to(&self, other: &Self) -> bool {
        let mut pairs = self.outline.facts.iter().cartesian_product(&other.outline.facts);
        pairs.any(|(one, other)| is_any(one) == is_any(other) && one.overlaps(other))
            || other.outline.definitions.iter().any(|name| self.words.contains(name))
    }

    fn mentions_fact_of(&self, other: &Self) -> bool {
        other.outline.facts.iter().any(|pattern| self.words.contains(&pattern.0))
    }
}

fn is_any(pattern: &Pattern) -> bool {
    pattern.prefix() == Some("")
}

/// The names, without `.rb`, of the other files under `lib` that add facts.
fn helpers_that_add_facts(files: &[PathBuf], libraries: &[PathBuf]) -> Vec<Str> {
    let is_searched = |entry: &walkdir::DirEntry| {
        !NOT_FOR_FACTS.iter().any(|folder| entry.path().ends_with(Path::new("puppet").join(folder)))
    };
    let entries = libraries.iter().flat_map(|library| WalkDir::new(library).into_iter().filter_entry(is_searched));
    let paths = entries.flatten().map(walkdir::DirEntry::into_path);
    let helpers = paths.filter(|path| path.extension().is_some_and(|it| it == "rb") && !files.contains(path));
    let adds_facts = |path: &PathBuf| {
        std::fs::read_to_string(path).is_ok_and(|text| text.contains("Facter.add") || text.contains("define_fact"))
    };
    let last_word = |path: PathBuf| Some(path.file_stem()?.to_str()?.rsplit(['-', '.']).next()?.into());
    helpers.filter(adds_facts).filter_map(last_word).collect()
}

/// For each source, the position of the first one that a chain of links joins it to.
fn components<'a>(sources: &[Source<'a>], is_linked: impl Fn(&Source<'a>, &Source<'a>) -> bool) -> Vec<usize> {
    let mut firsts: Vec<_> = (0..sources.len()).collect();
    for [one, other] in (0..sources.len()).array_combinations() {
        let (kept, merged) = (firsts[one].min(firsts[other]), firsts[one].max(firsts[other]));
        if kept != merged && (is_linked(&sources[one], &sources[other]) || is_linked(&sources[other], &sources[one])) {
            for first in firsts.iter_mut().filter(|first| **first == merged) {
                *first = kept;
            }
        }
    }
    firsts
}
