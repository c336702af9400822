//! Checks code without compiling it, and reports every fault in one run.

mod files;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::error::Severity;
use crate::loader::{Environment, placement, read_source};
use crate::{Error, Result, syntax};
pub use files::{code_files, site_paths};

/// Roomy enough that the parser never has to map a stack of its own.
const STACK_BYTES: usize = 2 * syntax::STACK_BYTES;

pub struct Finding {
    pub severity: Severity,
    pub diagnostic: Error,
}

/// Checks manifests and EPP templates on all cores. With an environment, a manifest on its module path must also
/// hold what its place there calls for. The findings come in the order of the files.
pub fn check_files(files: &[PathBuf], environment: Option<&Environment>) -> Result<Vec<Finding>> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| Error::new(format!("cannot start threads: {error}")))?;
    let check = |file: &PathBuf| check_file(file, environment).unwrap_or_else(|error| vec![Finding::error(error)]);
    Ok(pool.install(|| files.par_iter().flat_map_iter(check).collect()))
}

fn check_file(file: &Path, environment: Option<&Environment>) -> Result<Vec<Finding>> {
    let source = read_source(file)?;
    if file.extension().is_some_and(|extension| extension == "epp") {
        return Ok(syntax::check_template(&source)?.faults.into_iter().map(Finding::error).collect());
    }
    let syntax::Checked { tree, mut faults } = syntax::check(&source)?;
    if let Some(namespace) = environment.and_then(|environment| namespace(file, environment)) {
        faults.extend(placement::faults(&tree, &namespace));
    }
    let doubts = tree.doubts.into_iter().map(|diagnostic| Finding { severity: Severity::Warning, diagnostic });
    let mut findings: Vec<_> = faults.into_iter().map(Finding::error).chain(doubts).collect();
    findings.sort_by_key(|finding| finding.diagnostic.location.as_ref().map(|location| location.span.start));
    Ok(findings)
}

/// A classic site's modules may import files that follow no naming rule, so only the loader can judge those.
fn namespace(file: &Path, environment: &Environment) -> Option<String> {
    let file = std::path::absolute(file).ok().filter(|_| !environment.is_classic())?;
    placement::namespace(environment.modulepath().iter().find_map(|folder| file.strip_prefix(folder).ok())?)
}

impl Finding {
    fn error(diagnostic: Error) -> Self {
        Self { severity: Severity::Error, diagnostic }
    }
}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = self.diagnostic.location.as_ref();
        let record = serde_json::json!({
            "severity": if self.severity == Severity::Error { "error" } else { "warning" },
            "message": self.diagnostic.message,
            "file": place.map(|place| &place.source.path),
            "line": place.map(|place| place.line()),
            "column": place.map(|place| place.source.column(place.span.start)),
            "notes": self.diagnostic.notes,
            "help": self.diagnostic.help,
        });
        record.serialize(serializer)
    }
}
