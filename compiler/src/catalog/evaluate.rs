//! Running classes and defined resources, and the rounds in which waiting ones take turns with collectors.

use kukla_model::Str;

use super::resource::Progress;
use super::{Evaluation, MAIN_OWNER, ResourceId, collect, defaults};
use crate::issue::Evaluating;
use crate::resolve::{Body, BodyKind};
use crate::{Error, Result};

const MAX_ROUNDS: usize = 1000;

pub fn evaluate_lazily(host: &mut impl Evaluation) -> Result<()> {
    for _ in 0..=MAX_ROUNDS {
        let collected = collect::run_all(host)?;
        let catalog = host.catalog();
        let resources = &catalog.resources;
        catalog.waiting.retain(|&id| resources[id].progress == Progress::Declared);
        let ready: Vec<_> = catalog.waiting.extract_if(.., |id| !resources[*id].is_virtual).collect();
        if ready.is_empty() && !collected {
            return Ok(());
        }
        for id in ready {
            evaluate(host, id).map_err(|error| {
                error.out_of(Evaluating::DefinedResource, || host.catalog().resources[id].location.clone())
            })?;
        }
    }
    let catalog = host.catalog();
    let error = Error::new(format!("defined types still declare each other after {MAX_ROUNDS} rounds"));
    Err(error.maybe_at(catalog.waiting.last().and_then(|&id| catalog.resources[id].location.as_ref())))
}

/// Runs a class or a defined resource, unless it has started already.
pub(super) fn evaluate(host: &mut impl Evaluation, id: ResourceId) -> Result<()> {
    let resource = &mut host.catalog().resources[id];
    if resource.progress != Progress::Declared {
        return Ok(());
    }
    let Some(body) = resource.body.clone() else { return Ok(()) };
    resource.progress = Progress::Evaluated;
    run(host, id, &body).map_err(|error| host.catalog().with_ancestry(id, error))
}

/// A class that inherits runs its parent first, and then counts as declared in the parent's scope.
fn run(host: &mut impl Evaluation, id: ResourceId, body: &Body) -> Result<()> {
    defaults::add_late(host, id)?;
    let catalog = host.catalog();
    let declaring_scope = catalog.resources[id].scope;
    catalog.inherit_tags(id, catalog.scopes[declaring_scope].resource);
    if body.kind == BodyKind::Define {
        let owner = catalog.types[catalog.resources[id].type_id].owner.unwrap_or(MAIN_OWNER);
        let scope = catalog.add_scope(Some(declaring_scope), id, owner);
        return host.run(scope, None, body);
    }
    let declared = catalog.classes.get(body.name.key()).copied();
    let mut inherited = None;
    if let Some(parent) = declared.and_then(|declared| declared.parent) {
        evaluate(host, parent)?;
        let catalog = host.catalog();
        inherited = catalog.resources[parent].body.as_ref().and_then(|parent| catalog.class_scope(parent.name.key()));
    }
    let catalog = host.catalog();
    catalog.add_class_name(Str::clone(&body.name));
    let scope = catalog.add_scope(inherited.or(Some(declaring_scope)), id, declared.map_or(MAIN_OWNER, |it| it.owner));
    catalog.class_scopes.insert(body.name.clone(), scope);
    host.run(scope, inherited, body)
}
