//! What is resolved as one: a class, a defined type, a node, the main manifests, a function or a template.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use kukla_model::{Map, Str};

use super::{Block, Key, Lambda, Name, NameTable, Parameter, Resolver};
use crate::source::{Location, Source};
use crate::syntax::ast;

/// What every class and defined resource has, in the order of [`Body::implicit`].
const IMPLICIT: [&str; 4] = ["module_name", "caller_module_name", "title", "name"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BodyKind {
    Main,
    Node,
    Class,
    Define,
}

/// What the loader found under one name.
pub struct Definition<'a> {
    pub kind: BodyKind,
    pub name: &'a str,
    pub module: Option<Str>,
    pub location: Location,
    pub parent: Option<Str>,
    pub parameters: &'a [ast::Parameter],
    /// The main manifests have several, and so has a class that Puppet 3 code opens again.
    pub blocks: Vec<(&'a Arc<Source>, &'a ast::Block)>,
}

/// Code that runs in a scope of its own.
pub struct Body {
    pub kind: BodyKind,
    pub name: Name,
    pub module: Option<Str>,
    pub location: Location,
    /// As written.
    pub parent: Option<Str>,
    pub parameters: Box<[Parameter]>,
    /// One for each parameter. Most need no more than this, which is far smaller than the parameter.
    pub defaults: Box<[DefaultKind]>,
    /// How many parameters have a default that a catalog may show.
    pub kept_defaults: usize,
    pub slots: Arc<Slots>,
    /// The slots of `$module_name`, `$caller_module_name`, `$title` and `$name`.
    pub implicit: [usize; 4],
    pub code: Box<[Code]>,
}

pub struct Code {
    pub source: Arc<Source>,
    pub block: Block,
}

pub struct DefaultKind {
    pub is_undef: bool,
    /// Set once a literal default has passed a constant type, as it then always will.
    pub is_checked: AtomicBool,
}

/// Numbers for a body's variables, so that its scopes hold values alone. The parameters come first, in their order.
#[derive(Default)]
pub struct Slots {
    names: Vec<Name>,
    by_name: NameTable<u32>,
    parameters: usize,
}

pub struct Function {
    pub name: Str,
    pub location: Location,
    pub lambda: Lambda,
}

/// An EPP template.
pub struct Template {
    pub source: Arc<Source>,
    /// What an error calls it.
    pub description: String,
    /// `None` where the template has no parameter tag, and so takes any arguments.
    pub parameters: Option<Box<[Parameter]>>,
    pub body: Block,
}

impl Resolver<'_> {
    pub fn body(mut self, definition: Definition) -> Body {
        // Puppet 3 allows a parameter twice, and takes the last default.
        let declared: Map<&Str, &ast::Parameter> = definition.parameters.iter().map(|it| (&it.name, it)).collect();
        let slots = &mut self.variables.slots;
        for name in declared.keys() {
            slots.add(&self.names.intern(name));
        }
        slots.parameters = declared.len();
        let implicit = IMPLICIT.map(|name| slots.add(&self.names.intern(name)));
        let parameters: Box<[_]> = declared.values().map(|parameter| self.parameter(parameter)).collect();
        let default_kind = |it: &Parameter| DefaultKind { is_undef: it.defaults_to_undef(), is_checked: false.into() };
        let blocks = definition.blocks.into_iter();
        let code =
            blocks.map(|(source, block)| Code { source: Arc::clone(source), block: self.block(block) }).collect();
        Body {
            kind: definition.kind,
            name: self.names.intern(definition.name),
            module: definition.module,
            location: definition.location,
            parent: definition.parent,
            defaults: parameters.iter().map(default_kind).collect(),
            kept_defaults: parameters.iter().filter(|it| it.default.is_some() && !it.defaults_to_undef()).count(),
            parameters,
            slots: Arc::new(self.variables.slots),
            implicit,
            code,
        }
    }
}

impl Body {
    pub fn has_parameter(&self, name: &str) -> bool {
        self.slots.find(Key::new(name)).is_some_and(|slot| self.slots.is_parameter(slot))
    }
}

impl Slots {
    pub(super) fn add(&mut self, name: &Name) -> usize {
        self.find(name.key()).unwrap_or_else(|| {
            self.by_name.insert(name.clone(), self.names.len() as u32);
            self.names.push(name.clone());
            self.names.len() - 1
        })
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn is_parameter(&self, slot: usize) -> bool {
        slot < self.parameters
    }

    pub fn name(&self, slot: usize) -> Option<&Name> {
        self.names.get(slot)
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<usize> {
        self.by_name.get(key).map(|&slot| slot as usize)
    }
}
