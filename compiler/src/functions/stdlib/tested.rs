//! The versions of stdlib's Ruby that the stand-ins were tested against.

use kukla_model::checksum::Kind;

use crate::loader::{Environment, FunctionSource};

/// A line has a function, the SHA-256 digest of a file that defines it, and the releases that have that file.
const TESTED: &str = include_str!("tested.txt");

/// Whether each file that could answer for a function, or for one that it calls, is a tested one.
pub fn is_tested(environment: &Environment, name: &str) -> bool {
    let has_tested_files = |name: &str| {
        let Ok(files) = environment.ruby_function_files(name) else { return false };
        let digest = |path| Kind::Sha256.of_content(&environment.read_bytes(path).ok()??[..]).ok();
        let is_ruby = matches!(environment.function(name), Ok(Some(FunctionSource::Ruby { .. })));
        is_ruby && files.iter().all(|path| digest(path).is_some_and(|digest| is_listed(name, &digest)))
    };
    has_tested_files(name) && callees(name).iter().all(|callee| has_tested_files(callee))
}

fn is_listed(name: &str, digest: &str) -> bool {
    TESTED.lines().any(|line| line.split_whitespace().take(2).eq([name, digest]))
}

/// The functions of modules that a function's Ruby reaches, for the arguments that its stand-in takes.
fn callees(name: &str) -> &'static [&'static str] {
    match name {
        "ensure_packages" => &["ensure_resources", "ensure_resource", "defined_with_params"],
        "ensure_resource" => &["defined_with_params"],
        "validate_legacy" => &[
            "deprecation",
            "is_absolute_path",
            "is_bool",
            "validate_absolute_path",
            "validate_array",
            "validate_bool",
            "validate_hash",
            "validate_re",
            "validate_string",
        ],
        _ => &[],
    }
}
