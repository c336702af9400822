//! The SQL of a query. It takes each condition that both databases judge exactly as `condition` does, and leaves the
//! others. A user's text is only ever a parameter.

use jiff::Timestamp;
use kukla_model::Value;

use super::comparison::{Test, is_serialised};
use super::condition::Condition;
use super::entity::{Entity, Kind, Source};
use super::field::{Field, Form};
use super::plan::{Aggregate, Column, Direction, Query};
use crate::db::{Dialect, Param};
use crate::store::Audience;
use crate::store::index::storable;

/// SQLite refuses a much longer expression.
const MAX_TERMS: usize = 400;
/// Up to this many nodes' resources are found by node, and more by type and title.
pub const FEW_NODES: usize = 200;

/// Columns that lead an index and are never null, each with a value that none is below.
const INDEXED_KEYS: [(&str, &str); 5] =
    [("r.end_time", EARLIEST), ("r.received", EARLIEST), ("e.time", EARLIEST), ("r.node", "''"), ("m.node", "''")];
const EARLIEST: &str = "-9000000000000000";

const FACT_NAMES: &str =
    "(WITH RECURSIVE names (name) AS (SELECT MIN(path) FROM indexed_facts WHERE depth = 1 UNION ALL
    SELECT (SELECT MIN(path) FROM indexed_facts WHERE depth = 1 AND path > name) FROM names WHERE name IS NOT NULL)
    SELECT name FROM names) x";
const ENVIRONMENTS: &str = "(WITH pairs AS (SELECT DISTINCT facts_environment, catalog_environment FROM nodes)
    SELECT facts_environment AS name FROM pairs UNION SELECT catalog_environment FROM pairs
    UNION SELECT name FROM report_environments) x";
const PRODUCERS: &str = "(SELECT facts_producer AS name FROM nodes UNION SELECT catalog_producer FROM nodes
    UNION SELECT producer FROM latest_reports JOIN indexed_reports USING (id)) x";

pub struct Select {
    dialect: Dialect,
    audience: Audience,
    entity: Entity,
    has_few_nodes: bool,
    conditions: Vec<String>,
    terms: usize,
    pub params: Vec<Param<'static>>,
}

/// Which columns a row of the database has. The first is its node, if it has one.
pub struct Layout {
    pub entity: Entity,
    columns: Vec<&'static str>,
    /// Where the columns of each field start, by its slot.
    pub starts: Vec<usize>,
    pub has_only_columns: bool,
}

impl Layout {
    pub fn new<'a>(entity: Entity, fields: impl Iterator<Item = &'a Field>) -> Self {
        let first = match entity {
            Entity::FactPaths => "n.name",
            Entity::DistinctResources => "r.id",
            _ => column(entity, &Field::at(entity, 0)).unwrap_or_default(),
        };
        let (mut columns, mut starts) = (vec![first], vec![0; entity.fields().len()]);
        let mut has_only_columns = true;
        for field in fields {
            has_only_columns &= matches!(entity.fields()[field.slot].source, Source::Column(_));
            let wanted = match &entity.fields()[field.slot].source {
                Source::Column(sql) => std::slice::from_ref(sql),
                Source::Made(_, inputs) if !inputs.is_empty() => inputs,
                _ => continue,
            };
            starts[field.slot] = columns.windows(wanted.len()).position(|it| it == wanted).unwrap_or(columns.len());
            if starts[field.slot] == columns.len() {
                columns.extend(wanted);
            }
        }
        Self { entity, columns, starts, has_only_columns }
    }
}

/// The SQL of a field that the database can compare.
pub fn column(entity: Entity, field: &Field) -> Option<&'static str> {
    match (entity.fields()[field.slot].source, field.kind, &field.form) {
        (Source::Column(sql), Kind::Text | Kind::Number | Kind::Boolean | Kind::Time, Form::Name) => Some(sql),
        _ => None,
    }
}

impl Select {
    pub fn new(dialect: Dialect, audience: Audience, query: &Query) -> Self {
        let (entity, has_few_nodes) = (query.entity, query.has_few_nodes());
        Self { dialect, audience, entity, has_few_nodes, conditions: Vec::new(), terms: 0, params: Vec::new() }
    }

