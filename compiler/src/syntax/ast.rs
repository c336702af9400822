//! The syntax tree. It is immutable and belongs to one loaded environment, whose threads all share it.

use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use crate::source::{Location, Source, Span};

/// A parsed manifest. Definitions are lifted out, nested ones too, and leave nothing in `body`.
#[derive(Debug)]
pub struct Program {
    pub source: Arc<Source>,
    pub body: Block,
    pub imports: Vec<Import>,
    pub classes: Vec<Arc<Class>>,
    pub defines: Vec<Arc<Define>>,
    pub nodes: Vec<Arc<Node>>,
    pub functions: Vec<Arc<Function>>,
    pub type_aliases: Vec<Arc<TypeAlias>>,
    /// Faults that the `strict` setting makes errors, warnings or nothing.
    pub doubts: Vec<crate::Error>,
}

/// A parsed EPP template.
#[derive(Debug)]
pub struct Template {
    pub source: Arc<Source>,
    /// `None` where the template has no parameter tag, and so takes any arguments.
    pub parameters: Option<Vec<Parameter>>,
    pub body: Block,
}

pub type Block = Vec<Expr>;

#[derive(Debug)]
pub struct Import {
    pub pattern: Str,
    pub span: Span,
}

#[derive(Debug)]
pub struct Class {
    /// In lower case, with the names of enclosing classes and without a leading `::`.
    pub name: Str,
    pub parameters: Vec<Parameter>,
    /// In lower case. A leading `::` is kept.
    pub parent: Option<Str>,
    pub body: Block,
    pub location: Location,
}

#[derive(Debug)]
pub struct Define {
    /// Spelled like [`Class::name`].
    pub name: Str,
    pub parameters: Vec<Parameter>,
    pub body: Block,
    pub location: Location,
}

#[derive(Debug)]
pub struct Node {
    pub matchers: Vec<NodeMatcher>,
    pub parent: Option<Str>,
    pub body: Block,
    pub location: Location,
}

#[derive(Debug)]
pub enum NodeMatcher {
    /// In lower case; `default` is a name too.
    Name(Str),
    Regex(Regex),
}

#[derive(Debug)]
pub struct Function {
    pub name: Str,
    pub lambda: Lambda,
    pub location: Location,
}

#[derive(Debug)]
pub struct TypeAlias {
    /// As written, without a leading `::`.
    pub name: Str,
    pub definition: Expr,
    /// The types of a `TypeSet`, under their full names.
    pub members: Vec<Arc<TypeAlias>>,
    pub location: Location,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Str,
    pub type_expr: Option<Expr>,
    pub default: Option<Expr>,
    pub captures_rest: bool,
    /// Of the variable.
    pub span: Span,
}

#[derive(Debug)]
pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub return_type: Option<Expr>,
    pub body: Block,
    pub span: Span,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    /// `undef`, `default`, a boolean, a number, a regex, or a string with nothing to interpolate.
    Literal(Value),
    /// A bare word, as written.
    Word(Str),
    /// A capitalised name, as written.
    TypeName(Str),
    /// Without the `$`; a leading `::` is kept.
    Variable(Str),
    /// `$0`, `$1`, ...
    MatchGroup(usize),
    /// A string or heredoc with interpolation: its literal text and its expressions, in order.
    Interpolation(Vec<Expr>),
    /// A heredoc that names a syntax for its text to be checked against, such as `json`.
    CheckedText(Str, Box<Expr>),
    Array(Vec<Expr>),
    Hash(Vec<(Expr, Expr)>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Splat(Box<Expr>),
    Binary(Box<Binary>),
    Assign(Box<Assign>),
    Access(Box<Access>),
    Call(Box<Call>),
    /// `if`, `elsif`, and `unless` with its branches swapped.
    If(Box<If>),
    Case(Box<Case>),
    Selector(Box<Selector>),
    Resource(Box<Resource>),
    /// `File { mode => '0644' }`
    Defaults(Box<Amendment>),
    /// `File['/etc/motd'] { mode => '0644' }`
    Override(Box<Amendment>),
    Collector(Box<Collector>),
    Relationship(Box<Relationship>),
    /// The body of a definition in a Ruby manifest, by its position there.
    Ruby(usize),
    /// EPP: text between tags, or `<%= ... %>`.
    Render(Box<Expr>),
    /// EPP: `<%= { ... } %>`.
    Block(Block),
}

#[derive(Debug)]
pub struct Binary {
    pub operator: Operator,
    pub operator_span: Span,
    pub left: Expr,
    pub right: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    In,
    Match,
    NotMatch,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    ShiftLeft,
    ShiftRight,
}

#[derive(Debug)]
pub struct Assign {
    /// A variable, or an array of targets.
    pub target: Expr,
    /// Puppet 3's `+=`.
    pub appends: bool,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Access {
    pub target: Expr,
    pub keys: Vec<Expr>,
}

/// Any call. `$a.f(1)` is `f($a, 1)`, and `Integer('1')` is `new(Integer, '1')`.
#[derive(Debug)]
pub struct Call {
    /// Without a leading `::`.
    pub name: Str,
    pub name_span: Span,
    pub arguments: Vec<Expr>,
    pub lambda: Option<Lambda>,
}

#[derive(Debug)]
pub struct If {
    pub condition: Expr,
    pub then: Block,
    pub otherwise: Block,
}

#[derive(Debug)]
pub struct Case {
    pub subject: Expr,
    pub options: Vec<(Vec<Expr>, Block)>,
}

#[derive(Debug)]
pub struct Selector {
    pub subject: Expr,
    pub options: Vec<(Expr, Expr)>,
}

#[derive(Debug)]
pub struct Resource {
    /// `class { ... }` has the word `class` here.
    pub type_expr: Expr,
    pub form: Form,
    pub bodies: Vec<ResourceBody>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Regular,
    Virtual,
    Exported,
}

#[derive(Debug)]
pub struct ResourceBody {
    pub title: Expr,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Attribute {
    /// `None` for `* => $hash`.
    pub name: Option<Str>,
    /// `+>`
    pub appends: bool,
    pub value: Expr,
    /// Of the name.
    pub span: Span,
}

#[derive(Debug)]
pub struct Amendment {
    pub target: Expr,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Collector {
    /// As written.
    pub type_name: Str,
    pub exported: bool,
    pub query: Option<Expr>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Relationship {
    pub left: Expr,
    pub right: Expr,
    /// `<-` or `<~`
    pub leftward: bool,
    /// `~>` or `<~`
    pub notifies: bool,
    pub operator_span: Span,
}
