//! Finds functions, and the Ruby files of resource types.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::{Map, Str};

use super::Environment;
use super::autoload::Table;
use crate::syntax::ast::Function;
use crate::{Result, memo_table};

const MODERN_FUNCTIONS: &str = "lib/puppet/functions";
const LEGACY_FUNCTIONS: &str = "lib/puppet/parser/functions";
const TYPES: &str = "lib/puppet/type";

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
memo_table!(TypeFiles: () => Arc<RubyFiles>);

pub(super) struct RubyFile {
    path: PathBuf,
    module: Option<Str>,
    folder: &'static str,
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

    /// The file that defines a resource type.
    pub fn ruby_type(&self, name: &str) -> Option<PathBuf> {
        Some(self.ruby_types().ok()?.0.get(name)?.path.clone())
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
            "environment" => (self.root(), None),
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
        let mut files = Map::default();
        for (root, module) in [(self.root(), None)].into_iter().chain(modules) {
            for &folder in folders {
                let path = root.join(folder);
                for child in self.disk.children(&path)?.iter() {
                    if let Some(name) = child.name.strip_suffix(".rb") {
                        let file = || RubyFile { path: path.join(&*child.name), module: module.cloned(), folder };
                        files.entry(name.into()).or_insert_with(file);
                    }
                }
            }
        }
        Ok(Arc::new(RubyFiles(files)))
    }
}
