//! Functions that read the compiling machine: its files, and the output of its programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format;

use super::legacy_argument;
use crate::functions::{Builtin, Call, Signatures};
use crate::loader::Environment;
use crate::{Error, Result, bail};

const NAMES: &[&str] = &["String *$names", "Array[String] $names"];

pub(super) static FILE: Builtin = Builtin {
    name: "file",
    signatures: Signatures::new(&["String $name, String *$alternatives"]),
    summary: "Gives the text of the first file that exists. A name is absolute, or `module/file` for that module's `files`.",
    example: ("file('site/missing', '/dev/null')", "''"),
    run: |call| {
        let bytes = contents(call)?;
        // Puppet keeps bytes that are not text, and sends them to the agent as a Binary.
        Ok(std::str::from_utf8(&bytes).map(Value::from).unwrap_or_else(|_| Value::Binary(bytes)))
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
        let output = Command::new(program)
            .args(arguments.map(String::from))
            .current_dir(Path::new(program).parent().unwrap_or(Path::new("/")))
            .envs([("LANG", "C"), ("LC_ALL", "C")])
            .stdin(Stdio::null())
            .output()
            .map_err(|error| Error::new(format!("cannot run {program}: {error}")))?;
        // Puppet gives both streams as the result.
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            bail!("{program} failed with {}: {}", output.status, text.trim_end());
        }
        Ok(text.into())
    },
};
