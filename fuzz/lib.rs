//! What the fuzz targets share.

use std::sync::LazyLock;

use kukla_compiler::error::{Colour, Severity};
use kukla_compiler::source::Source;
use kukla_compiler::syntax::{self, Checked};
use kukla_model::settings::{Dialect, Role, Settings};
use tempfile::TempDir;

static CONFDIR: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a temporary folder can be made"));

pub fn check_manifest(text: &str, dialect: Dialect) {
    render_faults(Ok(syntax::check(&Source::new("a.pp", text), dialect)));
}

/// Printing a fault slices the source at its span, so a wrong span panics here.
pub fn render_faults<T>(outcome: kukla_compiler::Result<Checked<T>>) {
    for fault in outcome.map_or_else(|error| vec![error], |checked| checked.faults) {
        fault.render(Severity::Error, Colour::Plain);
    }
}

/// The settings of a temporary `confdir` with this `puppet.conf`.
pub fn settings(text: &str) -> anyhow::Result<Settings> {
    std::fs::write(CONFDIR.path().join("puppet.conf"), text)?;
    Ok(kukla_system::load_settings(Role::Server, [("confdir", CONFDIR.path().to_string_lossy())])?)
}
