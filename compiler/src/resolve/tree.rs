//! The resolved tree. All threads of an environment share it.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use super::Name;
use crate::Result;
use crate::source::Span;
pub use crate::syntax::ast::{Form, Operator};
use crate::trace::Traced;

pub type Block = Box<[Expr]>;
pub type UnaryOperator = fn(Value) -> Result<Value>;
pub type BinaryOperator = fn(&Value, &Value) -> Result<Value>;

pub struct Expr {
    pub kind: Kind,
    /// What an error blames: the operator of an operation, or else the whole.
    pub span: Span,
}

pub enum Kind {
    Literal(Value),
    Variable(Variable),
    MatchGroup(usize),
    TypeName(Str),
    Constant(Box<Constant>),
    Interpolation(Block),
    CheckedText(Box<(Str, Expr)>),
    Array(Block),
    Hash(Box<[[Expr; 2]]>),
    Negate(Box<Expr>),
    Splat(Box<Expr>),
    Unary(UnaryOperator, Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Binary(Box<Binary>),
    Assign(Box<Assign>),
    Access(Box<Access>),
    /// A reference whose type and class names are relative to the running code.
    Reference(Box<(Str, Expr)>),
    Call(Box<Call>),
    If(Box<If>),
    /// A `case` or a selector.
    Choice(Box<Choice>),
    Resource(Box<Resource>),
    Defaults(Box<Defaults>),
    Override(Box<Override>),
    Collector(Box<Collector>),
    Relationship(Box<Relationship>),
    Ruby(usize),
    Render(Box<Expr>),
    Block(Block),
}

/// Where a variable is looked for first. If it has no value there, the search goes on outwards by name.
pub enum Variable {
    /// Of a lambda, a function or a template: its position among those that are running.
    Local(u32, Name),
    /// Of the class, defined type, node or top scope: its slot.
    Own(u32, Name),
    Outer(Name),
    /// `$::name`
    Top(Name),
    Qualified(Box<Qualified>),
}

/// `$apache::port`
pub struct Qualified {
    /// Without a leading `::`.
    pub class: Name,
    pub variable: Name,
    pub written: Str,
}

/// A type that is the same in every compile. Its names may autoload, so it is worked out when it is first reached.
pub struct Constant {
    pub expr: Expr,
    pub value: OnceLock<Traced<Value>>,
}

pub struct Binary {
    pub operation: Operation,
    pub left: Expr,
    pub right: Expr,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Apply(BinaryOperator),
    /// Arithmetic that may warn of a string taken as a number.
    Calculate(Operator, LastUse),
    /// `in` with patterns. Like a match, it sets `$0`, `$1`, ...
    In,
    Match,
    NotMatch,
}

/// The position of a local variable that is the first operand, and that nothing reads afterwards. Letting go of it
/// lets `$memo + [$item]` grow in place, which keeps `reduce` linear.
pub type LastUse = Option<u32>;

pub struct Assign {
    pub target: Target,
    pub value: Expr,
}

pub enum Target {
    Variable(Variable, Span),
    Several(Box<[Target]>),
    /// `$list += ...` makes a variable from the outer one of its name and the value.
    Appended(Variable, Span, BinaryOperator),
    /// `$hash[key] = ...`, and the offset where that ends.
    Element(Box<[Expr; 2]>, u32),
    /// With why it cannot be assigned.
    Invalid(&'static str),
}

pub struct Access {
    pub target: Expr,
    pub keys: Block,
}

pub struct Call {
    pub callee: Name,
    pub style: CallStyle,
    pub arguments: Block,
    pub lambda: Option<Lambda>,
    pub last_use: LastUse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallStyle {
    Function,
    /// `$a.f()`, which may also be a member of `$a`.
    Method,
    /// Puppet 3 has functions that are statements, and others that give values.
    Statement,
    Value,
}

pub struct Lambda {
    /// The position of its first variable.
    pub offset: u32,
    pub parameters: Box<[Parameter]>,
    pub arity: RangeInclusive<usize>,
    pub return_type: Option<Expr>,
    pub body: Block,
}

pub struct Parameter {
    pub name: Str,
    pub type_expr: Option<Expr>,
    pub default: Option<Expr>,
    /// The positions of the parameters beside it that its default reads, and where it does.
    pub needs: Box<[(usize, Span)]>,
    pub captures_rest: bool,
    pub span: Span,
}

pub struct If {
    pub condition: Expr,
    pub then: Block,
    pub otherwise: Block,
}

pub struct Choice {
    pub subject: Expr,
    /// In order, each with the position of its outcome.
    pub tests: Box<[(Test, usize)]>,
    pub outcomes: Box<[Block]>,
    pub default: Option<usize>,
    /// A selector fails where nothing matches.
    pub must_match: bool,
}

pub enum Test {
    /// A value, regex or type that the subject must fit.
    Pattern(Expr),
    AnyPattern(Expr),
    Equal(fn(&Value, &Value) -> bool, Expr),
    /// A regex, and what makes text of any subject.
    Text(Regex, fn(&Value) -> Str),
}

pub struct Resource {
    pub type_name: TypeExpr,
    pub form: Form,
    pub bodies: Box<[ResourceBody]>,
    /// Whether titles must be strings, as opposed to any value.
    pub checks_titles: bool,
}

pub enum TypeExpr {
    Named(Str),
    /// `File` or `Resource[$type]`.
    Computed(Expr),
    /// Anything else, such as a variable.
    Invalid(Expr),
}

pub struct ResourceBody {
    pub title: Expr,
    pub attributes: Box<[Attribute]>,
}

pub struct Attribute {
    /// `None` for `* => $hash`.
    pub name: Option<Str>,
    /// `+>`
    pub appends: bool,
    pub value: Expr,
    pub span: Span,
}

pub struct Defaults {
    pub type_name: TypeExpr,
    pub attributes: Box<[Attribute]>,
}

pub struct Override {
    pub target: Expr,
    /// `Resource[$type] { ... }` looks like an override, but sets defaults.
    pub is_written_as_type: bool,
    pub attributes: Box<[Attribute]>,
}

pub struct Collector {
    pub type_name: Str,
    pub exported: bool,
    pub query: Option<Query>,
    pub attributes: Box<[Attribute]>,
}

pub enum Query {
    And(Box<[Query; 2]>),
    Or(Box<[Query; 2]>),
    Equal(Box<[Expr; 2]>),
    NotEqual(Box<[Expr; 2]>),
    /// With what is wrong.
    Invalid(&'static str),
}

pub struct Relationship {
    pub left: Expr,
    pub right: Expr,
    /// `<-` or `<~`
    pub leftward: bool,
    /// `~>` or `<~`
    pub notifies: bool,
    /// Whether a chain goes on past an operand that stands for no resources.
    pub skips_empty: bool,
}

impl Variable {
    /// As it was written, without the `$`.
    pub fn written(&self) -> Str {
        match self {
            Self::Local(_, name) | Self::Own(_, name) | Self::Outer(name) => Str::clone(name),
            Self::Top(name) => ecow::eco_format!("::{name}"),
            Self::Qualified(qualified) => qualified.written.clone(),
        }
    }
}

impl Expr {
    /// The expressions directly inside this one that its value can come from.
    pub fn operands(&self) -> Vec<&Expr> {
        fn first_then<'a>(first: &'a Expr, rest: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
            std::iter::once(first).chain(rest).collect()
        }
        match &self.kind {
            Kind::Interpolation(items) | Kind::Array(items) | Kind::Block(items) => items.iter().collect(),
            Kind::CheckedText(named) | Kind::Reference(named) => vec![&named.1],
            Kind::Hash(entries) => entries.iter().flatten().collect(),
            Kind::Negate(inner) | Kind::Splat(inner) | Kind::Unary(_, inner) | Kind::Render(inner) => vec![inner],
            Kind::And(sides) | Kind::Or(sides) => sides.iter().collect(),
            Kind::Binary(binary) => vec![&binary.left, &binary.right],
            Kind::Assign(assign) => vec![&assign.value],
            Kind::Access(access) => first_then(&access.target, &access.keys),
            Kind::Call(call) => call.arguments.iter().chain(call.lambda.iter().flat_map(|it| &it.body)).collect(),
            Kind::If(branch) => first_then(&branch.condition, branch.then.iter().chain(&branch.otherwise)),
            Kind::Choice(choice) => {
                let tests = choice.tests.iter().filter_map(|(test, _)| match test {
                    Test::Pattern(expr) | Test::AnyPattern(expr) | Test::Equal(_, expr) => Some(expr),
                    Test::Text(..) => None,
                });
                first_then(&choice.subject, tests.chain(choice.outcomes.iter().flatten()))
            }
            Kind::Resource(resource) => resource.bodies.iter().map(|body| &body.title).collect(),
            Kind::Relationship(arrow) => vec![&arrow.left, &arrow.right],
            Kind::Literal(_) | Kind::Variable(_) | Kind::MatchGroup(_) | Kind::TypeName(_) | Kind::Constant(_) => {
                vec![]
            }
            Kind::Defaults(_) | Kind::Override(_) | Kind::Collector(_) | Kind::Ruby(_) => vec![],
        }
    }
}
