//! Functions that read the compiling machine's files.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use crate::functions::prelude::*;
use crate::issue::{Issue, Sought};
use crate::values;

builtins!(
    /// Gives the text of the first file that exists. A name is absolute, or `module/file` for that module's `files`.
    #[example("file('site/missing', '/dev/null')", "''")]
    fn file(evaluator: &mut Evaluator, names: Rest<&str, 1>) -> Result<Value> {
        let bytes = contents(evaluator.environment(), &names.each().collect_vec())?;
        let text = str::from_utf8(&bytes).map(|text| text.strip_prefix('\u{feff}').unwrap_or(text).into());
        Ok(evaluator.raw_text(text.unwrap_or(Value::Binary(bytes))))
    }

    /// Gives the bytes of a file, named as for `file`, as a Binary.
    #[example("binary_file('/dev/null').length", "0")]
    fn binary_file(environment: &Environment, name: &str) -> Result<Value> {
        contents(environment, &[name]).map(Value::Binary)
    }

    /// Gives the path of the first file that exists, named as for `file`, or undef.
    #[example("find_file('site/missing', '/dev/null')", "'/dev/null'")]
    fn find_file(environment: &Environment, names: Rest<&str>) -> Option<Value> {
        find_file_in(environment, *names)
    }

    #[overload]
    fn find_file_in(environment: &Environment, names: ArrayOf<&str>) -> Option<Value> {
        names.each().find_map(|name| environment.find_file(name)).as_deref().map(path_value)
    }

    /// Gives the path of the first template that exists, or undef.
    #[example("find_template('site/missing.epp')", "undef")]
    fn find_template(environment: &Environment, names: Rest<&str>) -> Option<Value> {
        find_template_in(environment, *names)
    }

    #[overload]
    fn find_template_in(environment: &Environment, names: ArrayOf<&str>) -> Option<Value> {
        names.each().find_map(|name| environment.find_template(name)).as_deref().map(path_value)
    }

    /// Gives the directory of the first module that exists, or undef.
    #[example("module_directory('missing')", "undef")]
    fn module_directory(environment: &Environment, names: Rest<&str>) -> Option<Value> {
        module_directory_in(environment, *names)
    }

    #[overload]
    fn module_directory_in(environment: &Environment, names: ArrayOf<&str>) -> Option<Value> {
        names.each().find_map(|name| environment.module(name)).map(|module| path_value(&module.path))
    }
);

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

pub fn contents(environment: &Environment, names: &[&str]) -> Result<Arc<Vec<u8>>> {
    let path = names.iter().find_map(|name| environment.find_file(name));
    let bytes = path.map(|path| environment.read_bytes(path)).transpose()?.flatten();
    let quoted = || names.iter().map(|name| values::quoted(name)).join(" or ");
    let issue = || Issue::NotFound(Sought::File, names.join(", ").into());
    bytes.ok_or_else(|| Error::new(format!("no file was found for {}", quoted())).because(issue()))
}
