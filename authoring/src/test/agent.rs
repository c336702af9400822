//! What an agent would make of a catalog, for the `compile` matcher. `rehearsal.rb` asks.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use kukla_agent::transaction::{AutomaticEdge, Objection, Rehearsal, Relation, Validated, is_container};
use kukla_compiler::bridge::Compile;
use kukla_compiler::node::Node;
use kukla_compiler::types::Type;
use kukla_compiler::{Options, with_evaluator};
use kukla_model::catalog::{Resource, split_reference};
use kukla_model::{Hash, Map, Set, Str, Value, schema};
use kukla_ruby::worker::WorkerError;

use super::catalogs::Kept;
use super::wording;

const RELATIONS: [(&str, Relation); 4] = [
    ("require", Relation::Require),
    ("subscribe", Relation::Subscribe),
    ("before", Relation::Before),
    ("notify", Relation::Notify),
];

pub fn answer(kept: &Kept, question: &str, arguments: &[Value]) -> Result<Value> {
    Ok(match (question, arguments) {
        ("primitives", []) => primitives(kept),
        ("has_type", [Value::String(name)]) => {
            let name = name.to_ascii_lowercase();
            (schema::is_core(&name) || kept.environment.ruby_type(&name).is_some()).into()
        }
        ("is_of_module", [Value::String(name)]) => is_of_module(kept, name).into(),
        ("mistyped", [Value::String(subject), Value::String(expected), value]) => {
            mistyped(kept, subject, expected, value).into()
        }
        ("rehearse", [Value::Hash(validated)]) => rehearse(kept, validated, objection)?,
        ("automatic", [Value::Hash(validated)]) => rehearse(kept, validated, automatic_edges)?,
        ("fault", [Value::String(type_name), Value::String(title)]) => {
            let resource = kept.find(type_name, title).context(WorkerError::Garbled)?;
            rehearse(kept, &Hash::default(), |rehearsal| rehearsal.fault_of(resource).into())?
        }
        ("loose_dependency", []) => loose_dependency(kept).into(),
        _ => bail!(WorkerError::Garbled),
    })
}

/// None at all, unless some are of modules' types. Only those come with their details.
fn primitives(kept: &Kept) -> Value {
    let all = || kept.catalog.resources.iter().filter(|resource| !is_container(resource));
    let is_of_module = |resource: &Resource| is_of_module(kept, &resource.type_name);
    let describe = |resource: &Resource| match resource {
        _ if is_of_module(resource) => kept.describe(resource),
        Resource { type_name, title, .. } => Value::hash_of([("type", type_name.clone()), ("title", title.clone())]),
    };
    if all().any(is_of_module) { Value::array(all().map(describe)) } else { Vec::<Value>::new().into() }
}

fn is_of_module(kept: &Kept, type_name: &str) -> bool {
    let name = type_name.to_ascii_lowercase();
    !schema::is_core(&name) && kept.environment.ruby_type(&name).is_some()
}

/// For the Resource API, whose attributes have data types.
fn mistyped(kept: &Kept, subject: &str, expected: &str, value: &Value) -> Option<String> {
    let node = Node::local(&kept.catalog.name, Hash::default().into());
    match with_evaluator(&kept.environment, &node, &Options::default(), |it| Compile::parse_type(it, expected)) {
        Ok(expected) if expected.is_instance(value) => None,
        Ok(expected) => Some(wording::of_mismatch(subject, &expected, &Type::infer(value))),
        Err(error) => Some(error.to_string()),
    }
}

fn rehearse(kept: &Kept, validated: &Hash, ask: impl FnOnce(&Rehearsal) -> Value) -> Result<Value> {
    let of_modules = validated.iter().map(|(reference, summary)| {
        let summary = if summary.is_undef() { None } else { Some(read_summary(summary)?) };
        Some((reference.as_str()?.into(), summary))
    });
    let of_modules: Map<Str, _> = of_modules.collect::<Option<_>>().context(WorkerError::Garbled)?;
    let libraries: Vec<PathBuf> = kept.environment.modules().iter().map(|module| module.path.join("lib")).collect();
    Ok(ask(&Rehearsal {
        catalog: &kept.catalog,
        settings: kept.environment.settings(),
        facts: &kept.facts,
        libraries: &libraries,
        of_modules: &of_modules,
    }))
}

/// Its name, and its edges as pairs of a relation and a reference.
fn read_summary(summary: &Value) -> Option<Validated> {
    let [name, Value::Array(edges)] = summary.as_array()? else { return None };
    let edge = |edge: &Value| {
        let [Value::String(relation), Value::String(reference)] = edge.as_array()? else { return None };
        let &(_, relation) = RELATIONS.iter().find(|(name, _)| relation == name)?;
        Some(AutomaticEdge { relation, reference: reference.clone() })
    };
    Some(Validated { name: name.as_str().map(Str::from), edges: edges.iter().map(edge).collect::<Option<_>>()? })
}

fn objection(rehearsal: &Rehearsal) -> Value {
    Value::array(match rehearsal.objection() {
        Some(Objection::Invalid { reference, reason }) => {
            vec!["invalid".into(), format!("{reason:#}"), reference.into()]
        }
        Some(Objection::Inconsistent(reason)) => vec!["inconsistent".into(), format!("{reason:#}")],
        Some(Objection::Cycle(reason)) => vec!["cycle".into(), format!("{reason:#}")],
        Some(Objection::Unjudged(reason)) => vec!["unjudged".into(), reason],
        None => Vec::new(),
    })
}

fn automatic_edges(rehearsal: &Rehearsal) -> Value {
    let pair = |edge: AutomaticEdge| {
        let (name, _) = RELATIONS.iter().find(|(_, relation)| *relation == edge.relation)?;
        Some(Value::array([Str::from(*name), edge.reference]))
    };
    let all = rehearsal.automatic_edges().unwrap_or_default().into_iter();
    Value::hash_of(all.map(|(reference, edges)| (reference, Value::array(edges.into_iter().filter_map(pair)))))
}

/// `with_all_deps` knows a resource only by its title, its one alias or its name, each spelled exactly.
fn loose_dependency(kept: &Kept) -> Option<String> {
    let mut names = Set::default();
    for resource in &kept.catalog.resources {
        let alias = resource.parameters.get("alias").and_then(Value::as_str);
        names.insert(resource.reference());
        names.extend(alias.map(|alias| kukla_model::catalog::reference(&resource.type_name, alias)));
    }
    // A reference is never in lower case, and only references are checked.
    let is_loose = |reference: &&str| {
        let is_named = |(kind, name)| kind == "Class" || kept.named(kind, name).is_some();
        reference.starts_with(char::is_uppercase)
            && !names.contains(*reference)
            && !split_reference(reference).is_some_and(is_named)
    };
    kept.catalog.resources.iter().find_map(|resource| {
        let related = RELATIONS.iter().filter_map(|(name, _)| resource.parameters.get(*name));
        let loose = related.flat_map(Value::flattened).filter_map(Value::as_str).find(is_loose)?;
        Some(format!("{} refers to {loose}, but no resource has exactly that title or name", resource.reference()))
    })
}
