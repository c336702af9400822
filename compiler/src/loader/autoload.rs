//! Finds classes, defined types and type aliases by name.
//!
//! The answer depends on the name and the files alone, never on what other compiles have loaded.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::{Map, Str};

use super::definitions::Definitions;
use super::imports::Importer;
use super::{Environment, MemoTable, Module, placement};
use crate::syntax::ast::{Class, Define, Program, TypeAlias};
use crate::{Error, Result, memo_table};

pub(super) type Table<T> = fn(&Definitions) -> &Map<Str, Arc<T>>;

/// A table for each kind of definition, by the name as it was asked for.
struct Found<T>(PhantomData<T>);

impl<T: Clone + Send + Sync + 'static> MemoTable for Found<T> {
    type Key = Str;
    type Value = Option<T>;
}

memo_table!(Autoloaded: PathBuf => Arc<Definitions>);

impl Environment {
    pub fn class(&self, name: &str) -> Result<Option<Arc<Class>>> {
        self.find(name, |name| self.in_manifests(name, |all| &all.classes))
    }

    pub fn define(&self, name: &str) -> Result<Option<Arc<Define>>> {
        self.find(name, |name| self.in_manifests(name, |all| &all.defines))
    }

    pub fn type_alias(&self, name: &str) -> Result<Option<Arc<TypeAlias>>> {
        self.find(name, |name| {
            let table: Table<TypeAlias> = |all| &all.type_aliases;
            if let Some(alias) = table(&self.main()?.definitions).get(name) {
                return Ok(Some(Arc::clone(alias)));
            }
            let type_set = self.module(name).map(|module| module.path.join("types/init_typeset.pp"));
            if let Some(path) = type_set.into_iter().chain(self.own_file("types", name)).find(|it| self.is_file(it)) {
                return self.sole_definition(&path, name, table).map(Some);
            }
            let set = name.rsplit_once("::").map_or(Ok(None), |(set, _)| self.type_alias(set))?;
            let member = set.iter().flat_map(|set| &set.members).find(|it| it.name.eq_ignore_ascii_case(name)).cloned();
            Ok(member.or_else(|| self.beside_classes(name, table)))
        })
    }

    /// Fails for a name that was not found, if the file of a shorter name defines it, as `web.pp` may define `webapp`.
    /// Puppet knows such a name only once some node has needed that file.
    pub fn refuse_misplaced(&self, name: &str) -> Result<()> {
        let misplaced = self.find(name, |name| {
            let shorter = (1..name.len()).map(|end| &name[..end]).filter(|prefix| is_loadable(prefix));
            let mut files = shorter.filter_map(|prefix| self.manifests_for(prefix)?.1.into_iter().next());
            Ok(files.find_map(|file| {
                let program = self.manifest(&file).ok()??;
                let mut definitions = program.definitions().filter(|named| named.folder == "manifests");
                Some(definitions.find(|named| named.name.eq_ignore_ascii_case(name))?.location.clone())
            }))
        })?;
        let Some(location) = misplaced else { return Ok(()) };
        Err(Error::new(format!("`{name}` is defined in a file that its name does not map to"))
            .related(location, "Puppet finds this only after loading the file for another name")
            .help(format!("move it to {}", placement::home(name, "manifests"))))
    }

