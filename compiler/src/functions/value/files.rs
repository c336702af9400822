//! Functions that read the compiling machine: its files, and the output of its programs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format;
use kukla_system::command::Command;

use super::legacy_argument;
use crate::functions::{Builtin, Call, Signatures};
use crate::loader::Environment;
use crate::values::limits;
use crate::{Error, Result, bail};

const NAMES: &[&str] = &["String *$names", "Array[String] $names"];

pub(super) static FILE: Builtin = Builtin {
    name: "file",
    signatures: Signatures::new(&["String $name, String *$alternatives"]),
    summary: "Gives the text of the first file that exists. A name is absolute, or `module/file` for that module's `files`.",
    example: ("file('site/missing', '/dev/null')", "''"),
    run: |call| {
        let bytes = contents(call)?;
        // A string cannot hold bytes that are not text, so those reach the agent as a Binary.
        let text = std::str::from_utf8(&bytes).map(|text| text.strip_prefix('\u{feff}').unwrap_or(text).into());
        Ok(text.unwrap_or(Value::Binary(bytes)))
    },
};

pub(super) static BINARY_FILE: Builtin = Builtin {
    name: "binary_file",
    signatures: Signatures::new(&["String $name"]),
    summary: "Gives the bytes of a file, named as for `file`, as a Binary.",
    example: ("binary_file('/dev/null').length", "0"),
    run: |call| Ok(Value::Binary(contents(call)?)),
};

pub(super) static FIND_FILE: Builtin = Builtin {
    name: "find_file",
    signatures: Signatures::new(NAMES),
    summary: "Gives the path of the first file that exists, named as for `file`, or undef.",
    example: ("find_file('site/missing', '/dev/null')", "'/dev/null'"),
    run: |call| Ok(first_path(call, Environment::find_file).as_deref().map(path_value).into()),
};

pub(super) static FIND_TEMPLATE: Builtin = Builtin {
    name: "find_template",
    signatures: Signatures::new(NAMES),
    summary: "Gives the path of the first template that exists, or undef.",
    example: ("find_template('site/missing.epp')", "undef"),
    run: |call| Ok(first_path(call, Environment::find_template).as_deref().map(path_value).into()),
};

pub(super) static MODULE_DIRECTORY: Builtin = Builtin {
    name: "module_directory",
    signatures: Signatures::new(NAMES),
    summary: "Gives the directory of the first module that exists, or undef.",
    example: ("module_directory('missing')", "undef"),
    run: |call| {
        let module = names(call).find_map(|name| call.evaluator.environment().module(name));
        Ok(module.map(|module| path_value(&module.path)).into())
    },
};

fn names<'a>(call: &'a Call) -> impl Iterator<Item = &'a str> {
    call.arguments.iter().flat_map(Value::flattened).filter_map(Value::as_str)
}

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

fn first_path(call: &Call, find: fn(&Environment, &str) -> Option<PathBuf>) -> Option<PathBuf> {
    names(call).find_map(|name| find(call.evaluator.environment(), name))
}

fn contents(call: &Call) -> Result<Arc<Vec<u8>>> {
    let path = first_path(call, Environment::find_file);
    let bytes = path.map(|path| call.evaluator.environment().read_bytes(path)).transpose()?.flatten();
    let missing =
        || Error::new(format!("no file was found for {}", names(call).map(crate::values::quoted).join(" or ")));
    bytes.ok_or_else(missing)
}

pub(super) static GENERATE: Builtin = Builtin {
    name: "generate",
    signatures: Signatures::new(&["String $program, Any *$arguments"]),
    summary: "Runs a program on the compiling machine, in its own directory and with no shell, and gives its output.",
    example: ("generate('/bin/echo', '-n', 'a', 1)", "'a 1'"),
    run: |call| {
        let program = call.str(0)?;
        let is_plain = program.chars().all(|c| c.is_ascii_alphanumeric() || "-/_.+".contains(c));
        if !program.starts_with('/') || !is_plain || program.contains("..") {
            bail!("`generate` needs an absolute path of letters, digits and `-_.+`, without `..`");
        }
        let arguments = call.rest(1).iter().flat_map(Value::flattened).map(|word| format::to_s(&legacy_argument(word)));
        let directory = Path::new(program).parent().map(Path::to_owned);
        let command = Command { directory, merge_output: true, ..Command::new([program]).args(arguments) };
        let output = command.output().map_err(|error| Error::new(format!("{error:#}")))?;
        limits::check_string(output.stdout.len())?;
        if output.code != 0 {
            bail!("{program} failed with exit code {}: {}", output.code, output.complaint());
        }
        Ok(output.text().into())
    },
};
