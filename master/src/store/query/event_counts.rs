//! How many events ended in each way, by node, resource or class.

use anyhow::{Context, Result, bail, ensure};
use kukla_compiler::values;
use kukla_model::{Map, Str, Value};
use serde_json::{Value as Json, json};

use super::comparison::Test;
use super::condition::Condition;
use super::entity::{Entity, ID};
use super::field::Field;
use super::plan::{self, Aggregate, Column, Direction, Query};
use super::run::Search;
use super::{Answer, bad_query, groups};

/// A status, and the name of its count.
const COUNTS: [(&str, &str); 4] =
    [("failure", "failures"), ("success", "successes"), ("noop", "noops"), ("skipped", "skips")];

pub struct Summary {
    /// `certname`, `resource` or `containing_class`. Totals may have several, with commas between.
    pub subject: Str,
    /// `resource` or `certname`.
    pub unit: Str,
    pub filter: Option<Value>,
    /// Whether to give only how many subjects had events of each kind.
    pub is_totalled: bool,
}

/// A subject's fields, and then its counts.
type Counted = Vec<Value>;

/// `events` makes the query for the events. Its paging applies to the counts.
pub fn answer(
    search: &Search<'_>,
    events: &dyn Fn() -> Result<Query>,
    summary: &Summary,
    paging: &[Value],
) -> Result<Answer> {
    let mut rows = Vec::new();
    if summary.is_totalled {
        for subject in summary.subject.split(',') {
            let counted = count(search, events()?, subject, summary)?;
            let mut row = json!({"summarize_by": subject, "total": counted.len()});
            for (back, (_, name)) in COUNTS.iter().rev().enumerate() {
                row[name] = counted.iter().filter(|row| row[row.len() - 1 - back] != Value::Int(0)).count().into();
            }
            rows.push(row);
        }
        return Ok(Answer { json: serde_json::to_vec(&rows)?, total: rows.len() });
    }
    let mut counted = count(search, events()?, &summary.subject, summary)?;
    let (total, names) = (counted.len(), names(&summary.subject).map_err(bad_query)?);
    let (offset, limit) = sort(&mut counted, &names, paging).map_err(bad_query)?;
    for row in counted.iter().skip(offset).take(limit) {
        let (subject, counts) = row.split_at(row.len() - COUNTS.len());
        let subject = match subject {
            [type_name, title] => json!({"type": type_name, "title": title}),
            _ => json!({"title": subject[0]}),
        };
        let mut row: Json = COUNTS.iter().zip(counts).map(|((_, name), count)| (*name, json!(count))).collect();
        (row["subject_type"], row["subject"]) = (json!(summary.subject), subject);
        rows.push(row);
    }
    Ok(Answer { json: serde_json::to_vec(&rows)?, total })
}

/// Holds for the last event between two times of each property of each resource of each node.
pub fn last_between(search: &Search<'_>, times: &[Str; 2]) -> Result<Vec<Condition>> {
    let window = || -> Result<Vec<Condition>> {
        let bound = |(operator, time): (&str, &Str)| {
            let field = Field::parse(Entity::Events, "timestamp")?;
            Ok(Condition::Test(field.clone(), Test::read(operator, &field, &time.clone().into())?))
        };
        [">=", "<="].into_iter().zip(times).map(bound).collect::<Result<_>>().map_err(bad_query)
    };
    let mut query = Query::read(Entity::Events, &[], 0)?.unordered();
    query.conditions = window()?;
    query.columns = columns(&[ID, "timestamp", "certname", "resource_type", "resource_title", "property", "name"])?;
    let mut last = Map::<Vec<Value>, (Str, Vec<Value>)>::default();
    for mut row in search.values(query)? {
        let (latest, ids) = last.entry(row.split_off(2)).or_default();
        let time = values::text(&row[1]);
        if time > *latest {
            *latest = time.clone();
            ids.clear();
        }
        ids.extend((time == *latest).then(|| row[0].clone()));
    }
    let mut conditions = window()?;
    conditions.push(Condition::one_of(Entity::Events, ID, last.into_values().flat_map(|(_, ids)| ids).collect())?);
    Ok(conditions)
}

