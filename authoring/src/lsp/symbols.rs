//! What a mention stands for.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_compiler::loader::{Environment, Loaded, candidates};
use kukla_compiler::source::{Location, Span};
use kukla_compiler::types::Type;
use kukla_model::names::{split_last, unrooted};
use kukla_model::settings::Dialect;
use kukla_model::{Map, Set, Str, schema};
use serde::{Deserialize, Serialize};

use super::outline::{Holder, Mention, Outline, Role, Scope};
use crate::validate::{Live, epp_name};

/// Equal for all mentions of one thing. Names of definitions are whole and in lower case.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Symbol {
    Class(Str),
    ResourceType(Str),
    DataType(Str),
    Function(Str),
    /// Also a parameter, the attribute that passes it, and its key in Hiera.
    Variable(Owner, Str),
    File(PathBuf),
    Key(Str),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    Class(Str),
    ResourceType(Str),
    /// A lambda, a function or a template: its file, and its scope there.
    Scope(Str, usize),
    /// The top scope and the nodes.
    Site,
}

/// A place in a file, with the scope that is there or starts there.
#[derive(Clone)]
pub struct Place {
    pub outline: Arc<Outline>,
    pub span: Span,
    pub scope: usize,
}

impl Place {
    pub fn of(outline: &Arc<Outline>, mention: &Mention) -> Self {
        Self { outline: Arc::clone(outline), span: mention.span, scope: mention.scope }
    }

    pub fn location(&self) -> Location {
        self.outline.source.at(self.span)
    }

    pub fn scope(&self) -> &Scope {
        &self.outline.scopes[self.scope]
    }

    pub fn is_ruby(&self) -> bool {
        self.outline.source.path.ends_with(".rb")
    }

    /// Each place where a variable of this scope is given a value.
    pub fn variables(&self) -> impl Iterator<Item = &Mention> {
        self.outline.declarations(Role::Variable).filter(|it| it.scope == self.scope)
    }
}

