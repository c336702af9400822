//! The modules and classes that Ruby code defines, and their instances.

use std::cell::{Cell, OnceCell, RefCell};

use kukla_model::Str;

use super::class::Class;
use super::eval::Frame;
use super::tree::{Code, Program};
use super::value::{Marks, Val};

#[derive(Default)]
pub struct Module<'a> {
    /// Empty until a constant holds it.
    pub name: RefCell<Str>,
    pub kind: ModuleKind,
    pub parent: Option<&'a Module<'a>>,
    /// The latest is last.
    pub included: RefCell<Vec<&'a Module<'a>>>,
    pub is_comparable: Cell<bool>,
    pub constants: Fields<'a>,
    /// Its own instance variables and class variables, each with its `@` or `@@`.
    pub fields: Fields<'a>,
    pub methods: RefCell<Vec<Definition<'a>>>,
    pub singleton: OnceCell<&'a Module<'a>>,
    /// For a `Struct`.
    pub members: Vec<&'a str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ModuleKind {
    #[default]
    Module,
    /// One of Ruby's or Puppet's, of which the interpreter knows only a part.
    Builtin,
    /// With the nearest ancestor that is built in.
    Class(Class),
    Struct {
        takes_keywords: bool,
    },
    /// What `create_function` makes.
    Function,
}

pub struct Instance<'a> {
    pub class: &'a Module<'a>,
    pub marks: Marks,
    /// A struct's members and an exception's message are here too, with no `@`.
    pub fields: Fields<'a>,
    pub singleton: OnceCell<&'a Module<'a>>,
}

/// There are few of these, so a list is faster than a table.
#[derive(Default, Clone)]
pub struct Fields<'a>(RefCell<Vec<(&'a str, Val<'a>)>>);

/// A method.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub body: Implementation<'a>,
    pub visibility: Visibility,
    pub owner: &'a Module<'a>,
}

#[derive(Clone, Copy)]
pub enum Implementation<'a> {
    Code(&'a Code, &'a Nesting<'a>),
    /// From `define_method` or `newfunction`.
    Block(&'a Code, &'a Frame<'a>),
    Reader(&'a str),
    Writer(&'a str),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Public,
    Protected,
    Private,
    /// Private, with a public copy on the module itself.
    ModuleFunction,
}

/// Where code is written: its file, and the `module` and `class` statements around it.
#[derive(Clone)]
pub struct Nesting<'a> {
    pub program: &'a Program,
    pub module: &'a Module<'a>,
    pub outer: Option<&'a Nesting<'a>>,
    /// What `def` adds to. Without one, it adds to `self` alone.
    pub definee: Option<&'a Module<'a>>,
    pub visibility: Cell<Visibility>,
}

impl<'a> Fields<'a> {
    pub fn get(&self, name: &str) -> Option<Val<'a>> {
        self.0.borrow().iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    pub fn set(&self, name: &'a str, value: Val<'a>) {
        let mut fields = self.0.borrow_mut();
        match fields.iter_mut().find(|(known, _)| *known == name) {
            Some(field) => field.1 = value,
            None => fields.push((name, value)),
        }
    }

    pub fn values(&self) -> Vec<Val<'a>> {
        self.0.borrow().iter().map(|(_, value)| *value).collect()
    }
}

impl<'a> Module<'a> {
    /// The first answer from itself and its ancestors, in the order in which Ruby looks for a method.
    pub fn search<T>(&'a self, ask: &mut impl FnMut(&'a Self) -> Option<T>) -> Option<T> {
        let mut lineage = std::iter::successors(Some(self), |class| class.parent);
        lineage.find_map(|class| ask(class).or_else(|| class.included.borrow().iter().rev().find_map(|it| ask(it))))
    }

    pub fn own_method(&self, name: &str) -> Option<Definition<'a>> {
        self.methods.borrow().iter().rev().find(|method| method.name == name).copied()
    }

    pub fn method(&'a self, name: &str) -> Option<Definition<'a>> {
        self.search(&mut |module| module.own_method(name))
    }

    pub fn inherits(&'a self, other: &Self) -> bool {
        self.search(&mut |module| std::ptr::eq(module, other).then_some(())).is_some()
    }

    /// What the module includes comes with it, as it is now.
    pub fn include(&'a self, module: &'a Self) {
        let all: Vec<_> = module.included.borrow().iter().copied().chain([module]).collect();
        for module in all {
            if !self.inherits(module) {
                self.included.borrow_mut().push(module);
            }
        }
    }

    pub fn is_class(&self) -> bool {
        !matches!(self.kind, ModuleKind::Module | ModuleKind::Builtin)
    }
}

impl<'a> Instance<'a> {
    /// The name under which an exception has its message.
    pub const MESSAGE: &'static str = "message";

    pub fn new(class: &'a Module<'a>) -> Self {
        Self { class, marks: Marks::default(), fields: Fields::default(), singleton: OnceCell::new() }
    }

    /// The nearest of its classes that is built in.
    pub fn base(&self) -> Class {
        if let ModuleKind::Class(base) = self.class.kind { base } else { Class::Object }
    }

    pub fn is_comparable(&self) -> bool {
        self.class.search(&mut |module| module.is_comparable.get().then_some(())).is_some()
    }

    pub fn members(&self) -> Vec<Val<'a>> {
        self.class.members.iter().map(|name| self.fields.get(name).unwrap_or_default()).collect()
    }
}

/// Like [`Module::search`], for the methods of a value.
pub fn search_classes_of<'a, T>(value: Val<'a>, ask: &mut impl FnMut(&'a Module<'a>) -> Option<T>) -> Option<T> {
    if let Val::Module(module) = value {
        let mut lineage = std::iter::successors(Some(module), |class| class.parent);
        return lineage.find_map(|class| class.singleton.get()?.search(ask));
    }
    let instance = value.as_instance()?;
    instance.singleton.get().and_then(|singleton| singleton.search(ask)).or_else(|| instance.class.search(ask))
}
