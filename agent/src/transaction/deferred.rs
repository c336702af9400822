//! Replaces `Deferred` values with the results of their calls.

use std::borrow::Cow;

use anyhow::{Context as _, Result};
use kukla_model::Value;
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::value::Deferred;

use super::journal::{located, redacted};
use super::{Context, Resolver};

pub fn resolve_catalog<'a>(catalog: &'a Catalog, context: &Context) -> Result<Cow<'a, Catalog>> {
    if context.options.lazy_deferred || !catalog.resources.iter().any(is_pending) {
        return Ok(Cow::Borrowed(catalog));
    }
    let mut catalog = catalog.clone();
    for resource in catalog.resources.iter_mut().filter(|resource| is_pending(resource)) {
        *resource = resolve_resource(resource, context.deferred).with_context(|| located(resource))?;
    }
    Ok(Cow::Owned(catalog))
}

/// A result that is `Sensitive`, or that was made from something `Sensitive`, makes its parameter sensitive.
pub fn resolve_resource(resource: &Resource, resolver: &dyn Resolver) -> Result<Resource> {
    let mut resolved = resource.clone();
    for (name, value) in resolved.parameters.iter_mut().filter(|(_, value)| holds(value, is_deferred)) {
        let result = resolve(value, resolver)
            .map_err(|error| anyhow::anyhow!("`{name}`: {}", redacted(resource, format!("{error:#}"))))?;
        if (is_sensitive(&result) || holds(value, is_sensitive)) && !resolved.sensitive_parameters.contains(name) {
            resolved.sensitive_parameters.push(name.clone());
        }
        *value = result.unwrapped().clone();
    }
    Ok(resolved)
}

pub fn is_pending(resource: &Resource) -> bool {
    resource.parameters.values().any(|value| holds(value, is_deferred))
}

/// The resource without its unresolved parameters, if it has any.
pub fn without_pending(resource: &Resource) -> Option<Resource> {
    is_pending(resource).then(|| {
        let mut known = resource.clone();
        known.parameters.retain(|_, value| !holds(value, is_deferred));
        known
    })
}

fn resolve(value: &Value, resolver: &dyn Resolver) -> Result<Value> {
    let each = |items: &[Value]| items.iter().map(|item| resolve(item, resolver)).collect::<Result<Vec<_>>>();
    Ok(match value {
        Value::Deferred(call) => resolver.call(&Deferred::new(call.name.clone(), Some(each(&call.arguments)?)))?,
        Value::Sensitive(inner) => Value::sensitive(resolve(inner, resolver)?.unwrapped().clone()),
        Value::Array(items) => each(items)?.into(),
        Value::Hash(entries) => {
            let entry = |(key, value)| Ok((resolve(key, resolver)?, resolve(value, resolver)?));
            Value::hash_of(entries.iter().map(entry).collect::<Result<Vec<_>>>()?)
        }
        other => other.clone(),
    })
}

/// Whether the value, or anything inside it, passes the test.
pub fn holds(value: &Value, test: fn(&Value) -> bool) -> bool {
    test(value)
        || match value {
            Value::Sensitive(inner) => holds(inner, test),
            Value::Deferred(call) => call.arguments.iter().any(|item| holds(item, test)),
            Value::Array(items) => items.iter().any(|item| holds(item, test)),
            Value::Hash(entries) => entries.iter().any(|(key, value)| holds(key, test) || holds(value, test)),
            _ => false,
        }
}

pub fn is_sensitive(value: &Value) -> bool {
    matches!(value, Value::Sensitive(_))
}

fn is_deferred(value: &Value) -> bool {
    matches!(value, Value::Deferred(_))
}
