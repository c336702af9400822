//! How one compile finds classes and defined types.
//!
//! In Puppet 7 the answer depends on the name alone. In Puppet 3 a name is tried inside the running code's namespace
//! first, and any file may define any name, which is known once that file is loaded. Each compile here starts with
//! nothing loaded but the main manifests, so its catalog never depends on the compiles before it.

use std::sync::Arc;

use kukla_model::names::{segments, split_last, unrooted};
use kukla_model::{Map, Set, Str};

use super::Environment;
use super::autoload::{Table, is_loadable};
use super::definitions::Definitions;
use super::imports::Importer;
use crate::resolve::Body;
use crate::source::Location;
use crate::syntax::ast::{Class, Define, Program};
use crate::{Result, memo_table};

memo_table!(Classes: Str => Option<Arc<Body>>);
memo_table!(Defines: Str => Option<Arc<Body>>);
memo_table!(
    /// By the name that the import is for: `apache::mod` stands for `apache/mod`.
    Imports: Str => Arc<Imported>
);

/// The manifests that one import brings, in order, and the module of each that has one.
#[derive(Default)]
struct Imported {
    programs: Vec<Arc<Program>>,
    modules: Map<Str, Str>,
}

pub struct Loaded {
    environment: Arc<Environment>,
    /// With the module that each was loaded for.
    files: Map<Str, Option<Str>>,
    tried: Set<Str>,
    definitions: Definitions,
    first_node: Option<Location>,
}

impl Loaded {
    pub fn new(environment: &Arc<Environment>) -> Self {
        let (files, tried, definitions) = Default::default();
        Self { environment: Arc::clone(environment), files, tried, definitions, first_node: None }
    }

    pub fn class(&mut self, namespaces: &[Str], name: &str) -> Result<Option<Arc<Body>>> {
        let environment = &self.environment;
        if !environment.rules().names_are_relative {
            return environment.memo::<Classes>(name, || {
                let resolve = |class| environment.class_body(&class, &[], environment.module_of(path(&class.location)));
                environment.class(name)?.map(resolve).transpose()
            });
        }
        let Some(first) = self.class_syntax(namespaces, name)? else { return Ok(None) };
        let both = [&self.environment.main()?.definitions, &self.definitions];
        let more: Vec<_> = both.iter().filter_map(|known| known.reopenings.get(&first.name)).flatten().collect();
        self.environment.class_body(&first, &more, self.module_of(&first.location)?).map(Some)
    }

    pub fn define(&mut self, namespaces: &[Str], name: &str) -> Result<Option<Arc<Body>>> {
        let environment = &self.environment;
        if !environment.rules().names_are_relative {
            return environment.memo::<Defines>(name, || {
                let resolve = |define| environment.define_body(&define, environment.module_of(path(&define.location)));
                environment.define(name)?.map(resolve).transpose()
            });
        }
        let Some(define) = self.define_syntax(namespaces, name)? else { return Ok(None) };
        self.environment.define_body(&define, self.module_of(&define.location)?).map(Some)
    }

    /// The first definition of the class that a name means inside some namespaces.
    pub fn class_syntax(&mut self, namespaces: &[Str], name: &str) -> Result<Option<Arc<Class>>> {
        match self.environment.rules().names_are_relative {
            true => self.find(namespaces, name, |known| &known.classes),
            false => self.environment.class(name),
        }
    }

    pub fn define_syntax(&mut self, namespaces: &[Str], name: &str) -> Result<Option<Arc<Define>>> {
        match self.environment.rules().names_are_relative {
            true => self.find(namespaces, name, |known| &known.defines),
            false => self.environment.define(name),
        }
    }

    /// A node definition in a file that was autoloaded.
    pub fn first_node(&self) -> Option<&Location> {
        self.first_node.as_ref()
    }

    fn find<T>(&mut self, namespaces: &[Str], name: &str, table: Table<T>) -> Result<Option<Arc<T>>> {
        for candidate in candidates(namespaces, name) {
            if let Some(found) = self.known(&candidate, table)? {
                return Ok(Some(found));
            }
            if segments(&candidate).next().is_none_or(|module| self.environment.module(module).is_none()) {
                continue;
            }
            for import in enclosing_names(&candidate) {
                if !self.tried.contains(import) && is_loadable(&candidate) {
                    self.load(import)?;
                    if let Some(found) = self.known(&candidate, table)? {
                        return Ok(Some(found));
                    }
                }
            }
        }
        Ok(None)
    }

    fn known<T>(&self, name: &str, table: Table<T>) -> Result<Option<Arc<T>>> {
        let in_main = table(&self.environment.main()?.definitions).get(name);
        Ok(in_main.or_else(|| table(&self.definitions).get(name)).cloned())
    }

    fn load(&mut self, name: &str) -> Result<()> {
        self.tried.insert(name.into());
        let environment = &self.environment;
        let imported = environment.memo::<Imports>(name, || {
            let mut importer = Importer::new(environment);
            importer.import_from_module(&name.replace("::", "/"))?;
            Ok(Arc::new(Imported { programs: importer.programs, modules: importer.modules }))
        })?;
        let main = environment.main()?;
        for program in &imported.programs {
            let path = &program.source.path;
            if !main.paths.contains(path) && !self.files.contains_key(path) {
                self.files.insert(path.clone(), imported.modules.get(path).cloned());
                self.definitions.add_or_reopen(program, &main.definitions)?;
                self.first_node = self.first_node.take().or_else(|| Some(program.nodes.first()?.location.clone()));
            }
        }
        Ok(())
    }

    fn module_of(&self, definition: &Location) -> Result<Option<Str>> {
        Ok(match self.files.get(path(definition)) {
            Some(module) => module.clone(),
            None => self.environment.main()?.modules.get(path(definition)).cloned(),
        })
    }
}

/// What a name may stand for in Puppet 3, in lower case: inside `a::b` it is `a::b::name`, `a::name` or `name`.
pub fn candidates(namespaces: &[Str], name: &str) -> Vec<Str> {
    let own = Str::from(unrooted(name)).to_ascii_lowercase();
    if name.starts_with("::") || namespaces.is_empty() {
        return vec![own];
    }
    let mut all = Vec::with_capacity(4);
    for namespace in namespaces {
        for prefix in enclosing_names(namespace).filter(|prefix| !prefix.is_empty()) {
            all.push([prefix, "::", &own].concat().into());
        }
        all.push(own.clone());
    }
    all
}

/// `a::b::c`, `a::b` and `a`.
fn enclosing_names(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| split_last(name).map(|(outer, _)| outer))
}

fn path(location: &Location) -> &str {
    &location.source.path
}
