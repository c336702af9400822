//! The groups of a diff as changes to try: what each touches, and what of it the old code would not undo.

use itertools::Itertools;
use kukla_master::deploy::Change;
use kukla_model::{Map, Set, Str};

use crate::diff::{Changes, Effect, Group, ParameterChange, Report, ResourceChange, Verb};

/// Beyond this, values are mostly each node's own, and a canary for each group would be the whole fleet.
const MAX_GROUPS: usize = 20;
const MAX_TOUCHED: usize = 500;
const MAX_LASTING: usize = 100;

/// Nodes that stop compiling have nothing to try, nor have `broken` ones that could not be compared.
pub fn of(report: &mut Report, broken: &Set<&Str>) -> Vec<(Change, Vec<Str>)> {
    let merges = report.groups.len() > MAX_GROUPS;
    let mut changes = Map::<_, (Change, Vec<Str>)>::default();
    for (index, Group { nodes, outcome }) in report.groups.iter().enumerate() {
        let (changed, nodes) = match outcome {
            Effect::Broken { .. } => continue,
            Effect::Unknown { .. } => (None, nodes.iter().filter(|node| !broken.contains(node)).cloned().collect()),
            Effect::Mended { .. } => (None, nodes.clone()),
            Effect::Changed(changed) => (Some(changed), nodes.clone()),
        };
        let key = if merges { (0, changed.map(shape)) } else { (index, None) };
        let (change, all) = changes.entry(key).or_default();
        for resource in changed.iter().flat_map(|changed| &changed.resources).filter(|it| is_applied(it)) {
            add(
                &mut change.touched,
                (resource.change != Verb::Removed).then(|| resource.resource.clone()),
                MAX_TOUCHED,
            );
            add(&mut change.lasting, lasting(resource), MAX_LASTING);
        }
        let commands = changed.iter().flat_map(|changed| &changed.refreshed).filter(|it| it.starts_with("Exec["));
        add(&mut change.lasting, commands.map(|name| ran(name)), MAX_LASTING);
        all.extend(nodes);
    }
    let changes = changes.into_values().filter(|(_, nodes)| !nodes.is_empty()).collect();
    if merges {
        report.caveats.push("with so many groups, those that differ only in titles and values share canaries".into());
    }
    changes
}

fn add(list: &mut Vec<String>, more: impl IntoIterator<Item = String>, limit: usize) {
    for text in more {
        if list.len() < limit && !list.contains(&text) {
            list.push(text);
        }
    }
}

/// Which parameters of which types change.
fn shape(changes: &Changes) -> Vec<(&str, Verb, Vec<&str>)> {
    let of_resource = |it| (type_of(it), it.change, it.parameters.iter().map(ParameterChange::name).collect());
    changes.resources.iter().map(of_resource).unique().collect()
}

fn type_of(change: &ResourceChange) -> &str {
    change.resource.split('[').next().unwrap_or_default()
}

/// Containers and exports do nothing to the node.
fn is_applied(change: &ResourceChange) -> bool {
    let name = type_of(change);
    !["Class", "Stage", "Node"].contains(&name) && !name.contains("::") && !name.starts_with("@@")
}

fn ran(command: &str) -> String {
    format!("what {command} did")
}

fn lasting(change: &ResourceChange) -> Vec<String> {
    let resource = &change.resource;
    let mut of_state = change.parameters.iter().filter(|parameter| parameter.is_of_state()).peekable();
    match (change.change, type_of(change)) {
        (Verb::Removed, _) | (_, "Notify" | "Anchor" | "Schedule" | "Filebucket") => Vec::new(),
        (Verb::Changed, _) if of_state.peek().is_none() => Vec::new(),
        (_, "Exec") => vec![ran(resource)],
        (Verb::Added, _) => vec![format!("{resource}, which the old code does not manage")],
        (Verb::Changed, _) => of_state.filter_map(|parameter| lasting_parameter(change, parameter)).collect(),
    }
}

fn lasting_parameter(change: &ResourceChange, parameter: &ParameterChange) -> Option<String> {
    let ParameterChange::Value { name, old, new } = parameter else { return None };
    let resource = &change.resource;
    let is_among = |value: &Option<String>, words: &[&str]| {
        value.as_ref().is_some_and(|value| words.contains(&value.trim_matches('\'')))
    };
    let is_content = |name: &str| ["content", "source"].contains(&name) || name.starts_with("(file ");
    let had_content = || change.parameters.iter().any(|it| it.name() != name && is_content(it.name()));
    if name == "ensure" && is_among(new, &["absent", "purged"]) {
        Some(format!("the removal of {resource}, with any data that it had"))
    } else if name == "ensure" && type_of(change) == "Package" && is_among(old, &["installed", "present"]) {
        Some(format!("the version of {resource}, which the old code leaves as it finds it"))
    } else if old.is_none() && !(is_content(name) && had_content()) {
        Some(format!("`{name}` of {resource}, which the old code does not manage"))
    } else {
        None
    }
}
