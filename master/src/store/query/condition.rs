//! The conditions of a query. As in the SQL under PuppetDB, one on a missing value is neither true nor false.

use anyhow::{Context, Result, bail, ensure};
use fancy_regex::Regex;
use kukla_compiler::values;
use kukla_model::{Set, Value};

use super::MAX_DEPTH;
use super::comparison::{self, Test, literal};
use super::entity::{Entity, Kind};
use super::field::{Field, Form};
use super::plan::{self, Column, Query, split};
use super::row::Row;
use super::run::Search;

pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Test(Field, Test),
    /// Of any fact whose path matches.
    AnyFact(Field, Box<Regex>, Test),
    /// The subquery is taken out when it has been run.
    Within(Vec<Field>, Option<Box<Query>>, Set<Vec<Value>>),
}

impl Condition {
    pub fn read(entity: Entity, form: &Value, depth: usize) -> Result<Self> {
        ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} levels deep");
        let each = |forms: &[Value]| forms.iter().map(|it| Self::read(entity, it, depth + 1)).collect::<Result<_>>();
        Ok(match split(form)? {
            ("and", forms @ [_, ..]) => Self::All(each(forms)?),
            ("or", forms @ [_, ..]) => Self::any(each(forms)?),
            ("not", [form]) => Self::Not(Self::read(entity, form, depth + 1)?.into()),
            ("in", [fields, source]) => Self::membership(entity, fields, source, depth)?,
            ("subquery", [Value::String(name), clauses @ ..]) => {
                let mut query = Query::read(Entity::named(name)?, clauses, depth + 1)?;
                let link =
                    entity.link(query.entity).with_context(|| format!("`{name}` is not related to this entity"))?;
                query.columns = link.1.iter().map(|it| Column::named(query.entity, it)).collect::<Result<_>>()?;
                let fields = link.0.iter().map(|name| Field::parse(entity, name)).collect::<Result<_>>()?;
                Self::Within(fields, Some(query.into()), Set::default())
            }
            ("=", [field, Value::Bool(is_active)]) if *field == Value::array(["node", "active"]) => {
                Self::node_state(entity, if *is_active { "active" } else { "inactive" })?
            }
            ("=", [Value::String(field), Value::String(state)]) if field == "node_state" => {
                Self::node_state(entity, &state.to_lowercase())?
            }
            ("=", [Value::String(field), Value::String(kind)])
                if entity == Entity::Reports && field == "type" && kind == "any" =>
            {
                Self::All(Vec::new())
            }
            ("=", [field, Value::Undef]) => Self::Test(Field::read(entity, field)?, Test::IsNull(true)),
            // There each step must match whole.
            ("~>", [field, Value::Array(steps)]) if entity == Entity::FactPaths => {
                let steps = Value::array(steps.iter().map(|step| format!("^(?:{})$", values::text(step))));
                let field = Field::read(entity, field)?;
                Self::Test(field.clone(), Test::read("~>", &field, &steps)?)
            }
            (operator, [field, operand]) => {
                let field = Field::read(entity, field)?;
                let test = Test::read(operator, &field, operand)?;
                Self::test(field, test)?
            }
            (operator, operands) => bail!("`{operator}` with {} operands is not supported", operands.len()),
        })
    }

    pub fn node_state(entity: Entity, state: &str) -> Result<Self> {
        let states = match state {
            "any" => vec!["active", "inactive"],
            "active" | "inactive" => vec![state],
            _ => bail!("`node_state` must be active, inactive or any"),
        };
        Self::one_of(entity, "node_state", states.into_iter().map(Value::from).collect())
    }

    pub fn one_of(entity: Entity, field: &str, choices: Set<Value>) -> Result<Self> {
        Ok(Self::Test(Field::parse(entity, field)?, Test::OneOf(choices)))
    }

    pub fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }

    /// Those that it reads, without its subqueries'.
    pub fn fields(&self) -> Vec<&Field> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::fields).collect(),
            Self::Not(inner) => inner.fields(),
            Self::Test(field, _) | Self::AnyFact(field, ..) => vec![field],
            Self::Within(fields, ..) => fields.iter().collect(),
        }
    }

    /// The only values of a field for which it can hold, if it lists them.
    pub fn choices(&self, root: &str) -> Option<Vec<&Value>> {
        match self {
            Self::All(parts) => parts.iter().find_map(|part| part.choices(root)),
            Self::Any(parts) => Some(parts.iter().map(|part| part.choices(root)).collect::<Option<Vec<_>>>()?.concat()),
            Self::Test(field, Test::Equal(value)) if field.label == root => Some(vec![value]),
            Self::Test(field, Test::OneOf(values)) if field.label == root => Some(values.iter().collect()),
            Self::Within(fields, None, rows) => {
                let at = fields.iter().position(|field| field.label == root)?;
                Some(rows.iter().map(|row| &row[at]).collect())
            }
            _ => None,
        }
    }

    /// Puts the answer of each subquery in its place.
    pub fn run_subqueries(&mut self, search: &Search<'_>) -> Result<()> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter_mut().try_for_each(|part| part.run_subqueries(search))?,
            Self::Not(inner) => inner.run_subqueries(search)?,
            Self::Within(fields, query, rows) => match (&fields[..], query.take()) {
                ([field], Some(query)) => *self = Self::Test(field.clone(), Test::OneOf(search.set(*query)?)),
                (_, Some(query)) => *rows = search.values(query.unordered())?.into_iter().collect(),
                (_, None) => {}
            },
            Self::Test(..) | Self::AnyFact(..) => {}
        }
        Ok(())
    }

    pub fn holds(&self, row: &Row<'_>) -> Result<Option<bool>> {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                let decisive = matches!(self, Self::Any(_));
                let mut verdict = Some(!decisive);
                for part in parts {
                    match part.holds(row)? {
                        Some(found) if found == decisive => return Ok(Some(decisive)),
                        Some(_) => {}
                        None => verdict = None,
                    }
                }
                Ok(verdict)
            }
            Self::Not(inner) => Ok(inner.holds(row)?.map(|found| !found)),
            Self::Test(field, test) => test.passes(field, row.get(field)?.value()?.as_ref()),
            Self::AnyFact(field, pattern, test) => {
                for (path, cell) in row.leaves(field)? {
                    if comparison::is_match(pattern, &comparison::path_text(&path))?
                        && test.passes(field, cell.value()?.as_ref())? == Some(true)
                    {
                        return Ok(Some(true));
                    }
                }
                Ok(Some(false))
            }
            Self::Within(fields, _, rows) => {
                let own = fields.iter().map(|field| row.get(field)?.value()).collect::<Result<Option<Vec<_>>>>()?;
                Ok(own.map(|own| rows.contains(&own)))
            }
        }
    }

    fn test(field: Field, test: Test) -> Result<Self> {
        Ok(match &field.form {
            Form::Matching(pattern) => Self::AnyFact(field.clone(), comparison::regex(&field, pattern)?.into(), test),
            _ => Self::Test(field, test),
        })
    }

    /// Programs spell a long list of names as a long `or`.
    fn any(parts: Vec<Self>) -> Self {
        let Some(Self::Test(first, _)) = parts.first() else { return Self::Any(parts) };
        let choice = |part: &Self| match part {
            Self::Test(field, Test::Equal(value)) if field == first && field.kind == Kind::Text => Some(value.clone()),
            _ => None,
        };
        match parts.iter().map(choice).collect() {
            Some(choices) => Self::Test(first.clone(), Test::OneOf(choices)),
            None => Self::Any(parts),
        }
    }

    fn membership(entity: Entity, fields: &Value, source: &Value, depth: usize) -> Result<Self> {
        let fields = match (Field::read(entity, fields), fields.as_array()) {
            (Err(_), Some(list)) => list.iter().map(|field| Field::read(entity, field)).collect::<Result<_>>()?,
            (field, _) => vec![field?],
        };
        if let ("array", [Value::Array(choices)]) = split(source)? {
            let [field] = &fields[..] else { bail!("only one field can be looked for in an array") };
            let choices = choices.iter().map(|choice| literal(field, choice)).collect::<Result<_>>()?;
            return Self::test(field.clone(), Test::OneOf(choices));
        }
        ensure!(!fields.iter().any(|it| matches!(it.form, Form::Matching(_))), "`match()` cannot be in a subquery");
        let query = plan::query(source, depth + 1)?;
        let (wanted, given) = (fields.len(), query.columns.len());
        ensure!(wanted == given, "`in` compares {wanted} fields with a subquery that gives {given}");
        Ok(Self::Within(fields, Some(query.into()), Set::default()))
    }
}