    /// Returns whether the database now judges all of it.
    pub fn take(&mut self, condition: &Condition) -> bool {
        let before = (self.params.len(), self.terms);
        if let Some(sql) = self.translate(condition) {
            self.conditions.push(sql);
            return true;
        }
        self.params.truncate(before.0);
        self.terms = before.1;
        // JSON that lacks the text cannot have it as a value.
        if let Condition::Test(field, Test::Equal(wanted @ Value::String(_))) = condition
            && let (Source::Column(sql), Kind::Json | Kind::List) =
                (self.entity.fields()[field.slot].source, field.kind)
            && self.terms < MAX_TERMS
        {
            self.terms += 1;
            let position = self.position(sql, &serde_json::json!(wanted).to_string());
            self.conditions.push(format!("{position} > 0"));
        }
        false
    }

    /// `None` if the database cannot sort by the query's keys. Text sorts by its bytes, and what is missing comes last.
    pub fn order(&self, query: &Query) -> Option<String> {
        let mut keys = Vec::new();
        for (key, direction) in &query.order_by {
            let Column::Field(field) = key else { return None };
            let sql = self.sortable(column(self.entity, field)?, field.kind);
            // To say where nulls go would keep SQLite from reading these in the order of their index.
            let is_never_null = field.root == "certname" || INDEXED_KEYS.iter().any(|(key, _)| *key == sql);
            keys.push(match (direction, is_never_null) {
                (Direction::Ascending, true) => sql,
                (Direction::Ascending, false) => format!("{sql} NULLS LAST"),
                (Direction::Descending, true) => format!("{sql} DESC"),
                (Direction::Descending, false) => format!("{sql} DESC NULLS FIRST"),
            });
        }
        keys.extend(Some(self.usual_order()).filter(|_| query.is_ordered));
        Some(keys.join(", "))
    }

    pub fn rows(&self, layout: &Layout, order: &str, page: Option<(usize, usize)>) -> String {
        let columns = layout.columns.join(", ");
        let mut sql = format!("SELECT {columns} {}", self.source(&format!("{columns} {order}")));
        // Without a range on its first key, SQLite would sort all rows to find a few.
        if let Some((key, least)) = INDEXED_KEYS.iter().find(|(key, _)| order.starts_with(key))
            && page.is_some_and(|(_, limit)| limit < usize::MAX)
        {
            sql += &format!(" AND {key} >= {least}");
        }
        if !order.is_empty() {
            sql += &format!(" ORDER BY {order}");
        }
        if let Some((offset, limit)) = page.filter(|&page| page != (0, usize::MAX)) {
            let [offset, limit] = [offset, limit].map(|count| count.min(i64::MAX as usize / 2));
            sql += &format!(" LIMIT {limit} OFFSET {offset}");
        }
        sql
    }

    pub fn total(&self) -> String {
        self.counting(&["COUNT(*)".into()], &[])
    }

    /// Gives the cells of a grouped query that only counts.
    pub fn groups(&self, query: &Query) -> Option<String> {
        if self.entity.has_items() {
            return self.fact_counts(query);
        }
        let keys = query.group_by.iter().map(|field| column(self.entity, field)).collect::<Option<Vec<_>>>()?;
        let cell = |cell: &Column| match cell {
            Column::Field(field) => column(self.entity, field).map(String::from),
            Column::Aggregate(Aggregate::Count, None) => Some("COUNT(*)".into()),
            Column::Aggregate(Aggregate::Count, Some(field)) => Some(format!("COUNT({})", column(self.entity, field)?)),
            Column::Aggregate(..) => None,
        };
        Some(self.counting(&query.cells().map(cell).collect::<Option<Vec<_>>>()?, &keys))
    }

    /// How many nodes have each fact.
    fn fact_counts(&self, query: &Query) -> Option<String> {
        let cell = |cell: &Column| match cell {
            Column::Field(_) => Some("path"),
            Column::Aggregate(Aggregate::Count, None) => Some("COUNT(*)"),
            Column::Aggregate(..) => None,
        };
        let cells = query.cells().map(cell).collect::<Option<Vec<_>>>()?.join(", ");
        let is_by_name = matches!(&query.group_by[..], [field] if field.root == "name");
        let is_of_all = !self.conditions.iter().any(|condition| condition.contains("n."));
        let source = self.filtered("indexed_facts", &["depth = 1"]);
        (self.entity == Entity::Facts && is_by_name && is_of_all)
            .then(|| format!("SELECT {cells} {source} GROUP BY path ORDER BY path"))
    }

