//! Lowers a file of Ruby, and the syntax that only such a file may have: modules, classes, methods and constants.

use kukla_model::Str;
use kukla_model::settings::Dialect;
use ruby_prism::{CallNode, ConstantList, DefNode, Node as Syntax, ParametersNode, ParseResult};

use super::literal::{constant_path, written_name};
use super::{Lowered, Lowerer, Refusal, lower_as, name, with_parsed};
use crate::interpreter::Patch;
use crate::interpreter::tree::{
    Callee, Code, CodeKind, Constant, Def, Name, Node, Opened, Operator, Owner, Parameters, Program, Role, Target,
};

/// A longer file is not worth examining.
const MAX_SIZE: usize = 512 << 10;

/// What has been seen of the module or class around the current place.
#[derive(Default)]
pub struct Enclosing {
    /// As it is written.
    name: Str,
    /// Inside `def self.name` or `class << self`.
    is_singleton: bool,
    has_module_functions: bool,
    /// Whether any of its methods sets an instance variable.
    sets_fields: bool,
}

pub fn lower_script(path: &str, source: &str, dialect: Dialect) -> Program {
    let mut lowerer = Lowerer::new(dialect, Role::Function);
    lowerer.file.path = path.into();
    lowerer.file.line_ends = memchr::memchr_iter(b'\n', source.as_bytes()).map(|at| at as u32).collect();
    let main = check_file(source).and_then(|()| with_parsed(source, |parsed| lowerer.script(parsed)));
    let main = main.unwrap_or_else(|Refusal { reason, at }| Code {
        kind: CodeKind::Main,
        locals: Vec::new(),
        parameters: Parameters::default(),
        body: Node::NeedsRuby(reason, at),
        has_closures: false,
    });
    lowerer.into_program(main)
}

pub(super) fn check_file(source: &str) -> Lowered<()> {
    let names_an_encoding = source.lines().take(2).any(|line| {
        let line = line.to_ascii_lowercase();
        line.split_once("coding").is_some_and(|(_, rest)| rest.trim_start().starts_with([':', '=']))
            && !line.contains("utf-8")
    });
    if source.len() > MAX_SIZE || names_an_encoding {
        return Err(Refusal { reason: "a long file, or one in another encoding".into(), at: 0 });
    }
    Ok(())
}

