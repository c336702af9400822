//! The error for a name that nothing defines: where it was looked for, and the nearest name.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use kukla_model::Str;
use kukla_model::catalog::capitalize_segments;
use kukla_model::names::unrooted;

use super::Environment;
use super::layout::join_paths;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Class,
    /// Any resource type.
    Define,
    Function,
    TypeAlias,
}

impl Environment {
    pub fn not_found(&self, kind: Kind, name: &str) -> Error {
        let name = unrooted(name).to_ascii_lowercase();
        let (noun, show): (_, fn(&str) -> Str) = match kind {
            Kind::Class => ("class", |name| name.into()),
            Kind::Define => ("resource type", |name| name.into()),
            Kind::Function => ("function", |name| name.into()),
            Kind::TypeAlias => ("type", capitalize_segments),
        };
        let mut error = Error::new(format!("{noun} `{}` was not found", show(&name)));
        let module = name.split("::").next().unwrap_or_default();
        if name.contains("::") || kind == Kind::Class {
            let paths = self.paths_tried(kind, &name);
            error = error.note(if paths.is_empty() && self.module_clone().is_some() {
                format!("there is no module `{module}` in spec/fixtures/modules, beside this one or on `--modulepath`")
            } else if paths.is_empty() {
                let folders = self.modulepath().iter().map(|folder| self.shorten(folder)).collect_vec();
                format!("there is no module `{module}` on the module path, {}", join_paths(&folders))
            } else {
                self.looked_in(paths.iter().map(PathBuf::as_path))
            });
        }
        let known = self.known_names(kind, &name).unwrap_or_default();
        error.suggest(&show(&name), known.iter().map(|name| show(name)))
    }

    pub(super) fn looked_in<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> String {
        format!("looked in {}", paths.map(|path| self.shorten(path).display()).join(", "))
    }

    /// A path as the site's author knows it.
    pub(crate) fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.root()).ok().filter(|inside| *inside != Path::new("")).unwrap_or(path)
    }

    fn paths_tried(&self, kind: Kind, name: &str) -> Vec<PathBuf> {
        match kind {
            Kind::Class | Kind::Define => self.manifests_for(name).map(|(_, files)| files).unwrap_or_default(),
            Kind::TypeAlias => self.own_file("types", name).into_iter().collect(),
            Kind::Function => {
                let in_ruby = self.namespaced_ruby_function(name).map(|(path, _)| path);
                self.own_file("functions", name).into_iter().chain(in_ruby).collect()
            }
        }
    }

    /// The site's own names, and those in the module that was meant.
    fn known_names(&self, kind: Kind, name: &str) -> Result<Vec<Str>> {
        let module = name.split("::").next().unwrap_or_default();
        let site = &self.main()?.definitions;
        let (folder, mut names) = match kind {
            Kind::Class => ("manifests", site.classes.keys().cloned().collect_vec()),
            Kind::Define => ("manifests", site.defines.keys().chain(self.ruby_types()?.0.keys()).cloned().collect()),
            Kind::TypeAlias => ("types", site.type_aliases.keys().cloned().collect()),
            Kind::Function => {
                ("functions", site.functions.keys().chain(self.global_ruby_functions()?.0.keys()).cloned().collect())
            }
        };
        let nearest = || self.modules().iter().min_by_key(|other| strsim::osa_distance(module, &other.name));
        if let Some(module) = self.module(module).or_else(nearest) {
            let files = self.glob(&module.path, &format!("{folder}/**/*.pp"))?;
            for file in files.iter() {
                // Only a file whose name is near is worth reading.
                let is_near = |other: &String| strsim::osa_distance(name, other) <= name.len() / 3 + 1;
                let near = module.namespace(file).filter(is_near);
                names.extend(near.filter(|near| self.file_defines(file, kind, near)).map(Str::from));
            }
            if kind == Kind::Function {
                let folder = module.path.join("lib/puppet/functions");
                let files = self.glob(&folder, &format!("{}/**/*.rb", module.name))?;
                let stems =
                    files.iter().filter_map(|file| file.strip_prefix(&folder).ok()?.to_str()?.strip_suffix(".rb"));
                names.extend(stems.map(|stem| Str::from(stem.replace('/', "::"))));
            }
        }
        Ok(names)
    }

    fn file_defines(&self, file: &Path, kind: Kind, name: &str) -> bool {
        let keyword = match kind {
            Kind::Class => "class",
            Kind::Define => "define",
            Kind::Function => "function",
            Kind::TypeAlias => "type",
        };
        let Ok(Some(program)) = self.manifest(file) else { return false };
        program.definitions().any(|named| named.keyword == keyword && named.name.eq_ignore_ascii_case(name))
    }
}
