//! The methods of Ruby's core classes, as tables.
//!
//! A row has a method's names, the most arguments that it takes here, and its body. A body handles the forms of call
//! that it knows and gives every other to Ruby. So does a call whose block the body never asked for.

mod array;
mod call;
mod enumerable;
mod function;
mod hash;
mod kernel;
mod library;
mod matching;
mod number;
mod object;
mod old;
mod ordering;
mod program;
mod puppet;
mod range;
mod reflection;
mod scope;
mod slice;
mod string;

use std::cell::Cell;
use std::sync::LazyLock;

use call::Call;
pub use function::call_legacy;
use kukla_model::{Map, Set, Value};
pub use library::{Instance as Library, is_library};
pub use old::is_inherited;
pub use puppet::resource_or_function;
pub use scope::{at, capitalized_reference};

use super::class::Class;
use super::eval::{Block, Cause, Frame, Outcome, Vm, raise, unsure};
use super::module::ModuleKind;
use super::tree::Role;
use super::value::{Api, Object, Val};

/// The names that the tables have for every class that has them in Ruby, so that a missing row means no such method.
const COMPLETE: [&str; 19] = [
    "each",
    "each_key",
    "each_pair",
    "each_with_index",
    "empty?",
    "flatten",
    "has_key?",
    "include?",
    "join",
    "key?",
    "keys",
    "map",
    "sort",
    "split",
    "to_ary",
    "to_hash",
    "to_str",
    "unwrap",
    "values",
];

type Body = for<'a> fn(&Call<'a, '_>) -> Outcome<'a>;
type Rows = &'static [(&'static str, usize, Body)];

/// For a method that takes any number of arguments.
const ANY: usize = usize::MAX;

/// One name, with what it does for each kind of receiver.
pub struct Method {
    pub name: &'static str,
    bodies: [Option<(usize, Body)>; Kind::Other as usize + 1],
    differs_in_puppet_3: Option<old::Test>,
    only_in: Option<Role>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Nil,
    Bool,
    Integer,
    Float,
    Symbol,
    String,
    Array,
    Hash,
    Regexp,
    Range,
    Match,
    Enumerator,
    Closure,
    Class,
    Namespace,
    Module,
    Instance,
    Struct,
    Exception,
    FunctionClass,
    Function,
    Declaration,
    Dispatcher,
    Cache,
    Context,
    Scope,
    Compiler,
    Environment,
    Catalog,
    Source,
    Resource,
    Address,
    Big,
    Bytes,
    Digest,
    File,
    Iterator,
    LoadPath,
    Path,
    PuppetModule,
    Random,
    Set,
    Settings,
    StringIo,
    Uri,
    Vague,
    Version,
    Other,
}

static METHODS: LazyLock<Map<&str, Method>> = LazyLock::new(|| {
    use Kind::*;
    let collections = &[Array, Hash, Range, Enumerator, Iterator, Set];
    let all = &[Nil, Bool, Integer, Float, Symbol, String, Array, Hash, Regexp, Range, Match, Enumerator, Other];
    let defined = &[Module, FunctionClass, Instance, Struct, Exception, Function];
    let all = &[&all[..], &defined[..], &[Closure, Class, Scope, Resource, Context], library::KINDS].concat();
    let tables: &[(&[Kind], Rows)] = &[
        (&[Nil], object::NIL),
        (&[FunctionClass], function::CLASS),
        (&[Function], function::INSTANCE),
        (&[Declaration], function::DECLARATION),
        (&[Dispatcher], function::DISPATCHER),
        (&[Cache], function::CACHE),
        (&[Context], function::CONTEXT),
        (&[Scope], scope::SCOPE),
        (&[Scope, Compiler], scope::COMPILE),
        (&[Compiler], scope::COMPILER),
        (&[Environment], scope::ENVIRONMENT),
        (&[Catalog], scope::CATALOG),
        (&[Source], scope::SOURCE),
        (&[Resource], scope::RESOURCE),
        (&[Closure], reflection::CLOSURE),
        (&[Class], reflection::CLASS),
        (&[Struct], reflection::STRUCT),
        (&[Exception], reflection::EXCEPTION),
        (&[Module, FunctionClass], reflection::MODULE),
        (defined, reflection::DEFINED),
        (&[Module, FunctionClass, Namespace, Class], reflection::NAMESPACE),
        (&[Nil, Bool], object::LOGIC),
        (&[Integer], number::INTEGER),
        (&[Float], number::FLOAT),
        (&[Integer, Float], number::NUMERIC),
        (&[Symbol], string::SYMBOL),
        (&[String], string::STRING),
        (&[String], string::CHANGES),
        (&[String], matching::STRING),
        (&[Regexp], matching::REGEXP),
        (&[Match], matching::MATCH),
        (&[Array], array::ARRAY),
        (&[Array], array::CHANGES),
        (&[Array], program::ARRAY),
        (&[Hash], hash::HASH),
        (&[Hash], hash::CHANGES),
        (&[Range], range::RANGE),
        (&[Enumerator], enumerable::ENUMERATOR),
        (&[Other, Closure, Class], object::RARE),
        (collections, enumerable::ENUMERABLE),
        (collections, ordering::ENUMERABLE),
        (&[Integer, Float, Symbol, String, Instance, Struct, Address, Big, Vague, Version], ordering::COMPARABLE),
        (all, object::OBJECT),
        (all, reflection::OBJECT),
        (all, library::JSON),
        (all, library::YAML),
    ];
    index(&[library::METHODS, tables].concat())
});

