//! Functions that walk a collection in another order than from first to last.

use std::collections::VecDeque;

use kukla_model::Value;

use crate::error::Jump;
use crate::functions::{Builtin, Call, Signatures};
use crate::types::Type;
use crate::values::{self, Items, Object, Sequence};
use crate::{Result, bail};

pub(super) static REVERSE_EACH: Builtin = Builtin {
    name: "reverse_each",
    signatures: Signatures::new(&["Iterable $items |$value|?"]),
    summary: "Calls the block for each item from last to first; with no block, gives an Iterator in that order.",
    example: ("[1, 2, 3].reverse_each.map |$n| { $n * 10 }", "[30, 20, 10]"),
    run: |call| visit_or_defer(call, call.items(0)?.reversed()),
};

pub(super) static STEP: Builtin = Builtin {
    name: "step",
    signatures: Signatures::new(&["Iterable $items, Integer[1] $step |$value|?"]),
    summary: "Calls the block for the first item and every so many after it; with no block, gives an Iterator of them.",
    example: ("Array(Integer[0, 59].step(20))", "[0, 20, 40]"),
    run: |call| visit_or_defer(call, call.items(0)?.stepped(call.int(1)?.unsigned_abs())),
};

fn visit_or_defer(call: &mut Call, items: Items) -> Result<Value> {
    match call.block {
        Some(_) => visit(call, items.map(|item| vec![item])),
        None => Ok(Value::rich(Sequence(items))),
    }
}

/// Calls the block with each list of arguments, until it breaks.
fn visit(call: &mut Call, mut lists: impl Iterator<Item = Vec<Value>>) -> Result<Value> {
    let outcome = lists.try_for_each(|arguments| call.yield_to(arguments).map(drop));
    outcome.map(|()| Value::Undef).or_else(|error| error.caught(|jump| matches!(jump, Jump::Break)))
}

pub(super) static SLICE: Builtin = Builtin {
    name: "slice",
    signatures: Signatures::new(&["Iterable $items, Integer[1] $size |*$values|?"]),
    summary: "Cuts the items into arrays of a size; a block takes each as one array, or as that many parameters.",
    example: ("[1, 2, 3].slice(2)", "[[1, 2], [3]]"),
    run: |call| {
        let (items, size) = (call.items(0)?.into_vec()?, usize::try_from(call.int(1)?).unwrap_or(usize::MAX));
        let slices = items.chunks(size).map(<[Value]>::to_vec);
        let Some(arity) = call.block.map(|block| block.arity()) else { return Ok(Value::array(slices)) };
        let filler = if call.value(0).as_hash().is_some() { Value::from(Vec::new()) } else { Value::Undef };
        match if arity.start() == arity.end() { *arity.end() } else { size } {
            1 => visit(call, slices.map(|slice| vec![slice.into()]))?,
            count if count == size => {
                crate::values::limits::check_items(size)?;
                let padded = |slice: Vec<Value>| slice.into_iter().chain(std::iter::repeat(filler.clone())).take(size);
                visit(call, slices.map(|slice| padded(slice).collect()))?
            }
            count => bail!("the block of `slice` must have 1 or {size} parameters, not {count}"),
        };
        Ok(call.take(0))
    },
};

pub(super) static TREE_EACH: Builtin = Builtin {
    name: "tree_each",
    signatures: Signatures::new(&[
        "Variant[Array, Hash, Object] $tree, Struct[{ container_type => Optional[Type[Variant[Array, Hash, Object]]], \
         include_root => Optional[Boolean], include_containers => Optional[Boolean], include_values => Optional[Boolean], \
         include_refs => Optional[Boolean], order => Optional[Enum[depth_first, breadth_first]] }] $options? |$path?, $value|?",
    ]),
    summary: "Calls the block for everything in nested collections; with no block, gives an Iterator of `[path, value]`.",
    example: ("Array({ 'a' => [7] }.tree_each({ include_containers => false }))", "[[['a', 0], 7]]"),
    run: |call| {
        let nodes = walk(call.value(0), call.value(1))?.into_iter();
        match call.block_arity() {
            0 => return Ok(values::iterate(&Value::array(nodes.map(Vec::from))).map(Sequence).map(Value::rich).into()),
            1 => visit(call, nodes.map(|[_, value]| vec![value]))?,
            _ => visit(call, nodes.map(Vec::from))?,
        };
        Ok(call.take(0))
    },
};

fn walk(root: &Value, options: &Value) -> Result<Vec<[Value; 2]>> {
    let is_on = |option| options.get(option) != Some(&Value::Bool(false));
    let is_breadth_first = options.get("order").and_then(Value::as_str) == Some("breadth_first");
    let container_type = options.get("container_type").and_then(Type::of).unwrap_or(&Type::Any);
    if !is_on("include_containers") && !is_on("include_values") {
        bail!("`tree_each` cannot leave out both the containers and the values");
    }
    let (mut nodes, mut pending) = (Vec::new(), VecDeque::from([(Vec::new(), root.clone())]));
    while let Some((path, value)) = pending.pop_front() {
        let children = children(&value).filter(|_| container_type.is_instance(&value));
        let is_wanted = match children {
            Some(_) => is_on("include_containers") && (is_on("include_root") || !path.is_empty()),
            // Breadth first, Puppet gives the values whatever the option says.
            None => is_on("include_values") || is_breadth_first,
        };
        let children = children.into_iter().flatten().map(|(key, child)| ([&path[..], &[key]].concat(), child));
        if is_breadth_first {
            pending.extend(children);
        } else {
            children.rev().for_each(|child| pending.push_front(child));
        }
        nodes.extend(is_wanted.then(|| [path.into(), value]));
    }
    Ok(nodes)
}

fn children(value: &Value) -> Option<Vec<(Value, Value)>> {
    match value {
        Value::Array(_) | Value::Hash(_) => Some(values::iterate(value)?.keyed().collect()),
        _ => Some(value.as_rich::<Object>()?.attributes().collect()),
    }
}