    fn counting(&self, cells: &[String], keys: &[&str]) -> String {
        let (cells, keys) = (cells.join(", "), keys.join(", "));
        let grouping = if keys.is_empty() { String::new() } else { format!("GROUP BY {keys} ORDER BY {keys}") };
        let used = format!("{cells} {keys} {}", self.conditions.join(" "));
        if self.entity == Entity::Resources && !used.contains("r.") && !cells.replace("COUNT(*)", "").contains("COUNT")
        {
            // Each catalog knows how many resources it has.
            let cells = cells.replace("COUNT(*)", "CAST(COALESCE(SUM(m.resources), 0) AS BIGINT)");
            let source =
                self.filtered("nodes n CROSS JOIN indexed_catalogs m", &["n.name = m.node", "m.resources > 0"]);
            return format!("SELECT {cells} {source} {grouping}");
        }
        format!("SELECT {cells} {} {grouping}", self.source(&used))
    }

    /// `FROM` and `WHERE`, with only the tables that the conditions or these expressions use.
    fn source(&self, expressions: &str) -> String {
        let conditions = self.conditions.join(" ");
        let uses = |alias| expressions.contains(alias) || conditions.contains(alias);
        match self.entity {
            Entity::Nodes if uses("l.") => self.filtered("nodes n LEFT JOIN latest_reports l ON l.node = n.name", &[]),
            Entity::Nodes => self.filtered("nodes n", &[]),
            Entity::Inventory | Entity::Factsets | Entity::Facts | Entity::FactContents | Entity::FactPaths => {
                self.filtered("nodes n", &["n.facts_time IS NOT NULL"])
            }
            Entity::Catalogs | Entity::Edges => self.filtered("nodes n", &["n.catalog_time IS NOT NULL"]),
            Entity::DistinctResources => self.filtered("indexed_resources r", &[]),
            Entity::Reports => self.filtered("indexed_reports r", &[]),
            Entity::Events => self.filtered("events e JOIN indexed_reports r ON r.id = e.report", &[]),
            Entity::FactNames => self.filtered(FACT_NAMES, &["x.name IS NOT NULL"]),
            Entity::Environments => self.filtered(ENVIRONMENTS, &["x.name <> ''"]),
            Entity::Producers => self.filtered(PRODUCERS, &["x.name <> ''"]),
            Entity::Resources => {
                // SQLite keeps to the order of a cross join.
                let audience = format!("m.audience IN (0, {})", self.audience as i64);
                let (mut tables, mut links) = (vec!["node_resources m"], vec![audience.as_str()]);
                if uses("r.") {
                    tables.insert(usize::from(self.has_few_nodes || !conditions.contains("r.")), "indexed_resources r");
                    links.push("r.id = m.resource");
                }
                if uses("n.") {
                    tables.push("nodes n");
                    links.push("n.name = m.node");
                }
                self.filtered(&tables.join(" CROSS JOIN "), &links)
            }
        }
    }

    fn filtered(&self, tables: &str, links: &[&str]) -> String {
        let all: Vec<_> = links.iter().copied().chain(self.conditions.iter().map(String::as_str)).collect();
        format!("FROM {tables} WHERE {}", if all.is_empty() { "true".into() } else { all.join(" AND ") })
    }

    pub fn usual_order(&self) -> String {
        let keys: &[(&str, Kind)] = match self.entity {
            Entity::Resources => &[("m.node", Kind::Text), ("r.type", Kind::Text), ("r.title", Kind::Text)],
            Entity::Reports => &[("r.node", Kind::Text), ("r.end_time", Kind::Time), ("r.id", Kind::Text)],
            Entity::Events => &[("r.node", Kind::Text), ("r.received", Kind::Time), ("e.position", Kind::Number)],
            Entity::FactNames | Entity::Environments | Entity::Producers => &[("x.name", Kind::Text)],
            Entity::DistinctResources => &[],
            // The sign keeps SQLite from the index, through which it would read the table at random.
            _ if self.dialect == Dialect::Sqlite => &[("+n.name", Kind::Text)],
            _ => &[("n.name", Kind::Text)],
        };
        keys.iter().map(|&(sql, kind)| self.sortable(sql, kind)).collect::<Vec<_>>().join(", ")
    }

