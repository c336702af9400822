//! Resource declarations.

use std::sync::Arc;

use kukla_model::{Str, Value};
use smallvec::SmallVec;

use super::classes::declare_class;
use super::types::{CLASS, Definition, NODE};
use super::{Builder, Evaluation, Parameters, Resource, ScopeId, TypeId, defaults};
use crate::resolve::Form;
use crate::source::Location;
use crate::types::Type;
use crate::{Result, bail};

pub type Titles = SmallVec<[Value; 1]>;

/// What the bodies of one declaration have in common.
pub struct Declaration<'a> {
    pub scope: ScopeId,
    pub type_id: TypeId,
    pub form: Form,
    pub location: Location,
    /// Gets a reference to each resource, where something reads them.
    pub references: Option<&'a mut Vec<Value>>,
}

/// Declares a resource with these parameters for each title.
#[inline]
pub fn declare(
    host: &mut impl Evaluation,
    declaration: &mut Declaration,
    titles: Titles,
    parameters: Parameters,
) -> Result<()> {
    let Declaration { scope, type_id, form, ref location, ref mut references } = *declaration;
    if type_id == NODE {
        return Err(host.catalog().unknown_resource_type("node"));
    }
    if type_id == CLASS && form != Form::Regular {
        bail!("a class cannot be virtual or exported");
    }
    if form == Form::Exported && !host.catalog().environment.settings().storeconfigs {
        host.log().warn(location.clone(), "this resource is not exported, because `storeconfigs` is off".into());
    }
    let count = titles.len();
    for (given, parameters) in titles.into_iter().zip(std::iter::repeat_n(parameters, count)) {
        let (title, raw_title) = match given {
            Value::String(title) => (title, None),
            other => ((host.catalog().rules.text)(&other), Some(other.into())),
        };
        if type_id == CLASS {
            let name = declare_class(host, scope, &title, parameters, location)?;
            if let Some(references) = references {
                references.push(Value::rich(Type::Class(Some(name))));
            }
            continue;
        }
        if let Some(references) = references {
            let type_name = Some(host.catalog().types[type_id].name.clone());
            references.push(Value::rich(Type::Resource { type_name, title: Some(title.clone()) }));
        }
        let mut resource = new_resource(host, scope, type_id, title, parameters)?;
        resource.raw_title = raw_title;
        resource.location = Some(location.clone());
        resource.is_virtual = form != Form::Regular;
        resource.is_exported = form == Form::Exported;
        host.catalog().add_contained(resource)?;
    }
    Ok(())
}

#[inline]
pub(super) fn new_resource(
    host: &mut impl Evaluation,
    scope: ScopeId,
    type_id: TypeId,
    title: Str,
    mut parameters: Parameters,
) -> Result<Resource> {
    defaults::add_early(host, scope, type_id, &mut parameters)?;
    let catalog = host.catalog();
    let body = match &catalog.types[type_id].definition {
        Definition::Defined(define) => Some(Arc::clone(define)),
        _ => None,
    };
    Ok(Resource { parameters, body, ..Resource::new(type_id, title, scope, catalog.scopes[scope].owner) })
}

impl Builder {
    /// With room for the defaults too, and for what an arrow adds.
    pub fn room_for(&self, type_id: TypeId, given: usize) -> Parameters {
        let table = &self.types[type_id];
        let own_defaults = if let Definition::Defined(define) = &table.definition { define.kept_defaults } else { 0 };
        Parameters::with_capacity(given + table.most_defaults + own_defaults + usize::from(given > 0))
    }
}
