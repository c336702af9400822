//! A template or a file as the interpreter runs it, with its variables and methods resolved.

use std::sync::atomic::AtomicBool;

use kukla_model::regex::Regex;
use kukla_model::settings::Dialect;
use kukla_model::{Set, Str};

use super::Patch;
use super::class::Class;
use super::methods::{self, Method};

pub struct Program {
    pub dialect: Dialect,
    pub role: Role,
    /// The uses of those `definitions` that the template never defines, each with its place.
    pub bare_names: Vec<(usize, u32)>,
    pub main: Code,
    pub instance_variables: Set<Str>,
    /// The names of the template's own methods.
    pub definitions: Set<Str>,
    pub file: File,
}

/// What is known of a file of Ruby without running it.
#[derive(Default)]
pub struct File {
    pub path: Str,
    pub line_ends: Vec<u32>,
    /// The last part of the name of each constant that it defines.
    pub constants: Vec<Str>,
    /// At its top level.
    pub defines_methods: bool,
    pub legacy_functions: Vec<Str>,
    pub patches: Vec<Patch>,
    /// Its modules seem to change after it is loaded.
    pub keeps_state: bool,
    /// It keeps state and a worker has loaded it, or is to change it. From then on, all that uses it must see the worker's copy.
    pub is_in_worker: AtomicBool,
}

/// What the code is for, and so what `self` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Template,
    /// A function of either API, and what it requires.
    Function,
    /// Files that have the interpreter to themselves.
    Program,
    /// A class or a defined type in Puppet 3's Ruby DSL.
    Body,
}

/// A template, a file, the body of a class, a method, a block or a lambda: whatever has local variables.
pub struct Code {
    pub kind: CodeKind,
    pub locals: Vec<Str>,
    pub parameters: Parameters,
    pub body: Node,
    /// Without any, nothing holds its frame once it has run.
    pub has_closures: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CodeKind {
    Main,
    Method,
    Block,
    Lambda,
}

/// Also the left side of a multiple assignment.
#[derive(Default)]
pub struct Parameters {
    pub leading: Vec<Target>,
    pub optional: Vec<(Target, Node)>,
    pub rest: Option<Target>,
    pub trailing: Vec<Target>,
    pub keywords: Vec<(Str, Target, Option<Node>)>,
    pub other_keywords: Option<Target>,
    pub block: Option<Target>,
}

impl Parameters {
    pub fn takes_keywords(&self) -> bool {
        !self.keywords.is_empty() || self.other_keywords.is_some()
    }
}

/// A local variable, so many frames up.
#[derive(Clone, Copy)]
pub struct Slot {
    pub depth: usize,
    pub index: usize,
}

pub enum Target {
    Local(Slot),
    InstanceVariable(usize),
    Field(Str),
    ClassVariable(Str),
    Constant(Box<Constant>),
    Global(Str),
    Index(Box<(Node, Node)>),
    /// With the names of the reader and the writer.
    Attribute(Box<(Node, Name, Name)>),
    Several(Box<Parameters>),
    Nowhere,
}

pub enum Node {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Symbol(Str),
    String(Str),
    FrozenString(Str),
    Class(Class),
    Interpolation(Vec<Node>),
    Regex(Pattern),
    InterpolatedRegex(Box<InterpolatedRegex>),
    Array(Vec<Node>),
    /// Only among the items of an array or the arguments of a call.
    Splat(Box<Node>),
    /// An entry with no key is `**hash`.
    Hash(Vec<(Option<Node>, Node)>),
    Range {
        ends: Box<(Node, Node)>,
        is_exclusive: bool,
    },
    Closure(Box<Code>),

    Text(Str),
    /// `<%= ... %>`
    Insert(Box<Node>),

    Local(Slot),
    /// Of a template or a body in the DSL.
    InstanceVariable(usize),
    /// An instance variable of `self` in a file, with its `@`.
    Field(Str),
    ClassVariable(Str),
    Constant(Box<Constant>),
    Global(Str),
    This,
    /// `defined?`, of what only running can tell.
    Defined(Box<Node>),
    IsInstanceVariableSet(usize),
    IsMethodDefined(usize),
    LastMatch,
    Scope,
    Assign(Target, Box<Node>),
    Update(Target, Operator, Box<Node>),

    Sequence(Vec<Node>),
    And(Box<(Node, Node)>),
    Or(Box<(Node, Node)>),
    /// The first branch whose condition holds.
    If(Vec<(Node, Node)>, Box<Node>),
    Case(Box<Case>),
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    For(Box<(Target, Node, Node)>),
    Begin(Box<Begin>),
    Break(Box<Node>),
    Next(Box<Node>),
    Return(Box<Node>),

    /// A template's own method.
    Define(usize, Box<Code>),
    Def(Box<Def>),
    /// The new name, and the old.
    Alias(Str, Str),
    Open(Box<(Opened, Code)>),
    Call(Box<Call>),
    /// With the reason and the place.
    NeedsRuby(String, u32),
}

pub struct InterpolatedRegex {
    pub source: Node,
    pub flags: Str,
    /// The one variable on which the source depends, if that is a string.
    pub input: Option<Node>,
}

pub struct Constant {
    pub owner: Owner,
    pub name: Str,
    /// The whole path.
    pub written: Str,
}

pub enum Owner {
    Lexical,
    Top,
    Of(Node),
}

pub enum Opened {
    Module(Constant),
    /// With its parent, or nil.
    Class(Constant, Node),
    Singleton(Node),
}

pub struct Def {
    pub name: Str,
    /// As in `def self.name`.
    pub owner: Option<Node>,
    pub code: Code,
}

/// A method's name, with what is built in under it.
pub struct Name {
    pub text: Str,
    pub row: Option<&'static Method>,
    pub function: Option<&'static Method>,
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), row: methods::method(text), function: methods::function(text) }
    }
}

/// A regular expression as Ruby shows it, and as it is matched.
#[derive(Clone)]
pub struct Pattern {
    pub source: Str,
    /// Some of `mix`, in that order.
    pub flags: Str,
    pub regex: Regex,
}

impl Pattern {
    /// `make` is `Regex::new` or `Regex::cached`.
    pub fn new<E>(source: &str, flags: &str, make: fn(&str) -> Result<Regex, E>) -> Option<Self> {
        let regex = if flags.is_empty() { make(source) } else { make(&format!("(?{flags}){source}")) };
        Some(Self { source: source.into(), flags: flags.into(), regex: regex.ok()? })
    }
}

pub enum Operator {
    And,
    Or,
    Method(Name),
}

pub struct Case {
    pub subject: Option<Node>,
    pub branches: Vec<(Vec<Node>, Node)>,
    pub otherwise: Node,
}

pub struct Begin {
    pub body: Node,
    pub rescues: Vec<Rescue>,
    pub otherwise: Option<Node>,
    pub ensure: Node,
}

pub struct Rescue {
    pub classes: Vec<Node>,
    pub target: Target,
    pub body: Node,
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Node>,
    /// The last argument is a hash without braces.
    pub has_keywords: bool,
    /// It is written as `a.b = c` or `a[b] = c`, and so gives `c`.
    pub is_assignment: bool,
    pub block: Option<Node>,
    /// The byte offset in the script.
    pub at: u32,
}

pub enum Callee {
    Method(Node, Name),
    /// `receiver&.method`
    MethodUnlessNil(Node, Name),
    /// One whose receiver is known from the source: `format`, `File.basename`.
    Function(&'static Method),
    /// One of the template's own methods, or else a bare name.
    Defined(usize),
    /// In a file, one with no receiver.
    Own(Name),
    Super,
    Yield,
}
