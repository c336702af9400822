//! What interpreted facts ask about this machine. Wherever Ruby might answer otherwise, there is no answer.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use globset::GlobBuilder;
use kukla_model::Value;
use kukla_system::command::{Command, TimedOut};
use nix::unistd::{AccessFlags, User, eaccess};

pub(super) fn answer(question: &str, subject: &Value) -> Option<Value> {
    if question == "command" {
        return run(subject);
    }
    let (text, path) = (subject.as_str()?, Path::new(subject.as_str()?));
    Some(match question {
        "executable?" => eaccess(path, AccessFlags::X_OK).is_ok().into(),
        "symlink?" => path.is_symlink().into(),
        "readlink" => path.read_link().ok()?.to_str()?.into(),
        "realpath" => path.canonicalize().ok()?.to_str()?.into(),
        "size" => i64::try_from(path.metadata().ok()?.len()).ok()?.into(),
        "mtime" => path.metadata().ok()?.mtime().into(),
        "entries" => Value::array(entries(text)?),
        "glob" => Value::array(glob(text)?),
        "getpwnam" => {
            let user = User::from_name(text).ok()??;
            let (dir, shell) = (user.dir.to_str()?, user.shell.to_str()?);
            Value::array([
                Value::from(&*user.name),
                user.uid.as_raw().into(),
                user.gid.as_raw().into(),
                dir.into(),
                shell.into(),
            ])
        }
        _ => return None,
    })
}

/// Its output and its exit code, or undef if it takes too long.
fn run(order: &Value) -> Option<Value> {
    let mut command = Command::in_user_locale(["/bin/sh", "-c", order.get("line")?.as_str()?]);
    command.environment.clear();
    for (name, value) in order.get("environment")?.as_hash()? {
        command = command.env(name.as_str()?, value.as_str()?);
    }
    command.timeout = order.get("seconds")?.as_int().map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
    match command.output() {
        Ok(output) => {
            Some(Value::array([Value::from(String::from_utf8(output.stdout).ok()?), i64::from(output.code).into()]))
        }
        Err(error) => error.is::<TimedOut>().then_some(Value::Undef),
    }
}

/// With `.` and `..`, in the file system's order.
fn entries(folder: &str) -> Option<Vec<String>> {
    let entries = nix::dir::Dir::from_fd(std::fs::File::open(folder).ok()?.into()).ok()?;
    entries.into_iter().map(|entry| Some(entry.ok()?.file_name().to_str().ok()?.to_owned())).collect()
}

/// Each choice in braces is searched in turn.
fn glob(pattern: &str) -> Option<Vec<String>> {
    let Some((before, rest)) = pattern.split_once('{') else { return glob_without_braces(pattern) };
    let (choices, after) = rest.split_once('}').filter(|(choices, _)| !choices.contains('{'))?;
    let found = choices.split(',').map(|choice| glob(&[before, choice, after].concat()));
    Some(found.collect::<Option<Vec<_>>>()?.concat())
}

fn glob_without_braces(pattern: &str) -> Option<Vec<String>> {
    let is_unusual = !pattern.is_ascii() || ["**", "\\", "}", "[^", "[]"].iter().any(|mark| pattern.contains(mark));
    let mut paths = vec![String::new()];
    for part in pattern.strip_prefix('/').filter(|_| !is_unusual)?.split('/') {
        if !part.contains(['*', '?', '[']) {
            paths = paths.iter().map(|path| format!("{path}/{part}")).collect();
            continue;
        }
        let matcher = GlobBuilder::new(part).build().ok().filter(|_| !part.starts_with('.'))?.compile_matcher();
        for folder in std::mem::take(&mut paths) {
            let Ok(listing) = std::fs::read_dir(format!("{folder}/")) else { continue };
            let names = listing.map(|entry| entry.ok()?.file_name().into_string().ok().filter(|name| name.is_ascii()));
            let mut names = names.collect::<Option<Vec<_>>>()?;
            names.retain(|name| !name.starts_with('.') && matcher.is_match(name));
            names.sort_unstable();
            paths.extend(names.iter().map(|name| format!("{folder}/{name}")));
        }
    }
    paths.retain(|path| Path::new(path).symlink_metadata().is_ok());
    Some(paths)
}
