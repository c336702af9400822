//! What happens to a resource on its way into and out of a store. It is what PuppetDB's plugin for Puppet does.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use kukla_compiler::inventory::Export;
use kukla_compiler::values;
use kukla_model::catalog::Resource;
use kukla_model::{Str, Value, schema};

use super::depth;
pub use crate::plain::stringified as plain;

/// Arrays whose order means nothing.
const UNORDERED: [&str; 7] = ["alias", "audit", "before", "notify", "require", "subscribe", "tag"];

/// A name that differs from the title becomes an alias, and unordered metaparameters are sorted.
pub fn normalised(mut resource: Resource) -> Resource {
    let schema = schema::of(&resource);
    let key = match schema.map(|schema| &schema.key_attributes[..]) {
        None => Some("name"),
        Some([key]) => Some(key.as_str()),
        Some(_) => None,
    };
    if let Some(key) = key {
        let mut aliases: Vec<_> = resource.parameters.get("alias").into_iter().flat_map(Value::flattened).collect();
        let is_secret = resource.sensitive_parameters.iter().any(|name| name == key);
        let name = resource.parameters.get(key).filter(|_| !is_secret && schema.is_none_or(|it| it.isomorphic));
        aliases.extend(name.filter(|name| name.as_str() != Some(&resource.title) && !aliases.contains(name)));
        if !aliases.is_empty() {
            let aliases = Value::array(aliases.into_iter().cloned());
            resource.parameters.insert("alias".into(), aliases);
        }
    }
    for name in UNORDERED {
        if let Some(Value::Array(items)) = resource.parameters.get_mut(name) {
            std::sync::Arc::make_mut(items).sort_by_cached_key(values::text);
        }
    }
    resource
}

/// A collector gets the `tag` parameter, but not the tags of the classes that exported the resource.
pub fn collected(node: Str, mut resource: Resource) -> Export {
    resource.tags = resource.parameters.get("tag").into_iter().flat_map(Value::flattened).map(values::text).collect();
    Export { node, resource }
}

pub fn collection_order(left: &Export, right: &Export) -> Ordering {
    (&left.node, &left.resource.title).cmp(&(&right.node, &right.resource.title))
}

/// Leaves plain data with no secret: a `Sensitive` parameter goes, and one inside another value is masked.
pub fn redact(resource: &mut Resource) {
    resource.parameters.retain(|name, _| !resource.sensitive_parameters.contains(name));
    for value in resource.parameters.values_mut() {
        *value = plain(value);
    }
}

pub fn check_depth(export: &Resource) -> Result<()> {
    let fits = export.parameters.values().all(|value| depth::fits(value, depth::PARAMETER));
    let reason = || format!("the export {} has a value more than {} levels deep", export.reference(), depth::PARAMETER);
    ensure!(fits, kukla_compiler::Error::new(reason()));
    Ok(())
}
