//! Lowers Prism's tree to the interpreter's, and refuses every kind of syntax that the interpreter does not know.

mod assignment;
mod call;
mod control;
mod literal;
mod manifest;
mod script;

use kukla_model::settings::Dialect;
use kukla_model::{Set, Str};
pub use manifest::lower_manifest;
use ruby_prism::{ConstantId, ConstantList, Node as Syntax, NodeList, ParseResult, ProgramNode, StatementsNode};
pub use script::lower_script;

use super::split::{OUTPUT, Script};
use super::tree::{Code, CodeKind, File, Node, Parameters, Program, Role, Slot};

/// How deep a template's code may nest.
const DEPTH_LIMIT: usize = 120;

/// Prism recurses at most once for each byte of the script, and gives up at this depth.
const PARSER_DEPTH_LIMIT: usize = 10_000;
const PARSER_FRAME_BYTES: usize = 8 << 10;

pub struct Refusal {
    pub reason: String,
    pub at: u32,
}

type Lowered<T = Node> = Result<T, Refusal>;

struct Lowerer<'s> {
    dialect: Dialect,
    role: Role,
    texts: &'s [Str],
    /// The kind and the local variables of each piece of code around the current place.
    scopes: Vec<(CodeKind, Vec<Str>)>,
    instance_variables: Set<Str>,
    definitions: Set<Str>,
    defined: Set<usize>,
    /// Calls that are valid only if the template defines the method, each with its place.
    awaited: Vec<(usize, u32)>,
    /// Likewise for names that may be variables.
    bare_names: Vec<(usize, u32)>,
    file: File,
    enclosing: script::Enclosing,
    /// The parameters of the method around the current place.
    forwarded: Option<Vec<Str>>,
    /// How many have been lowered.
    closures: usize,
    depth: usize,
    at: u32,
}

pub fn lower(script: &Script, dialect: Dialect) -> Lowered<Program> {
    with_parsed(&script.code, |parsed| lower_parsed(script, dialect, parsed))
}

pub fn syntax_error(script: &Script) -> Option<Refusal> {
    with_parsed(&script.code, first_error)
}

