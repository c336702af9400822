//! Finds functions, and the Ruby files of resource types and data types.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::{Map, Str, Value};

use super::Environment;
use super::autoload::{Table, is_loadable};
use crate::syntax::ast::Function;
use crate::{Error, Result, memo_table};

const MODERN_FUNCTIONS: &str = "lib/puppet/functions";
const LEGACY_FUNCTIONS: &str = "lib/puppet/parser/functions";
const TYPES: &str = "lib/puppet/type";
const DATA_TYPES: &str = "lib/puppet/datatypes";

#[derive(Clone, Debug)]
pub enum FunctionSource {
    Puppet(Arc<Function>),
    Ruby {
        path: Arc<Path>,
        /// `None` for one of the environment's own.
        module: Option<Str>,
        api: RubyApi,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RubyApi {
    /// `Puppet::Functions.create_function`
    Modern,
    /// `newfunction`
    Legacy,
}

/// Ruby files by name. Any module may hold a name that has no namespace, and listing their folders once is cheaper
/// than trying each module for each name.
pub(super) struct RubyFiles(pub Map<Str, RubyFile>);

memo_table!(FunctionFiles: () => Arc<RubyFiles>);
memo_table!(CheckedCallers: (Str, Str) => ());
memo_table!(TypeFiles: () => Arc<RubyFiles>);
memo_table!(DataTypeFiles: () => Arc<RubyFiles>);

pub(super) struct RubyFile {
    path: PathBuf,
    module: Option<Str>,
    folder: &'static str,
    /// The files of the same name in later modules.
    hidden: Vec<RubyFile>,
}

impl RubyFile {
    /// Within a folder of the module path, Puppet takes the modules in the order in which the file system lists them.
    fn meet(&mut self, mut later: Self, environment: &Environment) {
        let root = |file: &Self| Some(&environment.module(file.module.as_ref()?)?.path);
        let (Some(own), Some(other)) = (root(self), root(&later)) else { return };
        if own == other {
            return;
        }
        let listing = own.parent().filter(|_| own.parent() == other.parent()).and_then(|it| it.read_dir().ok());
        let mut listed = listing.into_iter().flatten().flatten().map(|entry| entry.path());
        if listed.find(|path| path == own || path == other).as_ref() == Some(other) {
            later.hidden = std::mem::take(&mut self.hidden);
            std::mem::swap(self, &mut later);
        }
        self.hidden.push(later);
    }
}

impl Environment {
    pub fn function(&self, name: &str) -> Result<Option<FunctionSource>> {
        self.find(name, |name| {
            let table: Table<Function> = |all| &all.functions;
            if let Some(function) = table(&self.main()?.definitions).get(name) {
                return Ok(Some(FunctionSource::Puppet(Arc::clone(function))));
            }
            let in_ruby = self.ruby_function(name)?;
            let is_ruby_first =
                name.contains("::") || matches!(in_ruby, Some(FunctionSource::Ruby { module: None, .. }));
            match self.own_file("functions", name) {
                _ if in_ruby.is_some() && is_ruby_first => Ok(in_ruby),
                Some(path) if self.is_file(&path) => {
                    Ok(Some(FunctionSource::Puppet(self.sole_definition(&path, name, table)?)))
                }
                _ => Ok(in_ruby.or_else(|| self.beside_classes(name, table).map(FunctionSource::Puppet))),
            }
        })
    }

    pub(crate) fn is_function_of_main(&self, name: &str) -> Result<bool> {
        Ok(self.main()?.definitions.functions.contains_key(name))
    }

    /// Whether several modules have a Ruby function of this name.
    pub fn is_function_contested(&self, name: &str) -> Result<bool> {
        Ok(self.global_ruby_functions()?.0.get(name).is_some_and(|file| !file.hidden.is_empty()))
    }

    /// Puppet looks for a function in the calling module and its dependencies first, but here a name has one meaning.
    pub fn refuse_other_function(&self, name: &str, caller: &str) -> Result<()> {
        let Some(caller) = self.module_of(caller) else { return Ok(()) };
        self.memo::<CheckedCallers>(&(name.into(), caller.clone()), || {
            let files = self.global_ruby_functions()?;
            let Some(chosen) = files.0.get(name) else { return Ok(()) };
            let of_module = |module: Str| {
                std::iter::once(chosen).chain(&chosen.hidden).find(|file| file.module.as_ref() == Some(&module))
            };
            let mut searched = std::iter::once(caller.clone()).chain(self.dependencies(&caller));
            match searched.find_map(of_module) {
                Some(own) if self.read_bytes(&own.path)? != self.read_bytes(&chosen.path)? => {
                    Err(Error::new(format!("two modules define the function `{name}` differently"))
                        .note(format!("the site uses {}", self.shorten(&chosen.path).display()))
                        .note(format!("Puppet may give this module {}", self.shorten(&own.path).display()))
                        .help("remove or rename one of them"))
                }
                _ => Ok(()),
            }
        })
    }

    /// Each Ruby file that could define a function: in any module, and of either API.
    pub fn ruby_function_files(&self, name: &str) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::from_iter(self.namespaced_ruby_function(name).map(|(path, _)| path));
        let files = self.global_ruby_functions()?;
        for file in files.0.get(name).into_iter().flat_map(|first| std::iter::once(first).chain(&first.hidden)) {
            let module = file.module.as_ref().and_then(|name| self.module(name));
            let root = module.map_or(self.root(), |module| &module.path);
            paths.extend(
                [MODERN_FUNCTIONS, LEGACY_FUNCTIONS].map(|folder| root.join(folder).join(format!("{name}.rb"))),
            );
        }
        paths.retain(|path| self.is_file(path));
        Ok(paths)
    }

    pub(super) fn metadata(&self, module: &str) -> Option<Value> {
        let source = self.read(self.module(module)?.path.join("metadata.json")).ok()??;
        kukla_model::json::load(&source.text).ok()
    }

    /// The modules that one's `metadata.json` lists.
    fn dependencies(&self, module: &str) -> Vec<Str> {
        let read = || {
            let metadata = self.metadata(module)?;
            let names = metadata.get("dependencies")?.as_array()?.iter().filter_map(|it| it.get("name")?.as_str());
            Some(names.filter_map(|name| name.rsplit(['/', '-']).next()).map(Str::from).collect())
        };
        read().unwrap_or_default()
    }

    /// The file that defines a resource type.
    pub fn ruby_type(&self, name: &str) -> Option<PathBuf> {
        Some(self.ruby_types().ok()?.0.get(name)?.path.clone())
    }

    /// The file that defines a data type, whose name is in lower case.
    pub fn ruby_data_type(&self, name: &str) -> Result<Option<PathBuf>> {
        let Some((module, _)) = name.split_once("::").filter(|_| is_loadable(name)) else {
            let files = self.memo::<DataTypeFiles>(&(), || self.ruby_files(&[DATA_TYPES]))?;
            return Ok(files.0.get(name).map(|file| file.path.clone()));
        };
        let root = if module == "environment" { self.own_folder() } else { self.module(module).map(|it| &*it.path) };
        let path = root.map(|root| root.join(DATA_TYPES).join(name.replace("::", "/") + ".rb"));
        Ok(path.filter(|path| self.is_file(path)))
    }

    fn ruby_function(&self, name: &str) -> Result<Option<FunctionSource>> {
        if let Some((path, module)) = self.namespaced_ruby_function(name) {
            let api = RubyApi::Modern;
            return Ok(self.is_file(&path).then(|| FunctionSource::Ruby { path: path.into(), module, api }));
        }
        Ok(self.global_ruby_functions()?.0.get(name).map(|file| FunctionSource::Ruby {
            path: file.path.as_path().into(),
            module: file.module.clone(),
            api: if file.folder == LEGACY_FUNCTIONS { RubyApi::Legacy } else { RubyApi::Modern },
        }))
    }

    /// Where a Ruby function with a namespace belongs, and its module.
    pub(super) fn namespaced_ruby_function(&self, name: &str) -> Option<(PathBuf, Option<Str>)> {
        let (root, module) = match name.split_once("::")?.0 {
            "environment" => (self.own_folder()?, None),
            module => (self.module(module)?.path.as_path(), Some(module.into())),
        };
        Some((root.join(MODERN_FUNCTIONS).join(name.replace("::", "/") + ".rb"), module))
    }

    pub(super) fn global_ruby_functions(&self) -> Result<Arc<RubyFiles>> {
        let folders: &[_] =
            if self.dialect() == Dialect::Three { &[LEGACY_FUNCTIONS] } else { &[MODERN_FUNCTIONS, LEGACY_FUNCTIONS] };
        self.memo::<FunctionFiles>(&(), || self.ruby_files(folders))
    }

    pub(super) fn ruby_types(&self) -> Result<Arc<RubyFiles>> {
        self.memo::<TypeFiles>(&(), || self.ruby_files(&[TYPES]))
    }

    fn ruby_files(&self, folders: &[&'static str]) -> Result<Arc<RubyFiles>> {
        let modules = self.modules().iter().map(|module| (module.path.as_path(), Some(&module.name)));
        let mut files = Map::<Str, RubyFile>::default();
        for (root, module) in self.own_folder().map(|root| (root, None)).into_iter().chain(modules) {
            for &folder in folders {
                let path = root.join(folder);
                for child in self.disk.children(&path)?.iter() {
                    if let Some(name) = child.name.strip_suffix(".rb") {
                        let path = path.join(&*child.name);
                        let file = RubyFile { path, module: module.cloned(), folder, hidden: Vec::new() };
                        match files.get_mut(name) {
                            Some(first) => first.meet(file, self),
                            None => files.extend([(name.into(), file)]),
                        }
                    }
                }
            }
        }
        Ok(Arc::new(RubyFiles(files)))
    }
}