/// These have no receiver to look at, and are called on nil.
static FUNCTIONS: LazyLock<Map<&str, Method>> = LazyLock::new(|| {
    let tables = [
        kernel::KERNEL,
        reflection::KERNEL,
        program::FUNCTIONS,
        function::FUNCTIONS,
        scope::FUNCTIONS,
        puppet::TEMPLATE,
        puppet::BODY,
        matching::FUNCTIONS,
        number::MATH,
    ];
    let mut functions = without_receiver(tables.iter().chain(library::FUNCTIONS));
    for (rows, role) in [(puppet::TEMPLATE, Role::Template), (puppet::BODY, Role::Body)] {
        for name in rows.iter().flat_map(|(names, ..)| names.split(' ')) {
            functions.entry(name).and_modify(|function| function.only_in = Some(role));
        }
    }
    functions
});

/// Constants that are no class or module. Each row makes the value anew.
static CONSTANTS: LazyLock<Map<&str, Method>> = LazyLock::new(|| {
    let tables = [number::CONSTANTS, function::CONSTANTS, matching::CONSTANTS];
    without_receiver(tables.iter().chain(library::CONSTANTS))
});

fn without_receiver<'t>(tables: impl Iterator<Item = &'t Rows>) -> Map<&'static str, Method> {
    index(&Vec::from_iter(tables.map(|&rows| (&[Kind::Nil][..], rows))))
}

/// An earlier table wins over a later one, as a class does over its ancestors.
fn index(tables: &[(&[Kind], Rows)]) -> Map<&'static str, Method> {
    let mut methods = Map::default();
    for (kinds, rows) in tables {
        for (name, most, body) in rows.iter().flat_map(|row| row.0.split(' ').map(|name| (name, row.1, row.2))) {
            let method = methods.entry(name).or_insert(Method {
                name,
                bodies: [None; _],
                differs_in_puppet_3: None,
                only_in: None,
            });
            for &kind in *kinds {
                method.bodies[kind as usize].get_or_insert((most, body));
            }
        }
    }
    for (names, test) in old::DIFFERENCES {
        for name in names.split(' ') {
            methods.entry(name).and_modify(|method| method.differs_in_puppet_3 = Some(*test));
        }
    }
    methods
}

pub fn method(name: &str) -> Option<&'static Method> {
    METHODS.get(name)
}

/// By a path such as `format` or `File.basename`.
pub fn function(path: &str) -> Option<&'static Method> {
    FUNCTIONS.get(path)
}

/// By a path such as `Math::PI`.
pub fn constant(path: &str) -> Option<&'static Method> {
    CONSTANTS.get(path)
}

/// Whether this is a module that is built in, such as `File` or `Puppet::Util`. Each that has a row is one.
pub fn is_namespace(path: &str) -> bool {
    static NAMESPACES: LazyLock<Set<&str>> = LazyLock::new(|| {
        let functions = FUNCTIONS.keys().filter(|path| path.starts_with(char::is_uppercase) && path.contains('.'));
        let paths = functions.chain(CONSTANTS.keys()).copied().chain(Class::ALL.iter().map(|class| class.name()));
        let prefixes = |path: &'static str| {
            path.match_indices("::").chain(path.match_indices('.').take(1)).map(|(at, _)| &path[..at])
        };
        paths.flat_map(prefixes).collect()
    });
    NAMESPACES.contains(path)
}

pub fn is_builtin(path: &str) -> bool {
    is_namespace(path) || constant(path).is_some() || Class::named(path).is_some()
}

/// Whether every object has a method of this name.
pub fn is_of_object(name: &str) -> bool {
    method(name).is_some_and(|method| method.bodies[Kind::Function as usize].is_some() && method.is_for(Val::Nil))
}

impl Method {
    pub fn is_for(&self, receiver: Val<'_>) -> bool {
        self.body(receiver).is_some()
    }

