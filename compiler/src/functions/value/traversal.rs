//! Functions that walk a collection in another order than from first to last.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::functions::iteration::until_break;
use crate::functions::prelude::*;
use crate::types::Member;
use crate::values::{self, Items, Object, Sequence, limits};

builtins!(
    /// Calls the block for each item from last to first; with no block, gives an Iterator in that order.
    #[example("[1, 2, 3].reverse_each.map |$n| { $n * 10 }", "[30, 20, 10]")]
    fn reverse_each(evaluator: &mut Evaluator, items: Items, lambda: Option<Lambda<1>>) -> Result<Value> {
        visit_or_defer(evaluator, items.reversed(), lambda.as_deref())
    }

    /// Calls the block for the first item and every so many after it; with no block, gives an Iterator of them.
    #[example("Array(Integer[0, 59].step(20))", "[0, 20, 40]")]
    fn step(evaluator: &mut Evaluator, items: Items, step: AtLeast<1>, lambda: Option<Lambda<1>>) -> Result<Value> {
        visit_or_defer(evaluator, items.stepped(step.0), lambda.as_deref())
    }

    /// Cuts the items into arrays of a size; a block takes each as one array, or as that many parameters.
    #[example("[1, 2, 3].slice(2)", "[[1, 2], [3]]")]
    fn slice(evaluator: &mut Evaluator, items: Iterable, size: AtLeast<1>, lambda: Option<AnyLambda>) -> Result<Value> {
        let size = usize::try_from(size.0).unwrap_or(usize::MAX);
        let all = items.items.into_vec()?;
        let slices = all.chunks(size).map(<[Value]>::to_vec);
        let Some(lambda) = lambda else { return Ok(Value::array(slices)) };
        let arity = lambda.arity();
        let filler = if items.value.as_hash().is_some() { Value::from(Vec::new()) } else { Value::Undef };
        match if arity.start() == arity.end() { *arity.end() } else { size } {
            1 => visit(evaluator, &lambda, slices.map(|slice| vec![slice.into()]))?,
            count if count == size => {
                limits::check_items(size)?;
                let padded = |slice: Vec<Value>| slice.into_iter().chain(std::iter::repeat(filler.clone())).take(size);
                visit(evaluator, &lambda, slices.map(|slice| padded(slice).collect()))?;
            }
            count => bail!("the block of `slice` must have 1 or {size} parameters, not {count}"),
        }
        Ok(items.value.clone())
    }

    /// Calls the block for everything in nested collections; with no block, gives an Iterator of `[path, value]`.
    #[example("Array({ 'a' => [7] }.tree_each({ include_containers => false }))", "[[['a', 0], 7]]")]
    fn tree_each(
        evaluator: &mut Evaluator,
        tree: Tree,
        options: Option<TreeOptions>,
        lambda: Option<Lambda<1, 2>>,
    ) -> Result<Value> {
        let nodes = walk(&tree, options.as_deref().unwrap_or(&Value::Undef))?.into_iter();
        match lambda {
            None => {
                let items = values::iterate(&Value::array(nodes.map(Vec::from)));
                return Ok(items.map(|items| iterator(evaluator, items)).into());
            }
            Some(lambda) if *lambda.arity().end() == 1 => {
                visit(evaluator, &lambda, nodes.map(|[_, value]| vec![value]))?
            }
            Some(lambda) => visit(evaluator, &lambda, nodes.map(Vec::from))?,
        }
        Ok(Value::clone(&tree))
    }
);

instances! {
    Tree = Type::variant([Type::ARRAY, Type::HASH, Type::Object(None)]);
    TreeOptions = {
        let option = |name: &str, ty| {
            Member { name: name.into(), required: false, value: Type::Optional(Some(Arc::new(ty))) }
        };
        Type::Struct(Arc::new([
            option("container_type", Type::Type(Some(Arc::new(Tree::ty())))),
            option("include_root", bool::ty()),
            option("include_containers", bool::ty()),
            option("include_values", bool::ty()),
            option("include_refs", bool::ty()),
            option("order", Type::enumeration(["depth_first".into(), "breadth_first".into()], false)),
        ]))
    };
}

fn iterator(evaluator: &mut Evaluator, items: Items) -> Value {
    let message = "using an Iterator twice is not supported; turn this one into an array with `Array(...)`";
    Value::rich(Sequence::new(items, evaluator.fail_on_misuse(message)))
}

fn visit_or_defer(evaluator: &mut Evaluator, items: Items, block: Option<&Block>) -> Result<Value> {
    let Some(block) = block else { return Ok(iterator(evaluator, items)) };
    visit(evaluator, block, items.map(|item| vec![item]))?;
    Ok(Value::Undef)
}

/// Calls the block with each list of arguments, until it breaks.
fn visit(evaluator: &mut Evaluator, block: &Block, lists: impl Iterator<Item = Vec<Value>>) -> Result<()> {
    for arguments in lists {
        let outcome = evaluator.call_block(block, arguments);
        if outcome.is_err() {
            return until_break(outcome);
        }
    }
    Ok(())
}

fn walk(root: &Value, options: &Value) -> Result<Vec<[Value; 2]>> {
    let is_on = |option| options.get(option) != Some(&Value::Bool(false));
    let is_breadth_first = options.get("order").and_then(Value::as_str) == Some("breadth_first");
    let container_type = options.get("container_type").and_then(Type::of).unwrap_or(&Type::Any);
    if !is_on("include_containers") && !is_on("include_values") {
        bail!("`tree_each` cannot leave out both the containers and the values");
    }
    let mut nodes = Vec::new();
    let mut pending = VecDeque::from([(Vec::new(), root.clone())]);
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
            for child in children.rev() {
                pending.push_front(child);
            }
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
