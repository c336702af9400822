//! Finds the files that a catalog needs, on the machine that has the code.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_model::catalog::{Catalog, Kind, Resource};
use kukla_model::settings::Settings;
use kukla_model::{Map, Str};

use super::{Blob, Entry, Listing};
use crate::files::{self, ModuleFiles};
use crate::modules::Library;
use crate::providers::Attributes;
use crate::transaction::{Content, Query};

/// A listing, and where on this machine each of its files is.
#[derive(Clone, Default)]
pub struct Contents {
    pub listing: Listing,
    origins: Map<Blob, PathBuf>,
}

impl Contents {
    /// What plugin sync would send of these Puppet modules, given by name and folder.
    pub fn plugins<'a>(settings: &Settings, modules: impl IntoIterator<Item = (&'a str, &'a Path)>) -> Result<Self> {
        let ignore: Vec<_> = settings.pluginsignore.split_whitespace().map(Into::into).collect();
        let query = Query { depth: None, ignore: &ignore, follow_links: true, ..Query::default() };
        let mut contents = Self::default();
        for (name, root) in modules {
            for folder in ["lib", "facts.d"] {
                contents.add(&Path::new("modules").join(name).join(folder), &root.join(folder), &query)?;
            }
        }
        Ok(contents)
    }

    /// Adds the catalog's `puppet:` sources, and those of its any-language modules that are on the search path.
    pub fn add_needs(&mut self, catalog: &Catalog, files: &ModuleFiles, library: &Library) -> Result<()> {
        let mut modules = Map::default();
        for resource in catalog.resources.iter().filter(|it| !matches!(it.kind, Kind::Class | Kind::DefinedType)) {
            if resource.type_name == "Ansible_module" {
                modules.insert(Attributes::of(resource).name("module"), resource);
            }
            self.add_sources(resource, files).with_context(|| resource.reference())?;
        }
        for (name, resource) in modules {
            self.add_module(&name, library).with_context(|| resource.reference())?;
        }
        self.listing.check()
    }

    pub fn open(&self, blob: &Blob) -> Result<File> {
        files::open(self.origins.get(blob).context("a file was asked for that is not in the bundle")?)
    }

    /// Only what the node would read is added: the later sources of a list may be other nodes' business.
    fn add_sources(&mut self, resource: &Resource, files: &ModuleFiles) -> Result<()> {
        let attributes = Attributes::of(resource);
        let is = |name, value: &str| attributes.text(name).is_some_and(|text| text == value);
        for url in attributes.list("source").iter().filter(|source| source.starts_with("puppet:")) {
            let Some(path) = files.locate(url)? else { continue };
            let ignore = attributes.list("ignore");
            let exists = self.add(&place_of(url), &path, &query(attributes, &ignore)?)?;
            if is("source_permissions", "use") || is("source_permissions", "use_when_creating") {
                tracing::warn!("{}: a bundle keeps the mode of {url}, but not its owner", resource.reference());
            }
            if exists && !is("sourceselect", "all") {
                break;
            }
        }
        Ok(())
    }

    fn add_module(&mut self, name: &str, library: &Library) -> Result<()> {
        if let Some(path) = library.find(name)? {
            self.add(&Path::new("library").join(name), &path, &Query { follow_links: true, ..Query::default() })?;
        }
        Ok(())
    }

    /// Adds what the query finds at `source` as `place`, and tells whether there was anything.
    fn add(&mut self, place: &Path, source: &Path, query: &Query) -> Result<bool> {
        let found = files::list(source, query)?;
        for metadata in &found {
            let below = |root: &Path| root.join(&metadata.relative_path).components().collect::<PathBuf>();
            let (mode, origin) = (metadata.mode & 0o777, below(source));
            let entry = match &metadata.content {
                Content::Directory => Entry::Directory { mode },
                Content::Link { destination } => Entry::Link { destination: destination.clone() },
                Content::File { checksum } => {
                    let sha256 = checksum.trim_start_matches("{sha256}").into();
                    let content = Blob { sha256, size: origin.metadata()?.len() };
                    self.origins.insert(content.clone(), origin.clone());
                    Entry::File { content, mode }
                }
            };
            let earlier = self.listing.entries.insert(below(place).to_string_lossy().into_owned(), entry.clone());
            let agrees = earlier.is_none_or(|earlier| earlier == entry);
            ensure!(agrees, "{} is needed both as a link and as what it points to", origin.display());
        }
        Ok(!found.is_empty())
    }
}

/// `modules/ntp/files/keys` for `puppet:///modules/ntp/keys`.
fn place_of(url: &str) -> PathBuf {
    let inside = url.split_once("modules/").map_or("", |(_, inside)| inside);
    let (module, file) = inside.split_once('/').unwrap_or((inside, ""));
    Path::new("modules").join(module).join("files").join(file.trim_start_matches('/'))
}

/// How much of a source a resource reads. Types other than `file` read one file, through any link.
fn query<'a>(attributes: Attributes, ignore: &'a [Str]) -> Result<Query<'a>> {
    if attributes.0.type_name != "File" {
        return Ok(Query { follow_links: true, ..Query::default() });
    }
    let recurses = attributes.text("recurse").is_some_and(|recurse| recurse != "false");
    let depth = if recurses { attributes.number("recurselimit")? } else { Some(0) };
    let follow_links = attributes.text("links").is_some_and(|links| links == "follow");
    Ok(Query { depth, ignore, follow_links, ..Query::default() })
}