pub fn with_parsed<T>(code: &str, read: impl FnOnce(&ParseResult<'_>) -> T) -> T {
    let stack = (code.len().min(PARSER_DEPTH_LIMIT) + DEPTH_LIMIT) * PARSER_FRAME_BYTES;
    let options = ruby_prism::Options::default().version(ruby_prism::Version::CRuby3_3).build();
    stacker::maybe_grow(stack, stack, || read(&ruby_prism::parse_with_options(code.as_bytes(), &options)))
}

fn first_error(parsed: &ParseResult<'_>) -> Option<Refusal> {
    let error = parsed.errors().next()?;
    Some(Refusal { reason: String::from_utf8_lossy(error.message()).into(), at: error.location().start() })
}

fn lower_parsed(script: &Script, dialect: Dialect, parsed: &ParseResult<'_>) -> Lowered<Program> {
    let mut lowerer = Lowerer { texts: &script.texts, ..Lowerer::new(dialect, Role::Template) };
    let program = lowerer.program(parsed)?;
    if script.has_magic_comment {
        return Err(lowerer.refuse("a magic comment"));
    }
    let main = lowerer.code(CodeKind::Main, &program.locals(), |lowerer| {
        let statements = program.statements().body().iter().skip(1);
        Ok((Parameters::default(), Node::Sequence(statements.map(|node| lowerer.node(&node)).collect::<Lowered<_>>()?)))
    })?;
    lowerer.finish(main)
}

fn name(id: &ConstantId<'_>) -> Str {
    String::from_utf8_lossy(id.as_slice()).as_ref().into()
}

/// Tries each kind of node in turn, and returns from the function at the first that fits.
macro_rules! lower_as {
    ($syntax:expr, { $($cast:ident($node:pat) => $lowered:expr,)* }) => {
        $(if let Some($node) = $syntax.$cast() {
            return Ok($lowered);
        })*
    };
}
use lower_as;

impl Lowerer<'_> {
    fn new(dialect: Dialect, role: Role) -> Self {
        Self {
            dialect,
            role,
            texts: &[],
            scopes: Vec::new(),
            instance_variables: Set::default(),
            definitions: Set::default(),
            defined: Set::default(),
            awaited: Vec::new(),
            bare_names: Vec::new(),
            file: File::default(),
            enclosing: script::Enclosing::default(),
            forwarded: None,
            closures: 0,
            depth: 0,
            at: 0,
        }
    }

    fn program<'pr>(&self, parsed: &'pr ParseResult<'_>) -> Lowered<ProgramNode<'pr>> {
        if let Some(Refusal { reason, at }) = first_error(parsed) {
            return Err(Refusal { reason: format!("code that seems invalid ({reason})"), at });
        }
        parsed.node().as_program_node().filter(|_| parsed.data_loc().is_none()).ok_or_else(|| self.refuse("`__END__`"))
    }

    fn finish(self, main: Code) -> Lowered<Program> {
        if self.role == Role::Template
            && let Some(&(index, at)) = self.awaited.iter().find(|(index, _)| !self.defined.contains(index))
        {
            return Err(Refusal { reason: format!("the method `{}`", self.definitions[index]), at });
        }
        Ok(self.into_program(main))
    }

    fn into_program(self, main: Code) -> Program {
        let bare_names = self.bare_names.into_iter().filter(|(index, _)| !self.defined.contains(index)).collect();
        let Self { dialect, role, instance_variables, definitions, file, .. } = self;
        Program { dialect, role, main, bare_names, instance_variables, definitions, file }
    }

    fn is_file(&self) -> bool {
        self.role == Role::Function
    }

    fn refuse(&self, reason: impl Into<String>) -> Refusal {
        Refusal { reason: reason.into(), at: self.at }
    }

    fn refuse_syntax(&self, syntax: &Syntax<'_>) -> Refusal {
        let source = String::from_utf8_lossy(syntax.location().as_slice());
        let start: String = source.split([';', '\n']).next().unwrap_or_default().chars().take(30).collect();
        self.refuse(format!("the syntax `{}`", start.trim_end()))
    }

    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth == DEPTH_LIMIT {
            return Err(self.refuse(format!("code nested more than {DEPTH_LIMIT} deep")));
        }
        self.depth += 1;
        let lowered = inside(self);
        self.depth -= 1;
        lowered
    }

    fn node(&mut self, syntax: &Syntax<'_>) -> Lowered {
        self.at = syntax.location().start();
        let scope_count = self.scopes.len();
        match self.nested(|lowerer| lowerer.expression(syntax)) {
            // Much of a function is there for errors or for other versions, and is never reached.
            Err(refusal) if self.role != Role::Template => {
                self.scopes.truncate(scope_count);
                Ok(Node::NeedsRuby(refusal.reason, refusal.at))
            }
            lowered => lowered,
        }
    }

    /// Each group of node kinds passes what it does not know on to the next: structure, control, assignment, literal.
    fn expression(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_call_node(call) => self.call(&call)?,
            as_statements_node(statements) => self.statements(Some(statements))?,
            as_parentheses_node(inner) => self.optional(inner.body())?,
            as_local_variable_read_node(read) => Node::Local(self.slot(&name(&read.name()), read.depth())?),
            as_instance_variable_read_node(read) => match self.is_file() {
                true => Node::Field(name(&read.name())),
                false => Node::InstanceVariable(self.instance_variable(&read.name())),
            },
            as_yield_node(call) => self.yield_to_block(&call)?,
            as_block_node(block) => self.closure(CodeKind::Block, &block.locals(), block.parameters(), block.body())?,
            as_lambda_node(code) => self.closure(CodeKind::Lambda, &code.locals(), code.parameters(), code.body())?,
        });
        match syntax.as_def_node() {
            _ if self.is_file() => self.structure(syntax),
            Some(definition) => self.definition(&definition),
            None => self.control(syntax),
        }
    }

    fn boxed(&mut self, syntax: &Syntax<'_>) -> Lowered<Box<Node>> {
        self.node(syntax).map(Box::new)
    }

    fn optional(&mut self, syntax: Option<Syntax<'_>>) -> Lowered {
        syntax.map_or(Ok(Node::Nil), |syntax| self.node(&syntax))
    }

    fn list(&mut self, list: &NodeList<'_>) -> Lowered<Vec<Node>> {
        list.iter().map(|syntax| self.node(&syntax)).collect()
    }

    fn statements(&mut self, statements: Option<StatementsNode<'_>>) -> Lowered {
        let nodes = statements.map_or(Ok(Vec::new()), |statements| self.list(&statements.body()))?;
        Ok(<[Node; 1]>::try_from(nodes).map_or_else(Node::Sequence, |[only]| only))
    }

    fn code(
        &mut self,
        kind: CodeKind,
        locals: &ConstantList<'_>,
        inside: impl FnOnce(&mut Self) -> Lowered<(Parameters, Node)>,
    ) -> Lowered<Code> {
        self.scopes.push((kind, locals.iter().map(|local| name(&local)).collect()));
        let closures = self.closures;
        let (parameters, body) = inside(self)?;
        let locals = self.scopes.pop().map(|(_, locals)| locals).unwrap_or_default();
        Ok(Code { kind, locals, parameters, body, has_closures: self.closures > closures })
    }

    fn slot(&self, name: &str, depth: u32) -> Lowered<Slot> {
        let depth = depth as usize;
        let locals = self.scopes.iter().rev().nth(depth).filter(|_| name != OUTPUT);
        let index = locals.and_then(|(_, locals)| locals.iter().position(|local| local == name));
        Ok(Slot { depth, index: index.ok_or_else(|| self.refuse(format!("the variable `{name}`")))? })
    }

    fn instance_variable(&mut self, id: &ConstantId<'_>) -> usize {
        self.instance_variables.insert_full(name(id).trim_start_matches('@').into()).0
    }
}
