//! The rows that one node gives, for the entities that have many for each: facts, their contents and paths, and edges.

use anyhow::Result;
use kukla_model::{Set, Str, Value};

use super::cell::Cell;
use super::comparison::{Test, step_matches};
use super::condition::Condition;
use super::entity::Entity;
use super::facts::each_leaf;
use super::made;
use super::plan::Query;
use super::row::Row;
use super::run::Search;

/// More facts than this are quicker to take from each node's document.
const MAX_PATHS: usize = 16;

pub struct Items {
    entity: Entity,
    /// The only parts of a node's facts that can match, if the query says.
    paths: Option<Set<Vec<Str>>>,
    /// For fact paths, which are listed once: the facts that have been looked through, and the paths that they had.
    seen_facts: Set<(Vec<Str>, Str)>,
    seen_paths: Set<(Value, &'static str)>,
}

impl Items {
    pub fn new(search: &Search<'_>, query: &Query) -> Result<Self> {
        let paths = if query.entity.has_items() { paths(search, query)? } else { None };
        let paths = paths.filter(|paths| paths.len() <= MAX_PATHS);
        Ok(Self { entity: query.entity, paths, seen_facts: Set::default(), seen_paths: Set::default() })
    }

    /// Each has its cells in the order that `Source::Item` counts. Any other entity has one, with none.
    pub fn of(&mut self, row: &Row<'_>) -> Result<Vec<Vec<Cell>>> {
        if !self.entity.has_items() {
            return Ok(vec![Vec::new()]);
        } else if self.entity == Entity::Edges {
            return made::edge_items(row);
        }
        let mut items = Vec::new();
        for (path, json) in self.facts(row)? {
            let name = Cell::Value(path[0].clone().into());
            if self.entity == Entity::Facts {
                items.push(vec![name, Cell::Json(json)]);
                continue;
            } else if self.entity == Entity::FactPaths && !self.is_new(&path, &json) {
                continue;
            }
            each_leaf(&mut path.into_iter().map(Value::from).collect(), &json, &mut |steps, json| {
                let path = Value::from(steps.to_vec());
                if self.entity == Entity::FactContents {
                    items.push(vec![name.clone(), Cell::Json(json.into()), Cell::Value(path)]);
                } else if self.seen_paths.insert((path.clone(), type_name(json))) {
                    let cells = [type_name(json).into(), path, (steps.len() - 1).into()];
                    items.push([name.clone()].into_iter().chain(cells.map(Cell::Value)).collect());
                }
            });
        }
        Ok(items)
    }

    fn is_new(&mut self, path: &[Str], json: &Str) -> bool {
        if self.seen_facts.len() > 10_000 {
            self.seen_facts.clear();
        }
        self.seen_facts.insert((path.into(), json.clone()))
    }

    fn facts(&self, row: &Row<'_>) -> Result<Vec<(Vec<Str>, Str)>> {
        let Some(paths) = &self.paths else {
            return Ok(row.all_facts()?.into_iter().map(|(name, json)| (vec![name], json)).collect());
        };
        let mut facts = Vec::new();
        for path in paths {
            facts.extend(row.fact(path)?.map(|json| (path.clone(), json)));
        }
        Ok(facts)
    }
}

fn paths(search: &Search<'_>, query: &Query) -> Result<Option<Set<Vec<Str>>>> {
    if let Some(paths) = query.choices("path") {
        // A step that looks like an index may be a key, which only a walk from above can tell.
        let keys = |path: &Value| -> Vec<Str> {
            let steps = path.as_array().unwrap_or_default().iter().map_while(Value::as_str).enumerate();
            steps.take_while(|(at, step)| *at == 0 || step.parse::<usize>().is_err()).map(|it| it.1.into()).collect()
        };
        let all: Set<_> = paths.into_iter().map(keys).filter(|path| !path.is_empty()).collect();
        let is_outermost = |path: &&Vec<Str>| (1..path.len()).all(|length| !all.contains(&path[..length]));
        return Ok(Some(all.iter().filter(is_outermost).cloned().collect()));
    }
    if let Some(names) = query.choices("name") {
        return Ok(Some(names.into_iter().filter_map(Value::as_str).map(|name| vec![name.into()]).collect()));
    }
    for condition in &query.conditions {
        let accepts: &dyn Fn(&Value) -> Result<bool> = match condition {
            Condition::Test(field, test) if field.root == "name" => {
                &move |name| Ok(test.passes(field, Some(name))? == Some(true))
            }
            Condition::Test(_, Test::MatchesSteps(steps)) if !steps.is_empty() => {
                &move |name| step_matches(&steps[0], name)
            }
            _ => continue,
        };
        let mut paths = Set::default();
        for name in search.set(Query::read(Entity::FactNames, &[], 0)?)? {
            if accepts(&name)? {
                paths.extend(name.as_str().map(|name| vec![name.into()]));
            }
        }
        return Ok(Some(paths));
    }
    Ok(None)
}

fn type_name(json: &str) -> &'static str {
    match json.bytes().next() {
        Some(b'"') => "string",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ if json.contains(['.', 'e', 'E']) => "float",
        _ => "integer",
    }
}
