//! Reading files, and the process's variables.
//!
//! Code and Hiera's data are read through the environment, which keeps and watches them. Any other file may change
//! at any time, even by the compile's own commands, so it is read from the disk each time.

use std::io::{ErrorKind, Read};
use std::path::Path;

use kukla_model::{Str, Value};

use super::{Call, Instance, Rows, bytes};
use crate::format::SIZE_LIMIT;
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, exact};
use crate::interpreter::value::Val;
use crate::question::EnvironmentQuestion;

/// The kernel reports no changes to these.
const UNWATCHABLE: [&str; 3] = ["/dev/", "/proc/", "/sys/"];

pub const FUNCTIONS: Rows = &[
    ("File.exist? FileTest.exist? Puppet::FileSystem.exist?", 1, |c| c.give(entry(c, c.argument(0)?)?.is_some())),
    // Ruby 3.2 took these names away, and Puppet 8 runs on it.
    ("File.exists? FileTest.exists?", 1, |c| {
        c.require(c.vm.program.dialect != kukla_model::settings::Dialect::Eight)?;
        c.give(entry(c, c.argument(0)?)?.is_some())
    }),
    ("File.file? FileTest.file? Puppet::FileSystem.file?", 1, |c| c.give(is_file(c, c.argument(0)?)?)),
    ("File.directory? FileTest.directory? Dir.exist? Puppet::FileSystem.directory?", 1, |c| {
        c.give(entry(c, c.argument(0)?)? == Some(Entry::Folder))
    }),
    ("File.readable? FileTest.readable? Puppet::FileSystem.readable?", 1, |c| is_readable(c, c.argument(0)?)),
    ("File.read IO.read Puppet::FileSystem.read Puppet::FileSystem.read_preserve_line_endings", 2, |c| {
        let [encoding] = c.options(1, ["encoding"])?;
        c.require(encoding.is_none_or(|name| name.as_name().is_some_and(|name| bytes::is_utf_8(&name))))?;
        c.give(text(c, c.argument(0)?)?)
    }),
    ("File.binread IO.binread Puppet::FileSystem.binread", 1, |c| bytes::give(c, content(c, c.argument(0)?)?)),
    ("File.open File.new", 2, |c| {
        c.require(c.str_or(1, "r")? == "r")?;
        let file = c.vm.make(Instance::File(Some(text(c, c.argument(0)?)?).into()));
        let Some(block) = c.optional_block().filter(|_| c.method.name == "File.open") else { return Ok(file) };
        let result = block.on(file);
        c.vm.send(file, "close", &[], c.frame)?;
        result
    }),
    ("File.readlines IO.readlines", 2, lines),
    ("File.foreach IO.foreach", 2, |c| {
        c.require(c.block.is_some())?;
        c.yield_each(c.as_list(lines(c)?)?).map(|_| Val::Nil)
    }),
    ("ENV.[] Puppet::Util.get_env", 1, |c| c.give_frozen(variable(c)?.as_deref())),
    ("ENV.key? ENV.has_key? ENV.include?", 1, |c| c.give(variable(c)?.is_some())),
    ("ENV.fetch", 2, |c| variable(c)?.map_or_else(|| c.argument(1), |value| c.give_frozen(Some(&value)))),
];

pub const PATHNAME: Rows = &[
    ("exist?", 0, |c| c.give(entry(c, c.this)?.is_some())),
    ("file?", 0, |c| c.give(is_file(c, c.this)?)),
    ("directory?", 0, |c| c.give(entry(c, c.this)? == Some(Entry::Folder))),
    ("readable?", 0, |c| is_readable(c, c.this)),
    ("read", 0, |c| c.give(text(c, c.this)?)),
];

pub const FILE: Rows = &[
    ("read", 0, |c| c.give(document(c, c.this)?)),
    ("readlines", 1, |c| c.vm.send(c.vm.make(document(c, c.this)?), "lines", c.arguments, c.frame)),
    ("each_line each", 1, |c| {
        c.require(c.block.is_some()).and_then(|()| c.yield_each(c.as_list(c.like("readlines")?)?))
    }),
    ("close", 0, |c| {
        if let Some(Instance::File(rest)) = c.this.as_library() {
            rest.take();
        }
        Ok(Val::Nil)
    }),
];

/// A string, or the rest of an open file.
pub fn document<'a>(c: &Call<'a, '_>, source: Val<'a>) -> Outcome<'a, Str> {
    match source.as_library() {
        Some(Instance::File(rest)) => c.sure(rest.replace(Some(String::new())).map(Str::from)),
        _ => c.as_str(source),
    }
}

