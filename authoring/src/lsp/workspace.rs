//! The open documents, and the sites and clones that they are in.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use kukla_compiler::Result;
use kukla_compiler::loader::Site;
use kukla_compiler::source::{Location, Source};
use kukla_model::Map;
use kukla_model::settings::Settings;
use lsp_types::Uri;

use super::document::{Document, uri_of};
use super::positions::Lines;
use crate::validate::{Live, Whereabouts};

/// Nothing watches a site that could not be read.
const RETRY: Duration = Duration::from_secs(2);

pub struct Workspace {
    settings: Arc<Settings>,
    pub documents: Map<PathBuf, Document>,
    /// Each is read when one of its files is first asked about.
    sites: Vec<Live>,
    /// When a site last could not be read.
    failed: Option<Instant>,
}

impl Workspace {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, documents: Map::default(), sites: Vec::new(), failed: None }
    }

    /// The site of a file, with the documents as they are now.
    pub fn site_of(&mut self, path: &Path) -> Result<(&Live, &Self)> {
        let index = match self.sites.iter().position(|site| site.has(path)) {
            Some(index) => index,
            None => self.enter(path).inspect_err(|_| self.failed = Some(Instant::now()))?,
        };
        self.sites[index].revise(self.documents.values().map(|it| Arc::clone(&it.source)).collect());
        Ok((&self.sites[index], self))
    }

    fn enter(&mut self, path: &Path) -> Result<usize> {
        let configured = Site::once(Arc::clone(&self.settings)).environment(&self.settings.environment)?;
        let whereabouts = Whereabouts::of(path, &configured)?;
        let index = self.sites.iter().position(|site| site.is_for(&whereabouts)).unwrap_or(self.sites.len());
        if index == self.sites.len() {
            self.sites.push(Live::new(&whereabouts)?);
        }
        self.sites[index].admit(whereabouts);
        Ok(index)
    }

    /// Forgets each site whose files have changed on disk, and returns whether there is one to read again.
    pub fn forget_outdated(&mut self) -> bool {
        let matters = |path: &PathBuf| !self.documents.contains_key(path) && !is_scratch(path);
        let count = self.sites.len();
        self.sites.retain(|site| !site.saved().changed_paths().iter().any(matters));
        self.sites.len() < count || self.failed.take_if(|time| time.elapsed() > RETRY).is_some()
    }

    pub fn forget_all(&mut self) {
        self.sites.clear();
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.documents.get(path).map(|document| document.uri.clone()).or_else(|| uri_of(path))
    }

    pub fn lines<'a>(&'a self, source: &'a Source) -> Lines<'a> {
        self.documents.get(Path::new(&*source.path)).map_or_else(|| Lines::new(&source.text), Document::lines)
    }

    pub fn locations(&self, places: impl IntoIterator<Item = Location>) -> Vec<lsp_types::Location> {
        let mut found = Vec::new();
        for (path, places) in &places.into_iter().chunk_by(|place| place.source.path.clone()) {
            let places = places.collect_vec();
            let (Some(uri), Some(first)) = (self.uri(Path::new(&*path)), places.first()) else { continue };
            let lines = self.lines(&first.source);
            let ranges = places.iter().map(|place| lines.first_line(place.span));
            found.extend(ranges.map(|range| lsp_types::Location { uri: uri.clone(), range }));
        }
        found
    }
}

/// What editors and Git write beside the code. Vim tries out a folder with a file called 4913.
fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    pattern!(r"^(\.git|\.#.*|#.*#|.*~|\..*\.sw.|4913)$").is_match(&name)
}