/// Those of the values of a [`Counted`].
fn names(subject: &str) -> Result<Vec<&str>> {
    let fields = match subject {
        "certname" | "containing_class" => vec![subject],
        "resource" => vec!["resource_type", "resource_title"],
        _ => bail!("`summarize_by` must be certname, resource or containing_class"),
    };
    Ok(fields.into_iter().chain(COUNTS.map(|(_, name)| name)).collect())
}

fn columns(names: &[&str]) -> Result<Vec<Column>> {
    names.iter().map(|name| Column::named(Entity::Events, name)).collect()
}

fn count(search: &Search<'_>, mut events: Query, subject: &str, summary: &Summary) -> Result<Vec<Counted>> {
    let names = names(subject).map_err(bad_query)?;
    let fields = &names[..names.len() - COUNTS.len()];
    let is_by_node = summary.unit == "certname";
    if !is_by_node && summary.unit != "resource" {
        return Err(bad_query(anyhow::anyhow!("`count_by` must be resource or certname")));
    }
    events.columns = columns(&[fields, &["status"], if is_by_node { &["certname"] } else { &[] }].concat())?;
    events.group_by = events.columns.iter().filter_map(Column::field).cloned().collect();
    events.columns.push(Column::Aggregate(Aggregate::Count, None));
    events.order_by.clear();
    let mut counts = Map::<Vec<Value>, [i64; 4]>::default();
    for mut row in search.values(events)? {
        let rest = row.split_off(fields.len());
        let counts = counts.entry(row).or_default();
        if let Some(at) = COUNTS.iter().position(|(name, _)| rest[0].as_str() == Some(name)) {
            counts[at] += if is_by_node { 1 } else { rest[1].as_int().unwrap_or(0) };
        }
    }
    let mut counted = Vec::new();
    for (mut row, counts) in counts {
        if summary.filter.as_ref().map_or(Ok(true), |filter| passes(filter, counts)).map_err(bad_query)? {
            row.extend(counts.map(Value::from));
            counted.push(row);
        }
    }
    counted.sort_by(|left, right| groups::compare(left, right, std::iter::repeat(Direction::Ascending)));
    Ok(counted)
}

fn passes(filter: &Value, counts: [i64; 4]) -> Result<bool> {
    let (operator, [Value::String(name), Value::Int(bound)]) = plan::split(filter)? else {
        bail!("`counts_filter` must compare a count with a number");
    };
    let at = COUNTS.iter().position(|(_, known)| name == known).with_context(|| format!("`{name}` is not a count"))?;
    let order = counts[at].cmp(bound);
    ensure!(["=", "<", "<=", ">", ">="].contains(&operator), "`{operator}` is not supported in `counts_filter`");
    Ok(operator.contains(if order.is_eq() {
        '='
    } else if order.is_lt() {
        '<'
    } else {
        '>'
    }))
}

/// Returns the offset and the limit.
fn sort(counted: &mut [Counted], names: &[&str], paging: &[Value]) -> Result<(usize, usize)> {
    let (mut offset, mut limit) = (0, usize::MAX);
    for clause in paging {
        match plan::split(clause)? {
            ("offset", operands) => offset = plan::count(operands)?,
            ("limit", operands) => limit = plan::count(operands)?,
            (_, operands) => {
                for key in operands.iter().filter_map(Value::as_array).flatten().rev() {
                    let (name, direction) = plan::sort_key(key)?;
                    let at = names.iter().position(|known| name.as_str() == Some(known));
                    let at = at.with_context(|| format!("counts can be ordered by {}", names.join(", ")))?;
                    counted.sort_by(|left, right| groups::compare(&left[at..], &right[at..], [direction].into_iter()));
                }
            }
        }
    }
    Ok((offset, limit))
}
