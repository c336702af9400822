//! The functions of `File` that only work on the text of a path.

use super::{ANY, Call, Rows};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub const FUNCTIONS: Rows = &[
    ("File.basename", 2, |c| {
        let (path, suffix) = (c.str(0)?, c.str_or(1, "")?);
        let name = base_name(&path);
        c.sure((suffix == ".*" || !suffix.contains('*')).then_some(()))?;
        let stem = name.strip_suffix(if suffix == ".*" { extension(name) } else { &suffix });
        c.give(stem.filter(|stem| !stem.is_empty()).unwrap_or(name))
    }),
    ("File.extname", 1, |c| c.give(extension(base_name(&c.str(0)?)))),
    ("File.dirname", 1, |c| c.give(directory(&c.str(0)?))),
    ("File.join", ANY, |c| c.give(join(c, c.arguments)?)),
];

fn base_name(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).or(path.get(..1)).unwrap_or_default()
}

fn extension(name: &str) -> &str {
    let name = name.trim_start_matches('.');
    name.rfind('.').map_or("", |dot| &name[dot..])
}

fn directory(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    match path.trim_matches('/').rsplit_once('/') {
        Some((parent, _)) => [root, parent.trim_end_matches('/')].concat(),
        None => if root.is_empty() { "." } else { root }.to_owned(),
    }
}

fn join<'a>(c: &Call<'a, '_>, parts: &[Val<'a>]) -> Outcome<'a, String> {
    let mut path = String::new();
    for (index, &part) in parts.iter().enumerate() {
        let part = match part {
            Val::Array(list) => c.vm.nested(|| join(c, &c.vm.snapshot(list)))?,
            _ => c.as_str(part)?.into(),
        };
        if part.starts_with('/') {
            path.truncate(path.trim_end_matches('/').len());
        } else if index > 0 && !path.ends_with('/') {
            path.push('/');
        }
        c.vm.reserve(part.len() / 16)?;
        path.push_str(&part);
    }
    Ok(path)
}
