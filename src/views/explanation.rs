//! Why a resource is in a catalog, as text.

use kukla_compiler::catalog::Origin;
use kukla_preview::explain::{Declaration, Provenance, Source};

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
    let name = if depth == 0 { String::new() } else { format!("{}: ", source.name) };
    let place = source.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
    lines.push(format!("    {}{name}{}{place}", "  ".repeat(depth), wording(source.origin)));
    for input in &source.from {
        add_source(input, depth + 1, lines);
    }
}

fn wording(origin: Origin) -> &'static str {
    match origin {
        Origin::Declaration => "declared",
        Origin::Title => "taken from the title",
        Origin::ResourceDefault => "a resource default",
        Origin::ParameterDefault => "the parameter's default",
        Origin::Override => "overridden",
        Origin::Collector => "set by a collector",
        Origin::Arrow => "added by an arrow",
        Origin::Require => "added by `require`",
        Origin::Container => "handed down by its container",
        Origin::Classifier => "given by the classifier",
        Origin::Export => "exported by another node",
        Origin::Lookup => "looked up in Hiera",
        Origin::Data => "Hiera data",
        Origin::Assignment => "assigned",
        Origin::Fact => "a fact",
    }
}