#[derive(PartialEq)]
enum Entry {
    File,
    Folder,
    /// A device, a pipe or a socket.
    Special,
}

/// A string or a `Pathname`.
pub fn as_path<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, Str> {
    let path = if let Some(Instance::Path(path)) = value.as_library() { path.clone() } else { c.as_str(value)? };
    c.require(!path.contains('\0'))?;
    Ok(path)
}

/// The path, and whether the environment answers for it.
fn locate<'a>(c: &Call<'a, '_>, path: Val<'a>) -> Outcome<'a, (Str, bool)> {
    let path = as_path(c, path)?;
    c.require(path.starts_with('/'))?;
    let world = &c.vm.world;
    let holds = |question| c.vm.answer(question).is_ok_and(|it: Value| it.is_truthy());
    let is_in_location =
        world.location.borrow().as_ref().and_then(Value::as_str).is_some_and(|it| path.starts_with(it));
    let is_data = world.is_backend.get()
        && !UNWATCHABLE.iter().any(|folder| path.starts_with(folder))
        && (is_in_location || !holds(EnvironmentQuestion::IsHeld));
    let is_kept = is_data || !c.vm.is_program() && holds(EnvironmentQuestion::IsUnchangedCode { path: path.clone() });
    if !is_kept {
        c.vm.note_impure();
    }
    Ok((path, is_kept))
}

fn entry<'a>(c: &Call<'a, '_>, path: Val<'a>) -> Outcome<'a, Option<Entry>> {
    Ok(match locate(c, path)? {
        (path, true) => {
            let is_file = c.vm.answer(EnvironmentQuestion::IsFile { path })?.as_bool();
            is_file.map(|is_file| if is_file { Entry::File } else { Entry::Folder })
        }
        (path, false) => Path::new(&*path).metadata().ok().map(|found| match found.file_type() {
            kind if kind.is_file() => Entry::File,
            kind if kind.is_dir() => Entry::Folder,
            _ => Entry::Special,
        }),
    })
}

fn is_file<'a>(c: &Call<'a, '_>, path: Val<'a>) -> Outcome<'a, bool> {
    Ok(entry(c, path)? == Some(Entry::File))
}

fn is_readable<'a>(c: &Call<'a, '_>, path: Val<'a>) -> Outcome<'a> {
    match locate(c, path)? {
        (_, true) if entry(c, path)?.is_none() => c.give(false),
        (_, true) => content(c, path).map(|_| Val::Bool(true)),
        (path, false) => c.give(nix::unistd::eaccess(&*path, nix::unistd::AccessFlags::R_OK).is_ok()),
    }
}

/// A file that cannot be read, or that may never end, is left to Ruby.
fn content<'a>(c: &Call<'a, '_>, given: Val<'a>) -> Outcome<'a, Vec<u8>> {
    let (path, is_kept) = locate(c, given)?;
    let content = match is_kept {
        true => match c.sure(c.vm.answer(EnvironmentQuestion::Bytes { path: path.clone() }).ok())? {
            Value::Binary(bytes) => Some(bytes.to_vec()),
            _ => None,
        },
        false => {
            c.require(entry(c, given)? != Some(Entry::Special))?;
            let mut bytes = Vec::new();
            match std::fs::File::open(&*path).and_then(|file| file.take(SIZE_LIMIT as u64).read_to_end(&mut bytes)) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                read => c.require(read.is_ok_and(|length| length < SIZE_LIMIT)).map(|()| Some(bytes))?,
            }
        }
    };
    let missing = || exact(Class::NoSuchFile, format!("No such file or directory @ rb_sysopen - {path}").into());
    let content = content.ok_or_else(missing)?;
    c.vm.reserve(content.len() / 16)?;
    Ok(content)
}

pub fn text<'a>(c: &Call<'a, '_>, path: Val<'a>) -> Outcome<'a, String> {
    c.sure(String::from_utf8(content(c, path)?).ok())
}

fn lines<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.vm.send(c.vm.make(text(c, c.argument(0)?)?), "lines", &c.arguments[1..], c.frame)
}

fn variable<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<String>> {
    let name = c.str(0)?;
    c.require(!name.is_empty() && !name.contains(['=', '\0']))?;
    std::env::var_os(&*name).map(|value| c.sure(value.into_string().ok().filter(|text| text.is_ascii()))).transpose()
}
