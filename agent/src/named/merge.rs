//! Unites partial configurations.
//!
//! Resources keep the order of the names, and then of each manifest. One that several partials declare takes the place
//! of its first declaration, and the tags, relationships and containers of all. In all else they must agree.

use anyhow::{Result, bail};
use itertools::Itertools;
use kukla_model::catalog::{self, Catalog, Edge, Resource};
use kukla_model::{Map, Str, Value};

use crate::bundle::{Bundle, Listing};

/// These say how a resource stands to others, not what it is to be.
const ADDITIVE: [&str; 5] = ["before", "notify", "require", "subscribe", "tag"];
/// How much of each checksum the version shows.
const SHORT: usize = 12;

pub struct Partial {
    pub name: Str,
    pub checksum: String,
    pub bundle: Bundle,
}

pub fn merge(partials: &[Partial]) -> Result<Bundle> {
    let catalogs = || partials.iter().map(|partial| &partial.bundle.catalog);
    let edges = catalogs().flat_map(|catalog| &catalog.edges);
    let version = partials.iter().map(|it| format!("{}@{:.SHORT$}", it.name, it.checksum)).join(",");
    let Ok(compatibility) = catalogs().map(|catalog| catalog.compatibility).dedup().at_most_one() else {
        anyhow::bail!("a configuration in Puppet 3's dialect cannot be joined with one in a later dialect");
    };
    let catalog = Catalog {
        compatibility: compatibility.flatten(),
        holds_secrets: catalogs().any(|catalog| catalog.holds_secrets),
        version: version.as_str().into(),
        catalog_format: catalog::FORMAT,
        environment: catalogs().next().map(|first| first.environment.clone()).unwrap_or_default(),
        tags: catalogs().flat_map(|catalog| &catalog.tags).unique().cloned().collect(),
        classes: catalogs().flat_map(|catalog| &catalog.classes).unique().cloned().collect(),
        resources: resources(partials)?,
        edges: edges.unique_by(|&Edge { source, target }| (source, target)).cloned().collect(),
        ..Catalog::default()
    };
    Ok(Bundle { catalog, listing: listing(partials)? })
}

fn resources(partials: &[Partial]) -> Result<Vec<Resource>> {
    let mut united: Map<Str, (&Str, Resource)> = Map::default();
    let mut conflicts = Vec::new();
    for Partial { name, bundle, .. } in partials {
        for resource in &bundle.catalog.resources {
            let reference = resource.reference();
            let Some((owner, first)) = united.get_mut(&reference) else {
                united.insert(reference, (name, resource.clone()));
                continue;
            };
            match differences(first, resource) {
                Some(attributes) => conflicts.push(format!(
                    "{reference} differs in {attributes} between {} and {}",
                    place(owner, first),
                    place(name, resource)
                )),
                None => unite(first, resource),
            }
        }
    }
    if !conflicts.is_empty() {
        bail!("the configurations conflict: {}", conflicts.join("\n  "));
    }
    Ok(united.into_values().map(|(_, resource)| resource).collect())
}

/// Only the attributes' names, since their values may be secret.
fn differences(a: &Resource, b: &Resource) -> Option<String> {
    let names = a.parameters.keys().chain(b.parameters.keys()).unique();
    let differing = names.filter(|&name| !ADDITIVE.contains(&name.as_str()) && value(a, name) != value(b, name));
    Some(differing.map(|name| format!("`{name}`")).join(", ")).filter(|names| !names.is_empty())
}

fn value<'a>(resource: &'a Resource, name: &str) -> Option<&'a Value> {
    resource.parameters.get(name).filter(|value| !value.is_undef())
}

fn unite(first: &mut Resource, other: &Resource) {
    let union = |a: &[Str], b: &[Str]| a.iter().chain(b).unique().cloned().collect();
    first.tags = union(&first.tags, &other.tags);
    first.sensitive_parameters = union(&first.sensitive_parameters, &other.sensitive_parameters);
    for name in ADDITIVE {
        if let Some(more) = value(other, name) {
            let all = value(first, name).into_iter().chain([more]).flat_map(Value::flattened);
            let all = Value::array(all.unique().cloned());
            first.parameters.insert(name.into(), all);
        }
    }
}

fn place(name: &str, resource: &Resource) -> String {
    match (&resource.file, resource.line) {
        (Some(file), Some(line)) => format!("`{name}` ({file}:{line})"),
        _ => format!("`{name}`"),
    }
}

fn listing(partials: &[Partial]) -> Result<Listing> {
    let mut united = Listing::default();
    for Partial { name, bundle, .. } in partials {
        let ours = &bundle.listing;
        if let Some(path) = united.disagreement(ours) {
            let others = partials.iter().filter(|other| other.bundle.listing.disagreement(ours).is_some());
            let others = others.map(|other| format!("`{}`", other.name)).join(", ");
            bail!(
                "the configurations conflict: {path} differs between {others} and `{name}`; publish them from the same code"
            );
        }
        united.extend(ours)?;
    }
    Ok(united)
}
