//! What the text of a Ruby function or type shows. None of it is run, so whatever it computes is missed.

use itertools::Itertools;
use kukla_compiler::source::Span;

/// The call that defines the function or the type.
pub fn definition(text: &str) -> Option<Span> {
    let call = pattern!(r"(?m)^[^#\n]*?\b(create_function|newfunction|newtype|register_type|create_type)\b");
    let name = call.captures(text)?.get(1)?;
    Some(Span::new(name.start(), name.end()))
}

/// A resource type's parameters and properties, in order.
pub fn attributes(text: &str) -> Vec<(&str, Span)> {
    let declaration = match text.contains("register_type") {
        true => pattern!(
            r#"(?m)^[ \t]+:?['"]?(\w+)['"]?(?::|\s*=>)\s*\{\s*:?(?:type|desc|behaviou?r|default)\b\s*(?::|=>)\s*[^{\s]"#
        ),
        false => pattern!(r#"(?m)^[ \t]*(?:new(?:param|property)\(?\s*:['"]?(\w+)|(ensurable)\b)"#),
    };
    let names = declaration.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let spelling = |name| if name == "ensurable" { "ensure" } else { name };
    names.map(|name| (spelling(name.as_str()), Span::new(name.start(), name.end()))).collect()
}

/// The text that is given to `desc` or `doc` after an offset, and before the next attribute.
pub fn description(text: &str, offset: u32) -> Option<&str> {
    let next = attributes(text).into_iter().map(|(_, span)| span.start).find(|start| *start > offset);
    let text = text.get(offset as usize..next.map_or(text.len(), |next| next as usize))?;
    let start = pattern!(r#"\b(?:desc|docs?)\b\s*(?:=>|[=:(])?\s*(?:<<[-~]?['"]?(\w+).*\n|%[qQ]?(\{)|(['"]))"#);
    let found = start.captures(text)?;
    let rest = text.get(found.get(0)?.end()..)?;
    let length = match (found.get(1), found.get(3)) {
        (Some(tag), _) => rest.split_inclusive('\n').take_while(|line| line.trim() != tag.as_str()).map(str::len).sum(),
        (_, Some(quote)) => rest.match_indices(quote.as_str()).find(|(at, _)| !rest[..*at].ends_with('\\'))?.0,
        _ => rest.find('}')?,
    };
    rest.get(..length)
}

/// Where each `dispatch` of a function starts, and its parameters as Puppet code would list them.
pub fn dispatches(text: &str) -> Vec<(u32, String)> {
    let parameter = pattern!(r#"(?m)^[ \t]*(\w*)param\(?\s*['"](.+)['"],\s*:(\w+)"#);
    let blocks = pattern!(r"(?ms)^[ \t]*dispatch\b.*?^[ \t]*end\b").find_iter(text);
    let signature = |block: &str| {
        let mut parameters = parameter.captures_iter(block).map(|found| {
            let (_, [kind, type_name, name]) = found.extract();
            let sigil = [("repeated", "*$"), ("block", "&$")].into_iter().find(|(word, _)| kind.contains(word));
            let default = if kind.contains("optional") && sigil.is_none() { " = …" } else { "" };
            format!("{type_name} {}{name}{default}", sigil.map_or("$", |(_, sigil)| sigil))
        });
        parameters.join(", ")
    };
    blocks.map(|block| (block.start() as u32, signature(block.as_str()))).collect()
}
