//! A value of a row. Stored JSON stays text until a condition needs to look inside it.

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::{Str, Value};

use super::entity::Kind;
use crate::db::Param;
use crate::store::json;
use crate::store::packed::{self, Verbatim};

#[derive(Clone)]
pub enum Cell {
    /// Only JSON can be present and null.
    Missing,
    Value(Value),
    Json(Str),
}

impl Cell {
    pub fn of_column(column: &Param<'_>, kind: Kind, path: &[Str]) -> Result<Self> {
        Ok(match (column, kind) {
            (Param::Int(flag), Kind::Boolean) => Self::Value((*flag != 0).into()),
            (Param::Int(milliseconds), Kind::Time) => Self::Value(time(Timestamp::from_millisecond(*milliseconds)?)),
            (Param::Int(number), _) => Self::Value((*number).into()),
            (Param::Text(text), Kind::Json | Kind::List) => Self::of_json(json::dig(text, path)),
            (Param::Text(text), _) => Self::Value(text.as_ref().into()),
            _ => Self::Missing,
        })
    }

    pub fn of_json(json: Option<&str>) -> Self {
        json.map_or(Self::Missing, |json| Self::Json(json.into()))
    }

    pub fn value(&self) -> Result<Option<Value>> {
        match self {
            Self::Missing => Ok(None),
            Self::Value(value) => Ok(Some(value.clone())),
            Self::Json(json) => packed::parse(json.as_bytes()).map(Some),
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Missing => out.extend(b"null"),
            Self::Value(value) => serde_json::to_writer(out, &Verbatim(value))?,
            Self::Json(json) => out.extend(json.as_bytes()),
        }
        Ok(())
    }
}

/// As PuppetDB writes one. Such texts sort as their times do.
pub fn time(time: Timestamp) -> Value {
    format!("{time:.3}").into()
}

/// Writes rows as an array of hashes.
pub struct JsonRows {
    /// Each with what goes before and after it.
    labels: Vec<String>,
    json: Vec<u8>,
}

impl JsonRows {
    pub fn new<'a>(labels: impl IntoIterator<Item = &'a str>) -> Self {
        let label = |(at, label)| format!("{}{}:", if at == 0 { "{" } else { "," }, serde_json::json!(label));
        Self { labels: labels.into_iter().enumerate().map(label).collect(), json: b"[".into() }
    }

    pub fn add(&mut self, cells: &[Cell]) -> Result<()> {
        if self.json.len() > 1 {
            self.json.push(b',');
        }
        for (label, cell) in self.labels.iter().zip(cells) {
            self.json.extend(label.as_bytes());
            cell.write(&mut self.json)?;
        }
        self.json.push(b'}');
        super::check_size(0, self.json.len())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.json.push(b']');
        self.json
    }
}
