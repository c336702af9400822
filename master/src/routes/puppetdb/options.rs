//! The parameters of a query, from a URL or from JSON.

use anyhow::Result;
use axum::http::Uri;
use kukla_compiler::values;
use kukla_model::{Map, Str, Value};

use super::form;
use super::target::{Shape, Target};
use crate::store::query::{self, Request, Summary};
use crate::{refusal, refuse};

/// Each is taken out as it is read.
pub struct Options(Map<Str, Value>);

impl Options {
    pub fn of_url(uri: &Uri) -> Self {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        Self(pairs.map(|(name, value)| (name.as_ref().into(), value.as_ref().into())).collect())
    }

    pub fn of_body(mut body: Map<Str, Value>) -> Self {
        body.retain(|_, value| !value.is_undef());
        Self(body)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn into_request(mut self, target: &Target) -> Result<Request> {
        let mut entity = target.entity.clone();
        let mut request = Request {
            paging: self.paging()?,
            includes_retired: target.includes_retired(),
            wants_total: self.flag("include_total"),
            ..Request::default()
        };
        if let Some(name @ ("event-counts" | "aggregate-event-counts")) = target.entity.as_deref() {
            entity = Some("events".into());
            request.summary = Some(Summary {
                subject: self.required("summarize_by")?,
                unit: self.text("count_by").unwrap_or_else(|| "resource".into()),
                filter: self.json("counts_filter")?,
                is_totalled: name != "event-counts",
            });
        }
        if entity.as_deref() == Some("events") && self.flag("distinct_resources") {
            request.distinct_between =
                Some([self.required("distinct_start_time")?, self.required("distinct_end_time")?]);
        }
        request.query = match entity {
            Some(entity) => {
                let own =
                    self.json("query")?.filter(|query| target.shape != Shape::Row && query.as_array() != Some(&[]));
                form("from", [entity.into()].into_iter().chain(own).chain(target.clauses.iter().cloned()))
            }
            None => query::translate(&self.0.swap_remove("query").ok_or_else(|| missing("query"))?)?,
        };
        // These only steer PuppetDB's planner and its log.
        self.0.retain(|name, _| !matches!(name.as_str(), "optimize_drop_unused_joins" | "origin"));
        self.0.retain(|name, value| !name.starts_with("include_") || values::text(value) != "false");
        if let Some(name) = self.0.keys().next() {
            refuse!(BAD_REQUEST, "Unsupported query parameter '{name}'");
        }
        Ok(request)
    }

    fn paging(&mut self) -> Result<Vec<Value>> {
        let mut clauses = Vec::new();
        for (name, least) in [("limit", 1), ("offset", 0)] {
            match self.text(name).map(|text| text.parse::<i64>()) {
                Some(Ok(number)) if number >= least => clauses.push(form(name, [number])),
                Some(_) => refuse!(BAD_REQUEST, "`{name}` must be a whole number, at least {least}"),
                None => {}
            }
        }
        if let Some(order) = self.json("order_by")? {
            let key = |key: &Value| {
                let direction = key.get("order").map_or(Some("asc"), Value::as_str)?.to_lowercase();
                Some(form(key.get("field")?.as_str()?, [direction]))
            };
            let Some(keys) = order.as_array().and_then(|keys| keys.iter().map(key).collect::<Option<Vec<_>>>()) else {
                refuse!(BAD_REQUEST, r#"`order_by` must be like [{{"field": "certname", "order": "asc"}}]"#);
            };
            clauses.push(form("order_by", [keys]));
        }
        Ok(clauses)
    }

    fn text(&mut self, name: &str) -> Option<Str> {
        self.0.swap_remove(name).map(|value| values::text(&value))
    }

    fn required(&mut self, name: &str) -> Result<Str> {
        self.text(name).ok_or_else(|| missing(name))
    }

    /// A body may have it as JSON, or as text.
    fn json(&mut self, name: &str) -> Result<Option<Value>> {
        match self.0.swap_remove(name) {
            Some(Value::String(text)) if text.trim().is_empty() => Ok(None),
            Some(Value::String(text)) => {
                serde_json::from_str(&text).map_err(|error| refusal!(BAD_REQUEST, "`{name}` is not JSON: {error}"))
            }
            value => Ok(value),
        }
    }
}

fn missing(name: &str) -> anyhow::Error {
    refusal!(BAD_REQUEST, "Missing required query parameter '{name}'")
}
