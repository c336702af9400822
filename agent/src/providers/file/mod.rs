//! `file`: files, folders and symbolic links. This part validates; `state` reads and `change` writes.

mod change;
mod recurse;
mod selinux;
mod source;
mod state;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use kukla_model::file_mode::Mode;
use kukla_model::{Map, Str, Value};

pub use recurse::check_count;
pub use source::read_first;

use super::attributes::absolute;
use super::filebucket::Bucket;
use super::{Attributes, Prepared, Type};
use crate::transaction::{AutomaticEdge, Child, Identity, Index, Property, Provider, System};
use crate::{checksum, disk};
use source::Found;

pub static TYPE: Type = Type {
    name: "File",
    summary: "Manages a file, a folder or a symbolic link, and with `recurse` all that a folder holds.",
    attributes: "ensure content source mode owner group path target backup checksum checksum_value force ignore \
                 links max_files purge recurse recurselimit replace selinux_ignore_defaults selrange selrole seltype \
                 seluser show_diff source_permissions sourceselect staging_location validate_cmd validate_replacement",
    providers: &["posix"],
    prepare,
    instances: None,
};

struct File {
    path: PathBuf,
    ensure: Option<Ensure>,
    target: Option<PathBuf>,
    sources: Option<Vec<Str>>,
    /// What the first source that exists turned out to be.
    found: Option<Found>,
    recursion: Option<recurse::Recursion>,
    backup: Backup,
    policy: Rc<Policy>,
}

/// What the files of a recursion share with their root.
struct Policy {
    /// A string or a binary.
    content: Option<Value>,
    checksum: Option<&'static str>,
    checksum_value: Option<Str>,
    /// Any of these will do, and the first is the one to set.
    owners: Vec<Str>,
    groups: Vec<Str>,
    modes: Vec<Mode>,
    label: selinux::Label,
    replace: bool,
    force: bool,
    follow_links: bool,
    show_diff: bool,
    source_permissions: &'static str,
    staging_location: Option<Str>,
    /// The command, and the text in it that stands for the new file.
    validation: Option<(Str, Str)>,
    is_sensitive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ensure {
    Absent,
    Present,
    File,
    Directory,
    Link,
}

#[derive(Clone)]
enum Backup {
    None,
    Suffix(Str),
    /// A bucket's name, until the catalog has been searched for it.
    Named(Str),
    Bucket(Bucket),
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    Ok(Box::new(File::new(attributes)?))
}

impl File {
    fn new(attributes: Attributes) -> Result<Self> {
        let mut target = attributes.unless_false("target").filter(|target| target != "notlink");
        ensure!(attributes.get("ensure") != Some(&Value::Bool(true)), "`ensure` cannot be `true`");
        let ensure = match attributes.text("ensure") {
            None if target.is_some() => Some(Ensure::Link),
            None => attributes.has("content").then_some(Ensure::File),
            Some(word) => Some(Ensure::named(&word).unwrap_or_else(|| {
                target.get_or_insert(word);
                Ensure::Link
            })),
        };
        ensure!(target.as_ref().is_none_or(|target| !target.is_empty()), "a link's target cannot be empty");
        let makers = [attributes.has("content"), attributes.has("source"), target.is_some()];
        ensure!(
            makers.iter().filter(|&&is_set| is_set).count() < 2,
            "only one of `content`, `source` and `target` can be set"
        );
        let backup = match attributes.text("backup") {
            Some(word) if word == "true" => Backup::Suffix(".puppet-bak".into()),
            Some(word) if word.starts_with('.') => Backup::Suffix(word),
            Some(word) if word != "false" => Backup::Named(word),
            _ => Backup::None,
        };
        Ok(Self {
            path: match attributes.get("path") {
                // `tidy` names so a file whose path is not UTF-8.
                Some(Value::Binary(bytes)) if bytes.starts_with(b"/") => OsStr::from_bytes(bytes).into(),
                _ => disk::normalized(&absolute("path", attributes.name("path"))?).as_str().into(),
            },
            ensure,
            target: target.map(|target| target.as_str().into()),
            sources: attributes.has("source").then(|| source::all_checked(&attributes.list("source"))).transpose()?,
            found: None,
            recursion: recurse::Recursion::new(attributes)?,
            backup,
            policy: Rc::new(Policy::new(attributes)?),
        })
    }
}

impl Policy {
    fn new(attributes: Attributes) -> Result<Self> {
        let content = attributes.get("content").and_then(|content| content.flattened().last()).map(Value::unwrapped);
        if let Some(other) = content.filter(|content| !matches!(content, Value::String(_) | Value::Binary(_))) {
            bail!("`content` must be a string or a binary, not {}", other.type_name());
        }
        let checksum =
            attributes.text("checksum").map(|name| checksum::kind(&name)).transpose()?.map(|kind| kind.name());
        let checksum_value = attributes.text("checksum_value");
        if let Some(name) = checksum {
            let sample = checksum::of_bytes(name, b"").ok();
            ensure!(sample.is_some() || content.is_none(), "`content` cannot be compared by `{name}`");
            ensure!(name != "none" || !attributes.has("source"), "a `source` cannot be compared by `none`");
            let fits = |(sample, value): (String, &Str)| {
                sample.len() == name.len() + 2 + value.len() && value.bytes().all(|digit| digit.is_ascii_hexdigit())
            };
            ensure!(sample.zip(checksum_value.as_ref()).is_none_or(fits), "`checksum_value` is not a {name} checksum");
        }
        let groups = attributes.list("group");
        ensure!(groups.iter().all(|group| !group.is_empty()), "`group` cannot be empty");
        let replacement = attributes.text("validate_replacement").unwrap_or_else(|| "%".into());
        let permissions = attributes.choice("source_permissions", &["use", "use_when_creating", "ignore"])?;
        Ok(Self {
            content: content.cloned(),
            checksum,
            checksum_value,
            owners: attributes.list("owner"),
            groups,
            modes: attributes
                .get("mode")
                .into_iter()
                .flat_map(Value::flattened)
                .map(Mode::new)
                .collect::<Result<_>>()?,
            label: selinux::Label::new(attributes)?,
            replace: attributes.flag("replace")?.unwrap_or(true),
            force: attributes.is_on("force")?,
            follow_links: attributes.choice("links", &["follow", "manage"])? == Some("follow"),
            show_diff: attributes.flag("show_diff")?.unwrap_or(true),
            source_permissions: permissions.unwrap_or("ignore"),
            staging_location: attributes.absolute_path("staging_location")?,
            validation: attributes.unless_false("validate_cmd").map(|command| (command, replacement)),
            is_sensitive: attributes.is_sensitive("content") || attributes.is_sensitive("source"),
        })
    }

