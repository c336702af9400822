//! Lowers the methods of a function's file. A worker reads its signatures.

use kukla_model::settings::Dialect;
use ruby_prism::{Node as Syntax, ParseResult};

use super::{Lowered, Lowerer, Refusal, name, with_parsed};
use crate::interpreter::tree::{CodeKind, Node, Parameters, Program, Role};

/// A longer file is not worth examining.
const MAX_SIZE: usize = 32 << 10;

/// What may stand beside the `def`s.
const DECLARATIONS: [&str; 3] = ["dispatch", "argument_mismatch", "local_types"];

pub fn lower_function(source: &str) -> Lowered<Program> {
    check_file(source)?;
    with_parsed(source, lower_parsed)
}

pub(super) fn check_file(source: &str) -> Lowered<()> {
    let names_an_encoding = source.lines().take(2).any(|line| {
        let line = line.to_ascii_lowercase();
        line.contains("coding") && !line.contains("utf-8")
    });
    if source.len() > MAX_SIZE || names_an_encoding {
        return Err(Refusal { reason: "a long file, or one in another encoding".into(), at: 0 });
    }
    Ok(())
}

fn lower_parsed(parsed: &ParseResult<'_>) -> Lowered<Program> {
    let mut lowerer = Lowerer::new(Dialect::Seven, Role::Function);
    let file = lowerer.program(parsed)?;
    let main = lowerer.code(CodeKind::Main, &file.locals(), |lowerer| {
        let mut statements: Vec<_> = file.statements().body().iter().collect();
        let members = statements.pop().as_ref().and_then(members);
        let members = members.ok_or_else(|| lowerer.refuse("an unusual call of `create_function`"))?;
        let requires = statements.iter().map(|statement| (statement, is_call_of(statement, &["require"])));
        let code = members.iter().filter(|member| !is_call_of(member, &DECLARATIONS));
        let nodes = requires
            .chain(code.map(|member| (member, member.as_def_node().is_some())))
            .map(|(node, is_known)| if is_known { lowerer.node(node) } else { Err(lowerer.refuse_syntax(node)) });
        Ok((Parameters::default(), Node::Sequence(nodes.collect::<Lowered<_>>()?)))
    })?;
    lowerer.refuse_state()?;
    if lowerer.definitions.contains("initialize") {
        return Err(lowerer.refuse("the method `initialize`"));
    }
    lowerer.finish(main)
}

impl Lowerer<'_> {
    /// A function's instance variables outlast its call.
    pub(super) fn refuse_state(&self) -> Lowered<()> {
        match self.instance_variables.first() {
            Some(variable) => Err(self.refuse(format!("the variable `@{variable}`"))),
            None => Ok(()),
        }
    }
}

/// The statements in the block of a `create_function` that names no base class.
fn members<'pr>(syntax: &Syntax<'pr>) -> Option<Vec<Syntax<'pr>>> {
    let call = syntax.as_call_node().filter(|call| name(&call.name()) == "create_function")?;
    let statements = call.block()?.as_block_node()?.body()?.as_statements_node()?;
    (call.arguments()?.arguments().len() == 1).then(|| statements.body().iter().collect())
}

pub(super) fn is_call_of(syntax: &Syntax<'_>, names: &[&str]) -> bool {
    syntax.as_call_node().is_some_and(|call| call.receiver().is_none() && names.contains(&&*name(&call.name())))
}
