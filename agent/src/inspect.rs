//! The current state of resources, for `kukla resource`.

use anyhow::Result;
use itertools::Itertools;
use kukla_model::Value;
use kukla_model::catalog::{Catalog, Resource};

use crate::providers;
use crate::transaction::{Context, Index, System};

/// Everything of a type that exists, sorted by title.
pub fn all(type_name: &str, context: &Context) -> Result<Vec<Resource>> {
    let (system, catalog) = (System::new(context), Catalog::default());
    let found = providers::instances(type_name, &Index::new(&catalog), &system)?;
    let found =
        found.into_iter().unique_by(|resource| resource.title.clone()).sorted_by_key(|resource| resource.title.clone());
    found.map(|resource| with_state(resource, &system)).collect()
}

/// The state of one resource, whose parameters say where to look.
pub fn one(resource: Resource, context: &Context) -> Result<Resource> {
    with_state(resource, &System::new(context))
}

fn with_state(mut resource: Resource, system: &System) -> Result<Resource> {
    let mut provider = providers::prepare(&resource, &Catalog::default(), system)?;
    provider.check_tools(system)?;
    let mut state = provider.inspect(system)?;
    state.retain(|name, value| {
        !value.is_undef() && (name == "ensure" || !matches!(value.as_str(), Some("absent" | "")))
    });
    state.extend(resource.parameters.swap_remove_entry("user"));
    state.sort_by_cached_key(|name, _| (name != "ensure", name.clone()));
    state.extend(provider.name().map(|name| ("provider".into(), Value::from(name))));
    Ok(Resource { parameters: state, ..resource })
}