impl Lowerer<'_> {
    fn script(&mut self, parsed: &ParseResult<'_>) -> Lowered<Code> {
        let file = self.program(parsed)?;
        self.code(CodeKind::Main, &file.locals(), |lowerer| {
            Ok((Parameters::default(), lowerer.statements(Some(file.statements()))?))
        })
    }

    pub(super) fn structure(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_self_node(_) => Node::This,
            as_source_file_node(_) => Node::String(self.file.path.clone()),
            as_def_node(node) => self.def(&node)?,
            as_module_node(node) => {
                let opened = Opened::Module(self.defined_constant(&node.constant_path())?);
                self.open(opened, &node.locals(), node.body())?
            },
            as_class_node(node) => {
                let parent = self.optional(node.superclass())?;
                let opened = Opened::Class(self.defined_constant(&node.constant_path())?, parent);
                self.open(opened, &node.locals(), node.body())?
            },
            as_singleton_class_node(node) => {
                let opened = Opened::Singleton(self.node(&node.expression())?);
                self.open(opened, &node.locals(), node.body())?
            },
            as_alias_method_node(node) => match (written_name(&node.new_name()), written_name(&node.old_name())) {
                (Some(new), Some(old)) => Node::Alias(new, old),
                _ => return Err(self.refuse_syntax(syntax)),
            },
            as_super_node(node) => {
                let has_keywords = node.arguments().is_some_and(|arguments| arguments.is_contains_keywords());
                let arguments = self.arguments(node.arguments())?;
                self.call_super(arguments, has_keywords, node.block())?
            },
            as_forwarding_super_node(node) => {
                let arguments = self.own_arguments()?;
                self.call_super(arguments, false, node.block().map(|block| block.as_node()))?
            },
            as_x_string_node(node) => self.command(Node::String(self.text(node.unescaped())?)),
            as_interpolated_x_string_node(node) => {
                let parts = self.list(&node.parts())?;
                self.command(Node::Interpolation(parts))
            },
        });
        self.lasting_variable(syntax)
    }

    fn lasting_variable(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_constant_write_node(n) => {
                let constant = self.new_constant(name(&n.name()));
                self.assign_constant(constant, &n.value())?
            },
            as_constant_path_write_node(n) => {
                let constant = self.defined_constant(&n.target().as_node())?;
                self.assign_constant(constant, &n.value())?
            },
            as_constant_or_write_node(n) => {
                let target = Target::Constant(Box::new(self.new_constant(name(&n.name()))));
                Node::Update(target, Operator::Or, self.boxed(&n.value())?)
            },
            as_class_variable_read_node(n) => Node::ClassVariable(name(&n.name())),
            as_class_variable_write_node(n) => Node::Assign(self.class_variable(name(&n.name())), self.boxed(&n.value())?),
            as_class_variable_or_write_node(n) => {
                Node::Update(self.class_variable(name(&n.name())), Operator::Or, self.boxed(&n.value())?)
            },
            as_class_variable_operator_write_node(n) => {
                let operator = self.operator(&n.binary_operator())?;
                Node::Update(self.class_variable(name(&n.name())), operator, self.boxed(&n.value())?)
            },
        });
        self.control(syntax)
    }

    fn open(&mut self, opened: Opened, locals: &ConstantList<'_>, body: Option<Syntax<'_>>) -> Lowered {
        let inner = match &opened {
            Opened::Module(constant) | Opened::Class(constant, Node::Nil) => {
                Enclosing { name: constant.written.clone(), ..Enclosing::default() }
            }
            Opened::Class(..) => Enclosing::default(),
            Opened::Singleton(_) => {
                Enclosing { name: self.enclosing.name.clone(), is_singleton: true, ..Enclosing::default() }
            }
        };
        let outer = std::mem::replace(&mut self.enclosing, inner);
        let code = self.code(CodeKind::Main, locals, |lowerer| Ok((Parameters::default(), lowerer.optional(body)?)));
        let inner = std::mem::replace(&mut self.enclosing, outer);
        self.file.keeps_state |= inner.has_module_functions && inner.sets_fields;
        Ok(Node::Open(Box::new((opened, code?))))
    }

    fn def(&mut self, node: &DefNode<'_>) -> Lowered {
        let owner = node.receiver().map(|owner| self.node(&owner)).transpose()?;
        self.file.defines_methods |= self.scopes.len() == 1;
        let outer = (self.enclosing.is_singleton, self.forwarded.take());
        self.enclosing.is_singleton |= owner.is_some();
        let class = node.receiver().and_then(|owner| constant_path(&owner)).unwrap_or(self.enclosing.name.clone());
        self.file.patches.extend(Patch::new(&class, &name(&node.name()), self.enclosing.is_singleton));
        self.forwarded = forwarded(node.parameters());
        let code = self.code(CodeKind::Method, &node.locals(), |lowerer| {
            Ok((lowerer.parameters(node.parameters())?, lowerer.optional(node.body())?))
        });
        (self.enclosing.is_singleton, self.forwarded) = outer;
        Ok(Node::Def(Box::new(Def { name: name(&node.name()), owner, code: code? })))
    }

    /// What `super` passes on when it has no parentheses.
    fn own_arguments(&self) -> Lowered<Vec<Node>> {
        let depth = self.scopes.iter().rev().position(|(kind, _)| *kind == CodeKind::Method);
        let (names, depth) = self.forwarded.as_ref().zip(depth).ok_or_else(|| self.refuse("this use of `super`"))?;
        let argument = |name: &Str| {
            let local = Node::Local(self.slot(name.trim_start_matches('*'), depth as u32)?);
            Ok(if name.starts_with('*') { Node::Splat(Box::new(local)) } else { local })
        };
        names.iter().map(argument).collect()
    }

    fn call_super(&mut self, arguments: Vec<Node>, has_keywords: bool, block: Option<Syntax<'_>>) -> Lowered {
        let mut node = self.plain_call(Callee::Super, arguments);
        if let Node::Call(call) = &mut node {
            call.has_keywords = has_keywords;
            call.block = block.map(|block| self.block(&block)).transpose()?;
        }
        Ok(node)
    }

    fn command(&self, text: Node) -> Node {
        self.plain_call(Callee::Own(Name::new("`")), vec![text])
    }

    pub(super) fn constant(&mut self, syntax: &Syntax<'_>) -> Lowered<Constant> {
        let written = constant_path(syntax).ok_or_else(|| self.refuse_syntax(syntax))?;
        let Some(path) = syntax.as_constant_path_node() else {
            return Ok(Constant { owner: Owner::Lexical, name: written.clone(), written });
        };
        let owner = path.parent().map_or(Ok(Owner::Top), |owner| self.node(&owner).map(Owner::Of))?;
        Ok(Constant { owner, name: name(&path.name().ok_or_else(|| self.refuse_syntax(syntax))?), written })
    }

    fn defined_constant(&mut self, syntax: &Syntax<'_>) -> Lowered<Constant> {
        let constant = self.constant(syntax)?;
        if constant.written.split("::").any(|name| !["Puppet", "Parser", "Functions"].contains(&name)) {
            self.file.constants.push(constant.name.clone());
        }
        Ok(constant)
    }

    fn new_constant(&mut self, name: Str) -> Constant {
        self.file.constants.push(name.clone());
        Constant { owner: Owner::Lexical, name: name.clone(), written: name }
    }

    /// A constant that starts empty is there to be filled.
    fn assign_constant(&mut self, constant: Constant, value: &Syntax<'_>) -> Lowered {
        let value = self.node(value)?;
        self.file.keeps_state |= match &value {
            Node::Array(items) => items.is_empty(),
            Node::Hash(entries) => entries.is_empty(),
            _ => false,
        };
        Ok(Node::Assign(Target::Constant(Box::new(constant)), Box::new(value)))
    }

    fn class_variable(&mut self, name: Str) -> Target {
        self.file.keeps_state = true;
        Target::ClassVariable(name)
    }

    pub(super) fn field(&mut self, name: Str) -> Target {
        let is_in_method = self.scopes.iter().any(|(kind, _)| *kind == CodeKind::Method);
        self.file.keeps_state |= is_in_method && self.enclosing.is_singleton;
        self.enclosing.sets_fields |= is_in_method;
        Target::Field(name)
    }

    /// Learns from a call what the file defines.
    pub(super) fn note_call(&mut self, method: &str, call: &CallNode<'_>) {
        let first = || call.arguments()?.arguments().iter().next();
        match method {
            "newfunction" => self.file.legacy_functions.extend(first().as_ref().and_then(written_name)),
            "module_function" => self.enclosing.has_module_functions = true,
            "extend" => {
                self.enclosing.has_module_functions |= first().is_some_and(|first| first.as_self_node().is_some())
            }
            "attr_accessor" | "attr_writer" => self.file.keeps_state |= self.enclosing.is_singleton,
            _ => {}
        }
    }
}

/// The names of a method's parameters, with `*` before that of the rest, if they are all positional.
fn forwarded(list: Option<ParametersNode<'_>>) -> Option<Vec<Str>> {
    let Some(list) = list else { return Some(Vec::new()) };
    if list.keywords().iter().next().is_some() || list.keyword_rest().is_some() {
        return None;
    }
    let named = |node: Syntax<'_>| match (node.as_required_parameter_node(), node.as_optional_parameter_node()) {
        (Some(required), _) => Some(name(&required.name())),
        (_, Some(optional)) => Some(name(&optional.name())),
        _ => Some(Str::from("*") + name(&node.as_rest_parameter_node()?.name()?)),
    };
    let (required, optional, trailing) = (list.requireds(), list.optionals(), list.posts());
    required.iter().chain(optional.iter()).chain(list.rest()).chain(trailing.iter()).map(named).collect()
}
