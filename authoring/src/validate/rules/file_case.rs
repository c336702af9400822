//! A file's name differs by case from the one that the loader looks for.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::Program;

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule = Rule {
    manifest,
    ..Rule::new("file-case", "A file's name differs by case from the one that the loader looks for.")
};

fn manifest(check: &mut Check, program: &Program) {
    let inside = check.module().and_then(|module| check.file.path().strip_prefix(&module.path).ok()?.to_str());
    let (Some(namespace), Some(inside)) = (check.autoloaded_name(), inside) else { return };
    if inside.contains(char::is_uppercase) {
        let span = program.definitions().next().map(|named| named.location.span).unwrap_or_default();
        let error = Error::new(format!("`{namespace}` will not be found in {inside}"))
            .note("the loader looks for paths in lower case")
            .help(format!("rename the file to {}", inside.to_lowercase()));
        let home = check.module().map(|module| module.path.join(inside.to_lowercase()));
        check.report_misplaced(error.at(check.at(span)), home);
    }
}
