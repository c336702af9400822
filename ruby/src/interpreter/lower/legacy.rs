//! Lowers a file that calls `newfunction` once, and does nothing else but `require` and define methods.

use kukla_model::settings::Dialect;
use ruby_prism::{CallNode, Node as Syntax, ParseResult};

use super::function::{check_file, is_call_of};
use super::literal::{constant_path, small, written_name, written_options};
use super::{Lowered, Lowerer, name, with_parsed};
use crate::interpreter::LegacyFunction;
use crate::interpreter::tree::{CodeKind, Node, Parameters, Role};

const API: &str = "Puppet::Parser::Functions";

pub fn lower_legacy_function(source: &str, function: &str, dialect: Dialect) -> Lowered<LegacyFunction> {
    check_file(source)?;
    with_parsed(source, |parsed| lower_parsed(parsed, function, dialect))
}

fn lower_parsed(parsed: &ParseResult<'_>, function: &str, dialect: Dialect) -> Lowered<LegacyFunction> {
    let mut lowerer = Lowerer::new(dialect, Role::LegacyFunction);
    let file = lowerer.program(parsed)?;
    let mut contents = Contents::default();
    for statement in file.statements().body().iter() {
        contents.add(&mut lowerer, statement, "")?;
    }
    let unusual = || Lowerer::new(dialect, Role::LegacyFunction).refuse("an unusual call of `newfunction`");
    let [call] = contents.calls.as_slice() else { return Err(unusual()) };
    let (arity, is_rvalue) = options(call, function).ok_or_else(unusual)?;
    let block = call.block().and_then(|block| block.as_block_node()).ok_or_else(unusual)?;
    let main = lowerer.code(CodeKind::Main, &file.locals(), |lowerer| {
        let mut nodes: Vec<_> = contents.others.iter().map(|node| lowerer.node(node)).collect::<Lowered<_>>()?;
        // The block becomes a method, so it takes arguments and returns as a lambda does.
        nodes.push(lowerer.closure(CodeKind::Lambda, &block.locals(), block.parameters(), block.body())?);
        Ok((Parameters::default(), Node::Sequence(nodes)))
    })?;
    lowerer.refuse_state()?;
    Ok(LegacyFunction { program: lowerer.finish(main)?, arity, is_rvalue })
}

#[derive(Default)]
struct Contents<'pr> {
    /// What runs as the file loads.
    others: Vec<Syntax<'pr>>,
    calls: Vec<CallNode<'pr>>,
}

impl<'pr> Contents<'pr> {
    /// `module` is the path of the modules around the statement.
    fn add(&mut self, lowerer: &mut Lowerer<'_>, statement: Syntax<'pr>, module: &str) -> Lowered<()> {
        lowerer.at = statement.location().start();
        if let Some(inner) = statement.as_module_node() {
            let own = constant_path(&inner.constant_path()).unwrap_or_default();
            let path = if module.is_empty() { own.to_string() } else { format!("{module}::{own}") };
            let body = inner.body().and_then(|body| body.as_statements_node());
            let body = body.filter(|_| !own.is_empty() && format!("{API}::").starts_with(&format!("{path}::")));
            let body = body.ok_or_else(|| lowerer.refuse_syntax(&statement))?;
            return body.body().iter().try_for_each(|statement| self.add(lowerer, statement, &path));
        }
        let is_api = |call: &CallNode<'_>| match call.receiver() {
            Some(receiver) => constant_path(&receiver).is_some_and(|path| path == API),
            None => module == API,
        };
        match statement.as_call_node() {
            Some(call) if name(&call.name()) == "newfunction" && is_api(&call) => self.calls.push(call),
            _ if is_call_of(&statement, &["require"]) => self.others.push(statement),
            _ if module.is_empty() && statement.as_def_node().is_some() => self.others.push(statement),
            _ => return Err(lowerer.refuse_syntax(&statement)),
        }
        Ok(())
    }
}

/// The arity, and whether it gives a value.
fn options(call: &CallNode<'_>, function: &str) -> Option<(i64, bool)> {
    let arguments: Vec<_> = call.arguments()?.arguments().iter().collect();
    let given = match arguments.as_slice() {
        [named, ..] if written_name(named)? != function => return None,
        [_] => Vec::new(),
        [_, options] => written_options(options)?,
        _ => return None,
    };
    let (mut arity, mut is_rvalue) = (-1, false);
    for (option, value) in given {
        match (option.as_str(), value.as_symbol_node().and_then(|_| written_name(&value)).as_deref()) {
            ("arity", _) => arity = small(&value.as_integer_node()?.value())?,
            ("type", Some(kind @ ("rvalue" | "statement"))) => is_rvalue = kind == "rvalue",
            ("doc", _) => {}
            _ => return None,
        }
    }
    Some((arity, is_rvalue))
}
