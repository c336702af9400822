//! The files that a question about the whole site has to look at.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::hiera::{LayerName, holdings};
use kukla_compiler::loader::Environment;
use kukla_compiler::memo_table;
use kukla_model::{Map, Set};
use rayon::prelude::*;

use super::outline::{Outline, Role};
use super::symbols::{Place, Resolver};

/// A backend that is a function may read any of these, and a checkout may lack its `hiera.yaml`.
const USUAL_DATA: &str = "{data,hieradata}/**/*.{yaml,yml,eyaml,json}";

memo_table!(DataFiles: () => Arc<Set<PathBuf>>);

impl Resolver<'_> {
    /// This file, and the site's own manifests.
    pub fn site_outlines(&self) -> Vec<Arc<Outline>> {
        let main = self.environment.main().map_or(&[][..], |main| &main.programs);
        let paths = [&self.file.source.path].into_iter().chain(main.iter().map(|it| &it.source.path)).unique();
        paths.filter_map(|path| Outline::of(self.environment, &**path)).collect()
    }

    /// Hiera's files that hold a word.
    pub fn data_with(&self, word: &str) -> Vec<Arc<Outline>> {
        let saved = self.saved_data();
        let is_new = |path: &&Path| Outline::is_of_data(path) && !self.live.saved().exists(path);
        self.outlines_with(saved.iter().map(PathBuf::as_path).chain(self.live.open_paths().filter(is_new)), word)
    }

    /// The files of any kind that hold a word.
    pub fn files_with(&self, word: &str) -> Vec<Arc<Outline>> {
        let code = self.live.paths().filter(|path| !Outline::is_of_data(path));
        [self.outlines_with(code, word), self.data_with(word)].concat()
    }

    /// The calls that render an ERB template.
    pub fn renderers(&self, template: &Outline) -> &[Place] {
        let all = self.renderers.get_or_init(|| {
            let mut all = Map::<_, Vec<_>>::default();
            for outline in self.outlines_with(self.live.paths(), "template") {
                for mention in outline.mentions.iter().filter(|it| it.role == Role::Erb) {
                    if let Some(path) = self.find_file(&Role::Erb, &outline, &mention.name) {
                        all.entry(path).or_default().push(Place::of(&outline, mention));
                    }
                }
            }
            all
        });
        all.get(Path::new(&*template.source.path)).map_or(&[], Vec::as_slice)
    }

    fn saved_data(&self) -> Arc<Set<PathBuf>> {
        let saved = self.live.saved();
        saved.memo::<DataFiles>(&(), || Ok(Arc::new(data_files(saved)))).unwrap_or_default()
    }

    /// In any case.
    fn outlines_with<'p>(&self, paths: impl Iterator<Item = &'p Path>, word: &str) -> Vec<Arc<Outline>> {
        let search = regex::RegexBuilder::new(&regex::escape(word)).case_insensitive(true).unicode(false).build();
        let environment = self.environment;
        let outline = |path: &Path| {
            let source = environment.read(path).ok()??;
            search.as_ref().ok()?.is_match(&source.text).then(|| Outline::of(environment, path))?
        };
        paths.collect_vec().into_par_iter().filter_map(outline).collect()
    }
}

fn data_files(environment: &Environment) -> Set<PathBuf> {
    let modules = environment.modules().iter().map(|module| LayerName::Module(module.name.clone()));
    let layers = [LayerName::Global, LayerName::Environment].into_iter().chain(modules);
    let held = layers.filter_map(|layer| holdings(environment, &layer).ok()).collect_vec();
    let usual = environment.glob(environment.root(), USUAL_DATA).unwrap_or_default();
    let files = usual.iter().chain(held.iter().flat_map(|held| held.files.keys()));
    files.unique_by(|path| path.canonicalize().unwrap_or_else(|_| path.to_path_buf())).cloned().collect()
}
