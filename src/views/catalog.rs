//! A catalog as Puppet-like text, with secrets hidden.

use kukla_model::catalog::Catalog;
use kukla_model::value::REDACTED;

pub fn catalog(catalog: &Catalog) -> String {
    let mut lines = vec![format!("{} in {}: {} resources", catalog.name, catalog.environment, catalog.resources.len())];
    for resource in &catalog.resources {
        lines.push(format!("\n{}", resource.reference()));
        let width = resource.parameters.keys().map(|name| name.len()).max().unwrap_or(0);
        for (name, value) in &resource.parameters {
            let text =
                if resource.sensitive_parameters.contains(name) { REDACTED.into() } else { format!("{value:?}") };
            lines.push(format!("  {name:width$} => {text}"));
        }
    }
    lines.join("\n")
}