/// Lasts for one request, about one file.
pub struct Resolver<'a> {
    pub live: &'a Live,
    pub environment: &'a Arc<Environment>,
    pub file: Arc<Outline>,
    pub loaded: RefCell<Loaded>,
    /// For each ERB template, the calls that render it.
    pub renderers: OnceCell<Map<PathBuf, Vec<Place>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(live: &'a Live, path: &Path) -> Option<Self> {
        let environment = live.environment();
        let loaded = Loaded::new(environment).into();
        Some(Self { live, environment, file: Outline::of(environment, path)?, loaded, renderers: OnceCell::new() })
    }

    pub fn symbol(&self, outline: &Outline, mention: &Mention) -> Option<Symbol> {
        let Mention { name, scope, .. } = mention;
        let lower = lower(name);
        let resource_type = || self.whole_name(Symbol::ResourceType, outline, *scope, name);
        let is_data_type = || {
            let is_builtin = Type::builtin(&lower).is_some();
            self.environment.dialect() != Dialect::Three
                && (is_builtin || self.definition(&Symbol::DataType(lower.clone())).is_some())
        };
        Some(match &mention.role {
            Role::Class if mention.declares => Symbol::Class(lower),
            Role::Class => Symbol::Class(self.whole_name(Symbol::Class, outline, *scope, name)),
            Role::ResourceType if mention.declares => Symbol::ResourceType(lower),
            Role::TypeName if mention.declares || is_data_type() => Symbol::DataType(lower),
            Role::ResourceType | Role::TypeName => Symbol::ResourceType(resource_type()),
            Role::Statement if self.is_resource_type(&resource_type()) => Symbol::ResourceType(resource_type()),
            Role::Function | Role::Statement => Symbol::Function(lower),
            Role::Word => return None,
            Role::Variable => self.variable(outline, *scope, name),
            Role::RendererVariable => {
                let mut meanings = self.renderers(outline).iter().map(|it| self.variable(&it.outline, it.scope, name));
                let own = meanings.find(|symbol| !matches!(symbol, Symbol::Variable(Owner::Site, _)));
                own.unwrap_or_else(|| self.variable(outline, 0, name))
            }
            Role::Attribute(holder, _) => Symbol::Variable(self.owner_of(holder, outline, *scope)?, name.clone()),
            Role::Erb | Role::Epp | Role::File => Symbol::File(self.find_file(&mention.role, outline, name)?),
            Role::Key if mention.declares => self.key(name),
            Role::Key => self.key(name.split('.').next()?),
        })
    }

    /// In Puppet 3 a name is tried inside the namespace of the code that uses it.
    fn whole_name(&self, symbol: fn(Str) -> Symbol, outline: &Outline, scope: usize, name: &str) -> Str {
        if self.environment.dialect() != Dialect::Three || schema::is_core(&lower(name)) {
            return lower(name);
        }
        let around = outline.definition_around(scope);
        let namespace = match around.keyword.as_str() {
            "define" => split_last(&around.name).unwrap_or_default().0.into(),
            _ => around.name.clone(),
        };
        let mut names = candidates(&[namespace], name).into_iter();
        names.find(|name| self.definition(&symbol(name.clone())).is_some()).unwrap_or_else(|| lower(name))
    }

    fn is_resource_type(&self, name: &Str) -> bool {
        schema::builtin(name, self.environment.dialect()).is_some()
            || self.definition(&Symbol::ResourceType(name.clone())).is_some()
    }

    pub fn owner_of(&self, holder: &Holder, outline: &Outline, scope: usize) -> Option<Owner> {
        Some(match holder {
            Holder::Class(name) => Owner::Class(self.whole_name(Symbol::Class, outline, scope, name)),
            Holder::Type(name) => Owner::ResourceType(self.whole_name(Symbol::ResourceType, outline, scope, name)),
            Holder::Template(name) => Owner::Scope(self.find_file(&Role::Epp, outline, name)?.to_str()?.into(), 0),
        })
    }

    pub fn find_file(&self, role: &Role, outline: &Outline, name: &str) -> Option<PathBuf> {
        let module = self.environment.module_of(&*outline.source.path).unwrap_or_default();
        let name = name.replace("${module_name}", &module).replace("$module_name", &module);
        match role {
            Role::File => self.environment.find_file(&name),
            Role::Epp => self.environment.find_template(&epp_name(name)),
            _ => self.environment.find_template(&name),
        }
    }

    fn key(&self, key: &str) -> Symbol {
        let has = |class: Place, name| class.scope().parameters.iter().any(|parameter| parameter.name == name);
        match split_last(key) {
            Some((class, name)) if self.class(class).is_some_and(|class| has(class, name)) => {
                Symbol::Variable(Owner::Class(class.into()), name.into())
            }
            _ => Symbol::Key(key.into()),
        }
    }

    fn variable(&self, outline: &Outline, scope: usize, written: &str) -> Symbol {
        let (class, name) = split_last(written).unwrap_or(("", written));
        let sets = |scope| outline.declarations(Role::Variable).any(|it| it.scope == scope && it.name == name);
        let setter = |classes: Vec<Place>| {
            let class = classes.into_iter().find(|class| class.variables().any(|it| it.name == name))?;
            Some(Owner::Class(class.scope().name.clone()))
        };
        let owner = if !class.is_empty() {
            let class = self.whole_name(Symbol::Class, outline, scope, class);
            setter(self.ancestry(self.class(&class))).unwrap_or(Owner::Class(class))
        } else if written.starts_with("::") {
            Owner::Site
        } else if let Some(scope) = outline.visible_scopes(scope).find(|scope| sets(*scope)) {
            self.owner_of_scope(outline, scope)
        } else {
            setter(self.ancestry(self.parent(outline, scope))).unwrap_or(Owner::Site)
        };
        Symbol::Variable(owner, name.into())
    }

    pub fn owner_of_scope(&self, outline: &Outline, scope: usize) -> Owner {
        let Scope { keyword, name, .. } = &outline.scopes[scope];
        match keyword.as_str() {
            "class" => Owner::Class(name.clone()),
            "define" => Owner::ResourceType(name.clone()),
            "node" => Owner::Site,
            _ if scope == 0 && outline.source.path.ends_with(".pp") => Owner::Site,
            _ => Owner::Scope(outline.source.path.clone(), scope),
        }
    }

    pub fn class(&self, name: &str) -> Option<Place> {
        self.definition(&Symbol::Class(lower(name)))
    }

    /// The parent of the class that a scope is in.
    pub fn parent(&self, outline: &Outline, scope: usize) -> Option<Place> {
        let class = outline.definition_around(scope);
        let parent = class.parent_class.as_ref()?;
        let whole = self.whole_name(Symbol::Class, outline, scope, parent);
        self.class(if whole == class.name { parent } else { &whole })
    }

    /// A class, and then its ancestors.
    pub fn ancestry(&self, class: Option<Place>) -> Vec<Place> {
        let mut seen = Set::default();
        let classes = std::iter::successors(class, |class| self.parent(&class.outline, class.scope));
        classes.take_while(|class| seen.insert(class.scope().name.clone())).collect()
    }
}

pub fn lower(name: &str) -> Str {
    unrooted(name).to_ascii_lowercase().into()
}