    /// Whether code of this kind has the function.
    pub fn suits(&self, role: Role) -> bool {
        self.only_in.is_none_or(|only| only == role)
    }

    fn body(&self, receiver: Val<'_>) -> Option<(usize, Body)> {
        let kind = match receiver {
            Val::Nil => Kind::Nil,
            Val::Bool(_) => Kind::Bool,
            Val::Int(_) => Kind::Integer,
            Val::Float(_) => Kind::Float,
            Val::Sym(_) => Kind::Symbol,
            Val::Str(_) => Kind::String,
            Val::Array(_) => Kind::Array,
            Val::Hash(_) => Kind::Hash,
            Val::Regex(_) => Kind::Regexp,
            Val::Object(Object::Range(_)) => Kind::Range,
            Val::Object(Object::Match(_)) => Kind::Match,
            Val::Object(Object::Enumerator(..)) => Kind::Enumerator,
            Val::Object(Object::Library(instance)) => instance.kind(),
            Val::Class(_) => Kind::Class,
            Val::Module(module) => match module.kind {
                ModuleKind::Builtin => Kind::Namespace,
                ModuleKind::Function => Kind::FunctionClass,
                _ => Kind::Module,
            },
            Val::Object(Object::Instance(instance)) => match instance.class.kind {
                ModuleKind::Function => Kind::Function,
                ModuleKind::Struct { .. } => Kind::Struct,
                _ if instance.base() == Class::Object => Kind::Instance,
                _ => Kind::Exception,
            },
            Val::Object(Object::Closure(..)) => Kind::Closure,
            Val::Object(Object::Api(api)) => match api {
                Api::Lambda(_) => Kind::Closure,
                Api::Declaration => Kind::Declaration,
                Api::Dispatcher => Kind::Dispatcher,
                Api::Cache => Kind::Cache,
                Api::Compiler => Kind::Compiler,
                Api::Environment => Kind::Environment,
                Api::Catalog => Kind::Catalog,
                Api::Source(_) => Kind::Source,
                Api::HashCode(_) | Api::ResourceType(_) | Api::FunctionBase => Kind::Other,
            },
            Val::Object(Object::Foreign(Value::Rich(rich))) if rich.type_name() == "Puppet::LookupContext" => {
                Kind::Context
            }
            Val::Object(Object::Scope(_)) => Kind::Scope,
            Val::Object(Object::Resource(_)) => Kind::Resource,
            Val::Object(_) => Kind::Other,
            Val::Output => return None,
        };
        self.bodies[kind as usize]
    }

    /// Whether Ruby has this method for the receiver, where that is certain.
    fn exists_for(&self, receiver: Val<'_>) -> Option<bool> {
        match receiver {
            Val::Nil | Val::Bool(_) => Some(self.body(receiver).is_some()),
            _ if receiver.class() == Some(Class::Sensitive) => {
                COMPLETE.contains(&self.name).then_some(self.name == "unwrap")
            }
            Val::Object(_) | Val::Class(_) | Val::Module(_) | Val::Output => None,
            _ if self.body(receiver).is_some() => Some(true),
            _ => COMPLETE.contains(&self.name).then_some(false),
        }
    }
}

impl<'a> Vm<'a> {
    pub fn invoke(
        &self,
        method: &'static Method,
        this: Val<'a>,
        arguments: &[Val<'a>],
        block: Option<Block<'a, '_>>,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a> {
        let call = Call { vm: self, frame, method, this, arguments, block, took_block: Cell::new(false) };
        if method.differs_in_puppet_3.is_some_and(|differs| self.is_puppet_3() && differs(&call)) {
            return Err(call.odd());
        }
        if self.patches.as_ref().is_some_and(|patches| patches.iter().any(|patch| patch.replaces(method.name, this))) {
            return Err(unsure(format!("the method `{}`, which a module has redefined", method.name)));
        }
        let body = match method.body(this) {
            Some((most, body)) if arguments.len() <= most && !enumerable::minds_packing(&call) => body,
            _ if method.exists_for(this) == Some(false) => {
                let receiver = if this.is_nil() { "nil" } else { this.class_name() };
                return Err(raise(Class::NoMethodError, format!("undefined method `{}` for {receiver}", method.name)));
            }
            _ => return Err(call.odd()),
        };
        match body(&call) {
            Ok(_) if block.is_some() && !call.took_block.get() => Err(call.odd()),
            Err(stop) if matches!(stop.cause, Cause::NoBlock) => match this {
                Val::Nil => Err(unsure(format!("`{}` without a block", method.name))),
                _ => Ok(self.make(Object::Enumerator(this, method, arguments.to_vec()))),
            },
            result => result,
        }
    }
}
