//! Where a symbol is defined. The compiler's loader answers, so no compile can disagree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_compiler::functions::builtin;
use kukla_compiler::loader::{FunctionSource, placement};
use kukla_compiler::source::{Location, Source, Span};
use kukla_model::settings::Dialect;
use kukla_model::{Str, schema};

use super::outline::{Mention, Outline, Role};
use super::ruby;
use super::symbols::{Owner, Place, Resolver, Symbol, lower};

impl Resolver<'_> {
    /// Where a class, a type, a function or a file starts. `None` for one that is built in.
    pub fn definition(&self, symbol: &Symbol) -> Option<Place> {
        let environment = self.environment;
        let path = |location: &Location| PathBuf::from(&*location.source.path);
        let (role, folder, name, loaded) = match symbol {
            Symbol::Class(name) => {
                let class = self.loaded.borrow_mut().class_syntax(&[], name).ok().flatten();
                (Role::Class, "manifests", name, class.map(|it| path(&it.location)))
            }
            Symbol::ResourceType(name) => {
                let in_ruby =
                    environment.ruby_type(name).filter(|_| schema::is_replaceable(name, environment.dialect()));
                if in_ruby.is_none() && schema::builtin(name, environment.dialect()).is_some() {
                    return None;
                }
                let define = || self.loaded.borrow_mut().define_syntax(&[], name).ok().flatten();
                (Role::ResourceType, "manifests", name, in_ruby.or_else(|| Some(path(&define()?.location))))
            }
            Symbol::DataType(name) => {
                let alias = environment.type_alias(name).ok().flatten().map(|it| path(&it.location));
                (Role::TypeName, "types", name, alias.or_else(|| environment.ruby_data_type(name).ok()?))
            }
            Symbol::Function(name) => {
                let dialect = environment.dialect();
                if dialect != Dialect::Three && matches!(builtin(environment, name), Ok(Some(_))) {
                    return None;
                }
                let file = environment.function(name).ok().flatten().map(|function| match function {
                    FunctionSource::Puppet(function) => path(&function.location),
                    FunctionSource::Ruby { path, .. } => path.to_path_buf(),
                });
                (Role::Function, "functions", name, file)
            }
            Symbol::File(path) => return Some(self.start_of(path)),
            Symbol::Variable(..) | Symbol::Key(_) => return None,
        };
        let declared = |outline: Arc<Outline>| {
            let mention = outline.declarations(role.clone()).find(|it| lower(&it.name) == *name)?;
            Some(Place::of(&outline, mention))
        };
        declared(Arc::clone(&self.file)).or_else(|| match loaded {
            Some(path) => Outline::of(environment, &path).and_then(declared).or_else(|| Some(self.start_of(&path))),
            // A syntax error may keep it from the loader. In Puppet 3, another name's file may bring it.
            None => self.homes(name, folder).filter_map(|path| Outline::of(environment, path)).find_map(declared),
        })
    }

    fn homes(&self, name: &str, folder: &str) -> impl Iterator<Item = PathBuf> {
        let home = placement::home(name, folder);
        let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || "_:-".contains(it));
        let own =
            home.split_once('/').and_then(|(module, rest)| Some(self.environment.module(module)?.path.join(rest)));
        let is_puppet3 = self.environment.dialect() == Dialect::Three;
        own.filter(|_| is_name).into_iter().chain(self.live.file_defining(name).filter(|_| is_puppet3))
    }

    /// Only a file of code is read: one that is served may be of any size.
    fn start_of(&self, path: &Path) -> Place {
        let is_code = path.extension().is_some_and(|it| ["pp", "epp", "rb"].iter().any(|known| it == *known));
        let unread = || Arc::new(Outline::new(Source::new(&*path.to_string_lossy(), "")));
        let outline = is_code.then(|| Outline::of(self.environment, path)).flatten().unwrap_or_else(unread);
        Place { span: ruby::definition(&outline.source.text).unwrap_or_default(), outline, scope: 0 }
    }

    /// The scope or the Ruby file that has an owner's variables. The site has several.
    pub fn body_of(&self, owner: &Owner) -> Option<Place> {
        match owner {
            Owner::Class(name) => self.class(name),
            Owner::ResourceType(name) => self.definition(&Symbol::ResourceType(name.clone())),
            Owner::Scope(path, scope) => {
                let outline = Outline::of(self.environment, &**path).filter(|it| *scope < it.scopes.len())?;
                Some(Place { outline, span: Span::default(), scope: *scope })
            }
            Owner::Site => None,
        }
    }

    /// Each place where one of an owner's variables is declared or assigned, with its name.
    pub fn variables_of(&self, owner: &Owner) -> Vec<(Str, Place)> {
        let named = |outline, mention: &Mention| (mention.name.clone(), Place::of(outline, mention));
        match self.body_of(owner) {
            Some(body) if body.is_ruby() => {
                let attributes = ruby::attributes(&body.outline.source.text).into_iter();
                attributes.map(|(name, span)| (name.into(), Place { span, ..body.clone() })).collect()
            }
            Some(body) => body.variables().map(|mention| named(&body.outline, mention)).collect(),
            None if *owner == Owner::Site => {
                let mut found = Vec::new();
                for outline in self.site_outlines() {
                    let all = outline.declarations(Role::Variable);
                    let of_site = all.filter(|it| self.owner_of_scope(&outline, it.scope) == Owner::Site);
                    found.extend(of_site.map(|it| (it.name.clone(), Place::of(&outline, it))));
                }
                found
            }
            None => Vec::new(),
        }
    }
}
