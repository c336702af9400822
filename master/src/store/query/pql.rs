//! From PQL text to the AST form of the same query.

use anyhow::{Context, Result, anyhow, ensure};
use kukla_model::Value;
use pest::Parser;
use pest::error::LineColLocation;
use pest::iterators::Pair;

use super::MAX_DEPTH;
use crate::store::json;

#[derive(pest_derive::Parser)]
#[grammar = "store/query/pql.pest"]
struct Pql;

pub fn translate(text: &str) -> Result<Value> {
    ensure!(json::nesting(text, b"({[", b")}]") <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} levels deep");
    // The text is not quoted, because a secret may have been interpolated into it.
    let mut pairs = Pql::parse(Rule::pql, text).map_err(|error| {
        let (LineColLocation::Pos((line, column)) | LineColLocation::Span((line, column), _)) = error.line_col;
        anyhow!("it is not PQL at line {line}, column {column}: {}", error.variant.message())
    })?;
    convert(pairs.next().context("it is empty")?)
}

fn convert(pair: Pair<'_, Rule>) -> Result<Value> {
    let (rule, text) = (pair.as_rule(), pair.as_str());
    if rule == Rule::query {
        return query(pair);
    }
    let children = pair.into_inner().filter(|child| !matches!(child.as_rule(), Rule::and | Rule::or));
    let parts = children.map(convert).collect::<Result<Vec<_>>>()?;
    Ok(match (rule, &parts[..]) {
        (Rule::any | Rule::all, [only]) => only.clone(),
        (Rule::any, _) => form("or", parts),
        (Rule::all, _) => form("and", parts),
        (Rule::negation, [nots @ .., inner]) if nots.len() % 2 == 1 => form("not", [inner.clone()]),
        (Rule::negation, [.., inner]) => inner.clone(),
        (Rule::comparison, [field, Value::String(operator), value]) => match operator.as_str().strip_prefix('!') {
            Some(opposite) => form("not", [form(opposite, [field.clone(), value.clone()])]),
            None => form(operator, [field.clone(), value.clone()]),
        },
        (Rule::null_test, [field, negated @ ..]) => form("null?", [field.clone(), negated.is_empty().into()]),
        (Rule::membership, _) => form("in", parts),
        (Rule::choices, _) => form("array", parts),
        (Rule::related, _) => form("subquery", parts),
        (Rule::function, _) => form("function", parts),
        (Rule::group_by, _) => form("group_by", parts),
        (Rule::order_by, _) => form("order_by", [parts.into()]),
        (Rule::limit, _) => form("limit", parts),
        (Rule::offset, _) => form("offset", parts),
        (Rule::ordering | Rule::fields, [only]) if !text.starts_with('[') => only.clone(),
        (Rule::projection | Rule::fields | Rule::list | Rule::ordering, _) => parts.into(),
        (Rule::string, _) => unquoted(text).into(),
        (Rule::number, _) if text.contains('.') => text.parse::<f64>()?.into(),
        (Rule::number, _) => text.parse::<i64>().context("a number is too large")?.into(),
        (Rule::boolean, _) => (text == "true").into(),
        _ => text.into(),
    })
}

/// `["from", entity, ["extract", columns, condition, group_by], paging...]`
fn query(pair: Pair<'_, Rule>) -> Result<Value> {
    let (mut entity, mut columns, mut body, mut paging) = (Value::Undef, Value::from(vec![]), Vec::new(), Vec::new());
    for child in pair.into_inner() {
        match child.as_rule() {
            Rule::name => entity = convert(child)?,
            Rule::projection => columns = convert(child)?,
            Rule::any | Rule::group_by => body.push(convert(child)?),
            _ => paging.push(convert(child)?),
        }
    }
    let is_grouped = body.iter().any(|clause| clause.as_array().is_some_and(|it| it[0].as_str() == Some("group_by")));
    if is_grouped || columns.as_array() != Some(&[]) {
        body = vec![form("extract", [columns].into_iter().chain(body))];
    }
    Ok(form("from", [entity].into_iter().chain(body).chain(paging)))
}

fn form(operator: &str, operands: impl IntoIterator<Item = Value>) -> Value {
    Value::array([operator.into()].into_iter().chain(operands))
}

/// Double quotes are JSON's. Otherwise only the quote itself is escaped, and other backslashes stay for patterns.
fn unquoted(literal: &str) -> String {
    if let Ok(text) = serde_json::from_str(literal) {
        return text;
    }
    let (quote, rest) = literal.split_at(1);
    rest.strip_suffix(quote).unwrap_or(rest).replace(&format!("\\{quote}"), quote)
}
