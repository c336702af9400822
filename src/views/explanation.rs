//! Why a resource is in a catalog, as text.

use kukla_compiler::provenance::{Declaration, Provenance, Source};

pub fn text(provenance: &Provenance) -> String {
    let state = if provenance.in_catalog { "is in the catalog" } else { "is declared, but nothing realizes it" };
    let mut lines = vec![format!("{} {state}\n", provenance.resource)];
    for (depth, Declaration { resource, at }) in provenance.declarations.iter().enumerate() {
        let place = at.as_ref().map(|at| format!("  {at}")).unwrap_or_default();
        lines.push(format!("{}{resource}{place}", "  ".repeat(depth)));
    }
    lines.extend(provenance.collected_at.iter().map(|at| format!("collected at {at}")));
    for parameter in &provenance.parameters {
        lines.push(format!("\n{} => {}", parameter.source.name, parameter.value));
        add_source(&parameter.source, 0, &mut lines);
    }
    lines.join("\n")
}

fn add_source(source: &Source, depth: usize, lines: &mut Vec<String>) {
    lines.push(format!("    {}{}", "  ".repeat(depth), source.describe(depth)));
    for input in &source.from {
        add_source(input, depth + 1, lines);
    }
}
