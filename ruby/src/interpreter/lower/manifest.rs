//! Reads the classes and defined types of a manifest in Ruby, and lowers their bodies.

use kukla_model::Str;
use kukla_model::settings::Dialect;
use ruby_prism::{BlockNode, CallNode, Node as Syntax, ParseResult};

use super::literal::{written_name, written_options};
use super::script::check_file;
use super::{Lowered, Lowerer, name, with_parsed};
use crate::interpreter::manifest::{Body, Definition, DefinitionKind, Manifest};
use crate::interpreter::tree::{CodeKind, Parameters, Role};

pub fn lower_manifest(source: &str) -> Lowered<Manifest> {
    with_parsed(source, |parsed| lower_parsed(source, parsed))
}

fn new_lowerer(at: u32) -> Lowerer<'static> {
    Lowerer { at, ..Lowerer::new(Dialect::Three, Role::Body) }
}

fn lower_parsed(source: &str, parsed: &ParseResult<'_>) -> Lowered<Manifest> {
    let statements: Vec<_> = new_lowerer(0).program(parsed)?.statements().body().iter().collect();
    let helper = statements.iter().find(|statement| is_helper(statement));
    let mut definitions = Vec::new();
    for statement in statements.iter().filter(|statement| !is_helper(statement)) {
        let lowerer = new_lowerer(statement.location().start());
        let call = statement.as_call_node().filter(|call| call.receiver().is_none());
        let call = call.ok_or_else(|| lowerer.refuse_syntax(statement))?;
        let kind = match name(&call.name()).as_str() {
            "hostclass" => DefinitionKind::Class,
            "define" => DefinitionKind::Define,
            other => return Err(lowerer.refuse(format!("`{other}` at the top level"))),
        };
        let block = call.block().and_then(|block| block.as_block_node());
        let body = match (helper, &block) {
            (Some(helper), _) => Err(new_lowerer(helper.location().start()).refuse_syntax(helper)),
            (None, Some(block)) => check_file(source).and_then(|()| lower_body(block)),
            (None, None) => Err(lowerer.refuse("no block")),
        };
        let (name, parameters, parent) = head(&call, kind).ok_or_else(|| {
            lowerer.refuse("a definition whose name or parameters are computed, or that has defaults or other options")
        })?;
        let end = block.map_or(extent(statement).end, |block| block.location().start() as usize);
        let head = extent(statement).start..end;
        definitions.push(Definition { kind, name, parameters, parent, head, body: body.map_err(Into::into) });
    }
    Ok(Manifest { definitions })
}

fn extent(syntax: &Syntax<'_>) -> std::ops::Range<usize> {
    let start = syntax.location().start() as usize;
    start..start + syntax.location().as_slice().len()
}

/// Something for the bodies to use, which defines no class.
fn is_helper(statement: &Syntax<'_>) -> bool {
    statement.as_local_variable_write_node().is_some()
        || statement.as_constant_write_node().is_some()
        || statement.as_module_node().is_some()
        || statement.as_class_node().is_some()
        || statement.as_call_node().is_some_and(|call| call.receiver().is_none() && name(&call.name()) == "require")
}

/// The name, the parameters and the parent.
fn head(call: &CallNode<'_>, kind: DefinitionKind) -> Option<(Str, Vec<Str>, Option<Str>)> {
    let arguments: Vec<_> = call.arguments()?.arguments().iter().collect();
    let (named, rest) = arguments.split_first()?;
    let (mut parameters, mut parent) = (Vec::new(), None);
    for argument in rest {
        match kind {
            DefinitionKind::Define => parameters.extend(parameter_names(argument)?),
            DefinitionKind::Class => {
                for (option, value) in written_options(argument)? {
                    match option.as_str() {
                        "arguments" => parameters = parameter_names(&value)?,
                        "parent" => parent = Some(written_name(&value)?),
                        _ => return None,
                    }
                }
            }
        }
    }
    Some((written_name(named)?, parameters, parent))
}

/// One name, a list of names, or a hash of names that have no defaults.
fn parameter_names(syntax: &Syntax<'_>) -> Option<Vec<Str>> {
    if let Some(list) = syntax.as_array_node() {
        return list.elements().iter().map(|item| written_name(&item)).collect();
    }
    match written_options(syntax) {
        Some(entries) => entries.into_iter().map(|(name, default)| default.as_nil_node().map(|_| name)).collect(),
        None => Some(vec![written_name(syntax)?]),
    }
}

fn lower_body(block: &BlockNode<'_>) -> Lowered<Body> {
    let mut lowerer = new_lowerer(block.location().start());
    if block.parameters().is_some() {
        return Err(lowerer.refuse("a body with parameters"));
    }
    let main = lowerer.code(CodeKind::Main, &block.locals(), |lowerer| {
        Ok((Parameters::default(), lowerer.optional(block.body())?))
    })?;
    lowerer.finish(main).map(Body)
}