    fn bytes(&self) -> Option<&[u8]> {
        match self.content.as_ref()? {
            Value::Binary(bytes) => Some(bytes),
            other => other.as_str().map(str::as_bytes),
        }
    }

    fn checksum_type<'a>(&self, system: &'a System) -> &'a str {
        self.checksum.unwrap_or(system.context.options.digest())
    }
}

impl Provider for File {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        if !self.is_pinned() {
            self.find_source(system)?;
        }
        self.properties(system)
    }

    fn write(&mut self, property: &Property, system: &System) -> Result<()> {
        self.change(&property.name, system)
    }

    fn name(&self) -> Option<Str> {
        Some("posix".into())
    }

    fn identity(&self) -> Option<Identity> {
        self.path.to_str().map(Identity::from)
    }

    fn link(&mut self, catalog: &Index) -> Result<()> {
        if let Backup::Named(name) = &self.backup {
            self.backup = Backup::Bucket(Bucket::named(name, catalog)?);
        }
        Ok(())
    }

    fn automatic_edges(&self, catalog: &Index) -> Vec<AutomaticEdge> {
        let mut ancestors = self.path.ancestors().skip(1).filter_map(|ancestor| ancestor.to_str());
        let nearest = ancestors.find(|ancestor| catalog.get("File", ancestor).is_some());
        let files = nearest.into_iter().chain(self.target.as_deref().and_then(Path::to_str)).map(|path| ("File", path));
        let owner = self.policy.owners.first().map(|name| ("User", name.as_str()));
        let group = self.policy.groups.first().map(|name| ("Group", name.as_str()));
        files.chain(owner).chain(group).map(|(type_name, title)| AutomaticEdge::require(type_name, title)).collect()
    }

    fn expand(&mut self, catalog: &Index, system: &System) -> Result<Vec<Child>> {
        selinux::prefetch(catalog, system)?;
        self.children(catalog, system)
    }

    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        self.describe(system)
    }
}

impl Ensure {
    const WORDS: [(&str, Self); 6] = [
        ("absent", Self::Absent),
        ("present", Self::Present),
        ("file", Self::File),
        ("directory", Self::Directory),
        ("link", Self::Link),
        ("false", Self::Absent),
    ];

    fn named(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(known, _)| *known == word).map(|(_, ensure)| *ensure)
    }

    fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }
}
