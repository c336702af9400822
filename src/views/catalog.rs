//! A catalog as Puppet-like text, with secrets hidden.

use kukla_model::catalog::{Catalog, Resource};
use kukla_model::value::REDACTED;

pub fn catalog(catalog: &Catalog) -> String {
    let mut lines = vec![format!("{} in {}: {} resources", catalog.name, catalog.environment, catalog.resources.len())];
    for resource in &catalog.resources {
        lines.push(format!("\n{}", resource.reference()));
        let width = resource.parameters.keys().map(|name| name.len()).max().unwrap_or(0);
        lines.extend(
            resource.parameters.keys().map(|name| format!("  {name:width$} => {}", parameter_text(resource, name))),
        );
    }
    lines.join("\n")
}

/// A parameter's value as Puppet code, unless it is a secret.
pub fn parameter_text(resource: &Resource, name: &str) -> String {
    let is_secret = resource.sensitive_parameters.iter().any(|secret| secret == name);
    resource.parameters.get(name).filter(|_| !is_secret).map_or(REDACTED.into(), kukla_compiler::values::literal)
}