    fn sortable(&self, sql: &str, kind: Kind) -> String {
        match (kind, self.dialect) {
            (Kind::Text, Dialect::Postgres) => format!("({sql}) COLLATE \"C\""),
            _ => sql.into(),
        }
    }

    fn translate(&mut self, condition: &Condition) -> Option<String> {
        self.terms += 1;
        match condition {
            _ if self.terms > MAX_TERMS => None,
            Condition::All(parts) if parts.is_empty() => Some("true".into()),
            Condition::All(parts) | Condition::Any(parts) => {
                let parts = parts.iter().map(|part| self.translate(part)).collect::<Option<Vec<_>>>()?;
                Some(format!("({})", parts.join(if matches!(condition, Condition::All(_)) { " AND " } else { " OR " })))
            }
            Condition::Not(inner) => Some(format!("(NOT {})", self.translate(inner)?)),
            Condition::Test(field, test) => Some(format!("({})", self.test(field, test)?)),
            Condition::AnyFact(..) | Condition::Within(..) => None,
        }
    }

    fn test(&mut self, field: &Field, test: &Test) -> Option<String> {
        let sql = column(self.entity, field)?;
        Some(match (test, field.kind) {
            (Test::IsNull(is_null), _) => format!("({sql}) IS {}NULL", if *is_null { "" } else { "NOT " }),
            (Test::Equal(Value::Bool(wanted)), _) => format!("{}({sql})", if *wanted { "" } else { "NOT " }),
            (Test::Equal(wanted), _) if sql == "r.title" => {
                let wanted = self.literal(field, wanted)?;
                format!("substr(r.title, 1, 200) = substr({wanted}, 1, 200) AND r.title = {wanted}")
            }
            (Test::Equal(wanted), _) => format!("{sql} = {}", self.literal(field, wanted)?),
            (Test::Compares(bound, operator, _), Kind::Number | Kind::Time) => {
                format!("{sql} {operator} {}", self.literal(field, bound)?)
            }
            (Test::OneOf(choices), Kind::Text) if choices.len() == 1 && choices[0].as_str().is_some() => {
                return self.test(field, &Test::Equal(choices[0].clone()));
            }
            (Test::OneOf(choices), Kind::Text) => {
                let texts: Vec<_> = choices.iter().filter_map(Value::as_str).map(storable).collect();
                self.params.push(serde_json::json!(texts).to_string().into());
                // SQLite would look each of many nodes up for each resource.
                let sql = if sql == "m.node" && !self.has_few_nodes { "m.node || ''" } else { sql };
                format!("{sql} IN ({})", self.dialect.texts(self.params.len()))
            }
            (Test::OneOf(choices), Kind::Number) => {
                let numbers = choices.iter().map(Value::as_int).collect::<Option<Vec<_>>>()?;
                self.params.push(serde_json::json!(numbers).to_string().into());
                format!("{sql} IN ({})", self.dialect.numbers(self.params.len()))
            }
            (Test::Matches(_, pattern), Kind::Text) if !is_serialised(field) && regex::escape(pattern) == *pattern => {
                format!("COALESCE({}, 0) > 0", self.position(sql, pattern))
            }
            _ => return None,
        })
    }

    fn position(&mut self, sql: &str, text: &str) -> String {
        self.params.push(storable(text).into_owned().into());
        let function = if self.dialect == Dialect::Sqlite { "instr" } else { "strpos" };
        format!("{function}({sql}, ${})", self.params.len())
    }

    fn literal(&mut self, field: &Field, value: &Value) -> Option<String> {
        self.params.push(match (value, field.kind) {
            (Value::String(time), Kind::Time) => time.parse::<Timestamp>().ok()?.as_millisecond().into(),
            (Value::String(text), _) => storable(text).into_owned().into(),
            (Value::Int(number), _) => (*number).into(),
            _ => return None,
        });
        Some(format!("${}", self.params.len()))
    }
}
