//! Ruby's values. Strings, arrays and hashes are mutable and have an identity, so they live in arenas that last for one
//! rendering, and a value is only a reference.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::RangeInclusive;
use std::sync::Arc;

use kukla_model::regex::{Groups, Regex};
use kukla_model::{Hash, Map, Str, Value};

use super::class::Class;
use super::eval::Frame;
use super::methods::{Library, Method};
use super::module::{Instance, Module, ModuleKind};
use super::tree::{Code, Pattern};
use crate::question::Place;

#[derive(Clone, Copy, Default)]
pub enum Val<'a> {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Sym(&'a str),
    Str(&'a Text),
    Array(&'a List<'a>),
    Hash(&'a Table<'a>),
    Regex(&'a Pattern),
    Class(Class),
    Module(&'a Module<'a>),
    Object(&'a Object<'a>),
    /// An object that the interpreter lacks, such as the output so far, which is the value of a template's text.
    /// It is true, and any other use of it needs Ruby.
    Output,
}

pub enum Object<'a> {
    Range(Range<'a>),
    Match(Match),
    Closure(&'a Code, &'a Frame<'a>),
    /// An iterating method that was called without a block.
    Enumerator(Val<'a>, &'static Method, Vec<Val<'a>>),
    Exception(Exception),
    Library(Library<'a>),
    Instance(Instance<'a>),
    /// With no place, it is the running one.
    Scope(Option<Place>),
    Api(Api),
    /// A resource of the catalog so far, as the host describes it.
    Resource(Value),
    /// A Puppet value that is passed along unopened.
    Foreign(Value),
}

/// Objects, mostly of Puppet's API, that have a few methods and no other use.
pub enum Api {
    Compiler,
    Catalog,
    Environment,
    /// The kind, name and module of a definition.
    Source(Value),
    ResourceType(Str),
    /// The running function's lambda, with how many arguments it takes.
    Lambda(RangeInclusive<usize>),
    FunctionBase,
    Dispatcher,
    /// `self` in the block of a `dispatch`.
    Declaration,
    Cache,
    /// What `hash` gives for this value. Ruby's number is random, so it can only be compared.
    HashCode(Value),
}

#[derive(Clone, Copy)]
pub struct Range<'a> {
    pub first: Val<'a>,
    pub last: Val<'a>,
    pub is_exclusive: bool,
}

pub struct Match {
    pub text: Str,
    pub regex: Regex,
    pub groups: Groups,
}

#[derive(Clone)]
pub struct Exception {
    pub class: Class,
    pub message: Str,
    /// The message is Ruby's own, to the byte.
    pub is_exact: bool,
}

/// What every mutable value has.
#[derive(Default)]
pub struct Marks {
    pub is_frozen: Cell<bool>,
    /// Puppet has seen this value, so a change to it may have to be written back.
    pub is_shared: Cell<bool>,
    pub changes: Cell<u64>,
}

#[derive(Default)]
pub struct Text {
    pub marks: Marks,
    pub content: RefCell<Str>,
}

/// The items are unpacked from `origin` when they are first needed.
#[derive(Default)]
pub struct List<'a> {
    pub marks: Marks,
    pub origin: RefCell<Option<Arc<Vec<Value>>>>,
    pub items: OnceCell<RefCell<Vec<Val<'a>>>>,
}

/// Puppet's strict equality is Ruby's `eql?`, so keys are Puppet values.
pub type Entries<'a> = Map<Value, Val<'a>>;

/// The entries are unpacked from `origin` only for a change or an iteration, never for a lookup.
#[derive(Default)]
pub struct Table<'a> {
    pub marks: Marks,
    pub origin: RefCell<Option<Arc<Hash>>>,
    /// It stands for `$facts`, and has no origin yet because only single facts have been looked up.
    pub awaits_facts: Cell<bool>,
    pub entries: OnceCell<RefCell<Entries<'a>>>,
    pub default: Cell<Val<'a>>,
    pub default_block: Cell<Option<Val<'a>>>,
}

impl Text {
    pub fn get(&self) -> Str {
        self.content.borrow().clone()
    }
}

impl Match {
    pub fn group(&self, number: usize) -> Option<&str> {
        self.text.get(self.groups.get(number)?.clone()?)
    }

    pub fn whole(&self) -> std::ops::Range<usize> {
        self.groups.first().cloned().flatten().unwrap_or_default()
    }
}

impl<'a> Val<'a> {
    pub fn is_truthy(self) -> bool {
        !matches!(self, Self::Nil | Self::Bool(false))
    }

    pub fn is_nil(self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn as_float(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The text of a string or a symbol.
    pub fn as_name(self) -> Option<Str> {
        match self {
            Self::Str(text) => Some(text.get()),
            Self::Sym(name) => Some(name.into()),
            _ => None,
        }
    }

    pub fn as_range(self) -> Option<Range<'a>> {
        if let Self::Object(Object::Range(range)) = self { Some(*range) } else { None }
    }

    pub fn as_match(self) -> Option<&'a Match> {
        if let Self::Object(Object::Match(found)) = self { Some(found) } else { None }
    }

    pub fn as_instance(self) -> Option<&'a Instance<'a>> {
        if let Self::Object(Object::Instance(instance)) = self { Some(instance) } else { None }
    }

    pub fn marks(self) -> Option<&'a Marks> {
        match self {
            Self::Str(Text { marks, .. }) | Self::Array(List { marks, .. }) | Self::Hash(Table { marks, .. }) => {
                Some(marks)
            }
            Self::Object(Object::Instance(instance)) => Some(&instance.marks),
            Self::Object(Object::Library(instance)) => instance.marks(),
            _ => None,
        }
    }

    /// A number that differs once the value, or what it enumerates, has been changed.
    pub fn changes(self) -> u64 {
        let mut source = self;
        while let Self::Object(Object::Enumerator(inner, ..)) = source {
            source = *inner;
        }
        source.marks().map_or(0, |marks| marks.changes.get())
    }

    /// `None` where only Ruby knows.
    pub fn class(self) -> Option<Class> {
        Some(match self {
            Self::Nil => Class::Nil,
            Self::Bool(true) => Class::True,
            Self::Bool(false) => Class::False,
            Self::Int(_) => Class::Integer,
            Self::Float(_) => Class::Float,
            Self::Sym(_) => Class::Symbol,
            Self::Str(_) => Class::String,
            Self::Array(_) => Class::Array,
            Self::Hash(_) => Class::Hash,
            Self::Regex(_) => Class::Regexp,
            Self::Class(Class::Comparable | Class::Enumerable) => Class::Module,
            Self::Module(module) if module.kind == ModuleKind::Builtin => return None,
            Self::Module(module) if !module.is_class() => Class::Module,
            Self::Class(_) | Self::Module(_) => Class::Class,
            Self::Object(Object::Range(_)) => Class::Range,
            Self::Object(Object::Match(_)) => Class::MatchData,
            Self::Object(Object::Closure(..)) => Class::Proc,
            Self::Object(Object::Enumerator(..)) => Class::Enumerator,
            Self::Object(Object::Exception(exception)) => exception.class,
            Self::Object(Object::Foreign(Value::Sensitive(_))) => Class::Sensitive,
            Self::Object(Object::Library(instance)) => return instance.class(),
            Self::Object(Object::Foreign(_))
            | Self::Object(Object::Instance(_) | Object::Scope(_) | Object::Api(_) | Object::Resource(_))
            | Self::Output => return None,
        })
    }

    pub fn class_name(self) -> &'a str {
        match self {
            Self::Object(Object::Foreign(value)) => value.type_name(),
            Self::Object(Object::Library(instance)) => instance.class().map_or("a library's object", Class::name),
            Self::Object(Object::Instance(_)) => "an instance",
            Self::Object(Object::Scope(_)) => "the scope",
            Self::Object(Object::Api(_)) => "an object of Puppet's",
            Self::Module(_) => "a module",
            Self::Object(Object::Resource(_)) => "a resource",
            _ => self.class().map_or("the output", Class::name),
        }
    }
}
