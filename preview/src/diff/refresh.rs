//! Follows changes along `notify`, `subscribe` and containment, as an agent's events would go.

use std::path::Path;

use kukla_agent::transaction::Id;
use kukla_compiler::values::text;
use kukla_model::Set;
use kukla_model::catalog::{Catalog, Resource, reference};

use super::Verb;
use crate::structure::{Structure, is_set, texts};

/// The types that do something when they are refreshed.
const REFRESHABLE: [&str; 3] = ["Service", "Exec", "Mount"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Event {
    Reaches(Id),
    Leaves(Id),
}

/// What would be refreshed on a node that is in line with its old catalog, in the order of the new one.
pub fn refreshed<'a>(catalog: &'a Catalog, touched: &[(&Resource, Verb)]) -> Vec<&'a Resource> {
    let structure = Structure::new(catalog);
    let mut subscribers = vec![Vec::new(); catalog.resources.len()];
    for relationship in structure.relationships().into_iter().filter(|it| it.refreshes) {
        subscribers[relationship.first].push(relationship.second);
    }
    let sources = touched.iter().filter_map(|&(resource, verb)| {
        let purger = || {
            purged_by(resource, &structure)
                .filter(|&id| verb == Verb::Removed && !is_set(&structure.index[id], "noop", true))
        };
        changed_by(resource, &structure).or_else(purger)
    });
    let mut events: Set<Event> = sources.map(Event::Leaves).collect();
    let mut next = 0;
    while let Some(&event) = events.get_index(next) {
        next += 1;
        match event {
            Event::Leaves(id) => {
                events.extend(subscribers[id].iter().copied().map(Event::Reaches));
                events.extend(structure.containers[id].iter().copied().map(Event::Leaves));
            }
            Event::Reaches(id) => {
                events.extend(structure.contents[id].iter().copied().map(Event::Reaches));
                let resource = &structure.index[id];
                events.extend((reacts(resource) || resource.type_name == "Anchor").then_some(Event::Leaves(id)));
            }
        }
    }
    // A service that is new starts, which is no restart.
    let added = touched.iter().filter(|(resource, verb)| *verb == Verb::Added && resource.type_name == "Service");
    let started: Set<&str> = added.map(|(resource, _)| resource.title.as_str()).collect();
    let reached = structure.resources().filter(|(id, _)| events.contains(&Event::Reaches(*id))).map(|(_, it)| it);
    reached.filter(|it| reacts(it) && !(it.type_name == "Service" && started.contains(it.title.as_str()))).collect()
}

/// The resource that reports a change when this one is added, changed or removed.
fn changed_by(resource: &Resource, structure: &Structure) -> Option<Id> {
    if resource.type_name == "Concat_fragment" {
        return assembled_from(resource, structure);
    }
    let id = structure.index.find(&resource.reference())?;
    let is_idle = is_set(resource, "noop", true) || is_set(resource, "refreshonly", true);
    (!is_idle && !structure.is_container(id) && resource.type_name != "Anchor").then_some(id)
}

/// What deletes a thing that is no longer managed: the nearest managed folder, or `resources` for its type.
fn purged_by(removed: &Resource, structure: &Structure) -> Option<Id> {
    let purges = |id: &Id| is_set(&structure.index[*id], "purge", true);
    if !["File", "Concat_file"].contains(&removed.type_name.as_str()) {
        return structure.index.find(&reference("Resources", &removed.type_name.to_lowercase())).filter(purges);
    }
    let path = Path::new(texts(removed, "path").next().unwrap_or(&removed.title));
    let managed = |path: &Path| structure.index.find(&reference("File", path.to_str()?));
    let (depth, id) = path.ancestors().enumerate().find_map(|(depth, path)| Some((depth, managed(path)?)))?;
    let folder = &structure.index[id];
    let limit = folder.parameters.get("recurselimit").and_then(|limit| text(limit).parse::<usize>().ok());
    let recurses = is_set(folder, "recurse", true) || texts(folder, "recurse").any(|how| how == "inf");
    Some(id).filter(|id| purges(id) && recurses && depth > 0 && limit.is_none_or(|limit| depth <= limit))
}

/// A fragment does nothing itself: the agent joins it into the file that has its target as a name, a path or its tag.
fn assembled_from(fragment: &Resource, structure: &Structure) -> Option<Id> {
    let named = texts(fragment, "target").find_map(|name| structure.index.find(&reference("Concat_file", name)));
    named.or_else(|| {
        let shares = |file, ours, theirs| texts(file, theirs).any(|it| texts(fragment, ours).any(|own| own == it));
        let mut files = structure.resources().filter(|(_, resource)| resource.type_name == "Concat_file");
        files.find(|&(_, file)| shares(file, "target", "path") || shares(file, "tag", "tag")).map(|(id, _)| id)
    })
}

fn reacts(resource: &Resource) -> bool {
    let is_stopped = texts(resource, "ensure").any(|state| ["stopped", "absent", "unmounted"].contains(&state));
    let is_off = is_stopped || is_set(resource, "ensure", false) || is_set(resource, "noop", true);
    REFRESHABLE.contains(&resource.type_name.as_str()) && !is_off
}
