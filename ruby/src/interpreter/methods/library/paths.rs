//! `Pathname`, and the functions of `File` that only work on the text of a path.

use itertools::Itertools;
use kukla_model::Str;

use super::files::as_path;
use super::{ANY, Call, Instance, Rows};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub const CONSTANTS: Rows = &[
    ("$LOAD_PATH", 0, |c| c.give(Instance::LoadPath)),
    ("File::SEPARATOR", 0, |c| c.give_frozen(Some("/"))),
    ("File::PATH_SEPARATOR", 0, |c| c.give_frozen(Some(":"))),
];

pub const FUNCTIONS: Rows = &[
    ("File.basename", 2, |c| c.give(base_name_without(c, &first(c)?, &c.str_or(1, "")?)?)),
    ("File.extname", 1, |c| c.give(extension(base_name(&first(c)?)))),
    ("File.dirname", 1, |c| c.give(directory(&first(c)?))),
    ("File.split", 1, |c| c.give(vec![directory(&first(c)?), base_name(&first(c)?).to_owned()])),
    ("File.join", ANY, |c| c.give(join(c, c.arguments)?)),
    ("File.absolute_path?", 1, |c| c.give(first(c)?.starts_with('/'))),
    ("File.expand_path", 2, |c| {
        let path = first(c)?;
        let path = if path.starts_with('/') { path.into() } else { format!("{}/{path}", as_path(c, c.argument(1)?)?) };
        c.require(path.starts_with('/') && !path.starts_with("//") && !first(c)?.starts_with('~'))?;
        c.give(cleaned(&path))
    }),
    ("Pathname.new Pathname Puppet::FileSystem.pathname", 1, |c| pathname(c, &first(c)?)),
];

pub const PATHNAME: Rows = &[
    ("to_path", 0, |c| c.like("to_s")),
    ("absolute?", 0, |c| c.give(this(c)?.starts_with('/'))),
    ("relative?", 0, |c| c.give(!this(c)?.starts_with('/'))),
    ("root?", 0, |c| c.give(!this(c)?.is_empty() && this(c)?.trim_matches('/').is_empty())),
    ("cleanpath", 0, |c| pathname(c, &cleaned(&this(c)?))),
    ("basename", 1, |c| pathname(c, &base_name_without(c, &this(c)?, &c.str_or(0, "")?)?)),
    ("dirname", 0, |c| pathname(c, &directory(&this(c)?))),
    ("extname", 0, |c| c.give(extension(base_name(&this(c)?)))),
    ("each_filename", 0, |c| c.yield_each(this(c)?.split('/').filter(|name| !name.is_empty())).map(|_| Val::Nil)),
    ("+ /", 1, |c| c.argument(0).and_then(|_| c.like("join"))),
    // Ruby has rules of its own for `.`, `..` and spare slashes.
    ("join", ANY, |c| {
        let mut joined = String::new();
        for &part in [c.this].iter().chain(c.arguments) {
            let part = as_path(c, part)?;
            c.require(cleaned(&part) == part && !part.starts_with('.'))?;
            joined = if part.starts_with('/') || joined.is_empty() { part.into() } else { format!("{joined}/{part}") };
        }
        pathname(c, &cleaned(&joined))
    }),
];

/// Files add their own module's `lib` to the load path, where `require` looks anyway.
pub const LOAD_PATH: Rows = &[
    ("unshift push <<", 1, |c| require_own_lib(c).map(|()| c.this)),
    ("include?", 1, |c| require_own_lib(c).map(|()| Val::Bool(false))),
];

fn require_own_lib<'a>(c: &Call<'a, '_>) -> Outcome<'a, ()> {
    let (folder, file) = (cleaned(&first(c)?), &c.sure(c.frame.nesting)?.program.file.path);
    c.require(c.vm.world.is_loading() && folder.ends_with("/lib") && file.starts_with(&format!("{folder}/puppet")))
}

fn first<'a>(c: &Call<'a, '_>) -> Outcome<'a, Str> {
    as_path(c, c.argument(0)?)
}

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, Str> {
    as_path(c, c.this)
}

fn pathname<'a>(c: &Call<'a, '_>, path: &str) -> Outcome<'a> {
    c.give(Instance::Path(path.into()))
}

/// Without `.`, spare slashes, and the `..` that can be resolved.
fn cleaned(path: &str) -> String {
    let (root, mut names) = (if path.starts_with('/') { "/" } else { "" }, Vec::new());
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name != ".." || names.pop_if(|last| *last != "..").is_none() && root.is_empty() {
            names.push(name);
        }
    }
    if root.is_empty() && names.is_empty() { ".".into() } else { format!("{root}{}", names.iter().format("/")) }
}

fn base_name_without<'a>(c: &Call<'a, '_>, path: &str, suffix: &str) -> Outcome<'a, String> {
    let name = base_name(path);
    c.require(suffix == ".*" || !suffix.contains('*'))?;
    let stem = name.strip_suffix(if suffix == ".*" { extension(name) } else { suffix });
    Ok(stem.filter(|stem| !stem.is_empty()).unwrap_or(name).into())
}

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
            _ => as_path(c, part)?.into(),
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