    /// Remembers the outcome of a search, which is given the name in lower case and without a leading `::`.
    pub(super) fn find<T: Clone + Send + Sync + 'static>(
        &self,
        name: &str,
        search: impl FnOnce(&str) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.memo::<Found<T>>(name, || {
            let name = name.strip_prefix("::").unwrap_or(name).to_ascii_lowercase();
            if is_loadable(&name) { search(&name) } else { Ok(None) }
        })
    }

    fn in_manifests<T>(&self, name: &str, table: Table<T>) -> Result<Option<Arc<T>>> {
        if let Some(definition) = table(&self.main()?.definitions).get(name) {
            return Ok(Some(Arc::clone(definition)));
        }
        let Some((module, files)) = self.manifests_for(name) else { return Ok(None) };
        for file in files.iter().filter(|file| self.is_file(file)) {
            if let Some(definition) = table(&*self.autoload(module, file)?).get(name) {
                return Ok(Some(Arc::clone(definition)));
            }
        }
        Ok(None)
    }

    /// A function or alias in one of its module's manifests. Puppet would not load that manifest for its sake, so a
    /// broken one is no error here.
    pub(super) fn beside_classes<T>(&self, name: &str, table: Table<T>) -> Option<Arc<T>> {
        name.contains("::").then(|| self.in_manifests(name, table).ok()?)?
    }

    /// The files that may hold a class, from its own up to `init.pp`.
    pub(super) fn manifests_for(&self, name: &str) -> Option<(&Module, Vec<PathBuf>)> {
        let (module, rest) = name.split_once("::").unwrap_or((name, ""));
        let module = self.module(module)?;
        let own = PathBuf::from(rest.replace("::", "/"));
        let stems = own.ancestors().map(|stem| if stem == Path::new("") { Path::new("init") } else { stem });
        Some((module, stems.map(|stem| module.path.join("manifests").join(stem).with_extension("pp")).collect()))
    }

    /// What a module's manifest defines, together with its `init.pp`, which Puppet always reads too.
    fn autoload(&self, module: &Module, file: &Path) -> Result<Arc<Definitions>> {
        self.memo::<Autoloaded>(file, || {
            let main = self.main()?;
            let mut importer = Importer::new(self);
            for path in [&module.path.join("manifests/init.pp"), file] {
                let is_imported = |path: &Str| importer.seen.contains(path) || main.paths.contains(path);
                if let Some(program) = self.manifest(path)?.filter(|program| !is_imported(&program.source.path)) {
                    check_placement(module, &program)?;
                    importer.add(program)?;
                }
            }
            let mut definitions = Definitions::default();
            for program in importer.programs.iter().filter(|program| !main.paths.contains(&program.source.path)) {
                placement::stray_code(program).next().map_or(Ok(()), Err)?;
                definitions.add(program, &main.definitions)?;
            }
            Ok(Arc::new(definitions))
        })
    }

    /// Where a function or alias belongs: in its module, or else among the environment's own.
    pub(super) fn own_file(&self, folder: &str, name: &str) -> Option<PathBuf> {
        let (root, stem) = match name.split_once("::") {
            None | Some(("environment", _)) => (self.own_folder()?, name),
            Some((module, rest)) => (self.module(module)?.path.as_path(), rest),
        };
        Some(root.join(folder).join(stem.replace("::", "/") + ".pp"))
    }

    /// The definition in a file that must hold it and nothing else.
    pub(super) fn sole_definition<T>(&self, path: &Path, name: &str, table: Table<T>) -> Result<Arc<T>> {
        let error = Error::new(format!("{} must define `{name}` and nothing else", self.shorten(path).display()));
        let Some(program) = self.manifest(path)? else { return Err(error) };
        let mut definitions = Definitions::default();
        definitions.add(&program, &Definitions::default())?;
        let places = (program.body.iter().map(|statement| statement.span))
            .chain(program.classes.iter().map(|class| class.location.span))
            .chain(program.defines.iter().map(|define| define.location.span))
            .chain(program.nodes.iter().map(|node| node.location.span))
            .chain(program.functions.iter().map(|function| function.location.span))
            .chain(program.type_aliases.iter().map(|alias| alias.location.span));
        let places: Vec<_> = places.collect();
        match table(&definitions).get(name) {
            Some(definition) if places.len() == 1 => Ok(Arc::clone(definition)),
            _ => Err(match places.iter().max_by_key(|span| span.start) {
                Some(last) => error.related(program.source.at(*last), "the file holds this"),
                None => error,
            }),
        }
    }
}

fn check_placement(module: &Module, program: &Program) -> Result<()> {
    let namespace = module.namespace(Path::new(&*program.source.path)).unwrap_or_default();
    placement::faults(program, &namespace).into_iter().next().map_or(Ok(()), Err)
}

/// Names may come from facts, and must not lead out of a module.
pub(super) fn is_loadable(name: &str) -> bool {
    let is_segment =
        |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    name.len() <= 1024 && kukla_model::names::segments(name).all(is_segment)
}
