//! A template as the interpreter runs it, with its variables and methods resolved.

use kukla_model::regex::Regex;
use kukla_model::settings::Dialect;
use kukla_model::{Set, Str};

use super::class::Class;
use super::methods::Method;

pub struct Program {
    pub dialect: Dialect,
    pub role: Role,
    /// The uses of those `definitions` that the template never defines, each with its place.
    pub bare_names: Vec<(usize, u32)>,
    pub main: Code,
    pub instance_variables: Set<Str>,
    /// The names of the template's own methods.
    pub definitions: Set<Str>,
}

/// What the code is for, and so what `self` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Template,
    /// A function of the modern API, which may only read variables, and so has no effects.
    Function,
    LegacyFunction,
    /// A class or a defined type in Puppet 3's Ruby DSL.
    Body,
}

/// The template itself, a method, a block or a lambda: whatever has local variables.
pub struct Code {
    pub kind: CodeKind,
    pub locals: usize,
    pub parameters: Parameters,
    pub body: Node,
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
    pub block: Option<Target>,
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
    Global(Str),
    Index(Box<(Node, Node)>),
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
    InterpolatedRegex(Box<Node>, Str),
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
    InstanceVariable(usize),
    Global(Str),
    IsInstanceVariableSet(usize),
    IsMethodDefined(usize),
    LastMatch,
    ClosureScope,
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
    /// Leaves the frame so many up.
    Return(usize, Box<Node>),

    Define(usize, Box<Code>),
    Call(Box<Call>),
    NeedsRuby(String),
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
    Method(&'static Method),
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
    pub block: Option<Node>,
    /// The byte offset in the script.
    pub at: u32,
}

pub enum Callee {
    Method(Node, &'static Method),
    /// `receiver&.method`
    MethodUnlessNil(Node, &'static Method),
    /// One whose receiver is known from the source: `format`, `File.basename`, `scope.lookupvar`.
    Function(&'static Method),
    /// One of the template's own methods, or else a bare name.
    Defined(usize),
    Yield,
}
