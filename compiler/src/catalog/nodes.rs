//! Running the node definition that matches, after those that it inherits from.

use std::sync::Arc;

use kukla_model::Str;

use super::resource::Progress;
use super::types::NODE;
use super::{Evaluation, MAIN_CLASS, MAIN_OWNER, OwnerId, Resource, ResourceId, TOP, defaults};
use crate::loader::Environment;
use crate::node::Node;
use crate::resolve::{Body, Key};
use crate::syntax::ast;
use crate::{Error, Result};

pub fn evaluate_node(host: &mut impl Evaluation, node: &Node) -> Result<()> {
    let catalog = host.catalog();
    if let Some(location) = catalog.loaded.get_mut().first_node() {
        let error = Error::new("the main manifests autoloaded a file that defines a node").at(location.clone());
        return Err(error.help("`import` this file, or move the node into the site's manifests"));
    }
    let (environment, are_resources) = (Arc::clone(&catalog.environment), catalog.rules.parent_nodes_are_resources);
    let Some(found) = environment.match_node(node)? else { return Ok(()) };
    let lineage = with_ancestors(&environment, &found.name, &found.node)?;
    let mut containers: Vec<(ResourceId, OwnerId)> = Vec::new();
    for (name, body) in &lineage {
        containers.push(match containers.last() {
            Some(&shared) if !are_resources => shared,
            parent => add_node(host, if are_resources { name } else { &found.name }, body, parent.map(|it| it.1))?,
        });
    }
    let mut scope = TOP;
    for (position, ((_, body), (resource, owner))) in lineage.iter().zip(containers).enumerate() {
        let catalog = host.catalog();
        let name = catalog.resources[resource].title.clone();
        scope = catalog.add_scope(Some(scope), resource, owner);
        if are_resources {
            catalog.class_scopes.insert(Key::new(&name).into(), scope);
        }
        catalog.add_class_name(name);
        let regex = found.regex.clone().filter(|_| position + 1 == lineage.len());
        host.run_node(scope, body, regex.map(|(regex, _)| (regex, found.subject.clone())))?;
    }
    Ok(())
}

fn add_node(
    host: &mut impl Evaluation,
    name: &Str,
    body: &Body,
    parent: Option<OwnerId>,
) -> Result<(ResourceId, OwnerId)> {
    let mut resource = Resource::new(NODE, name.clone(), TOP, MAIN_OWNER);
    defaults::add_early(host, TOP, NODE, &mut resource.parameters)?;
    let catalog = host.catalog();
    let owner = catalog.add_owner(Str::new(), body.module.clone(), parent);
    let id = catalog.add_contained(Resource { owner, progress: Progress::Evaluated, ..resource })?;
    catalog.catalog_tags.extend(catalog.resources[id].tags.iter());
    catalog.inherit_tags(id, MAIN_CLASS);
    Ok((id, owner))
}

/// The farthest ancestor first, each with the name that it is known by.
fn with_ancestors(environment: &Environment, name: &Str, node: &Arc<ast::Node>) -> Result<Vec<(Str, Arc<Body>)>> {
    let mut lineage = vec![(name.clone(), environment.node_body(node)?)];
    while let Some((_, child)) = lineage.last()
        && let Some(name) = child.parent.as_ref().map(Str::to_lowercase)
    {
        let fail = |message: String| Err(Error::new(message).at(child.location.clone()));
        let Some(parent) = environment.node_named(&name)? else {
            return fail(format!("node '{name}', which this one inherits from, is not defined"));
        };
        if lineage.iter().any(|(known, _)| *known == name) {
            return fail(format!("node '{name}' inherits from itself"));
        }
        lineage.push((name, environment.node_body(&parent)?));
    }
    lineage.reverse();
    Ok(lineage)
}
