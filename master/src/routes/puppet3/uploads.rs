//! Facts and reports as Puppet 3 sends them: in PSON, or in YAML with Ruby's tags.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use flate2::read::ZlibDecoder;
use kukla_model::facts::Facts;
use kukla_model::report::Report;
use kukla_model::{Str, Value, yaml};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::routes::body::{decompressed, parse_json};
use crate::{refusal, refuse};

/// Their times are left out, since older agents write those as their Ruby pleases.
#[derive(Deserialize)]
struct OldFacts {
    name: Str,
    values: serde_json::Map<String, Json>,
}

/// `format` is a name such as `pson`, or a content type. `limit` is for what is compressed.
pub fn facts(bytes: Vec<u8>, format: &str, limit: usize) -> Result<Facts> {
    let OldFacts { name, mut values } = parse_json(&as_json(bytes, format, limit)?)?;
    values.shift_remove("_timestamp");
    Ok(Facts::new(name, serde_json::from_value(values.into())?))
}

pub fn report(bytes: Vec<u8>, format: &str, limit: usize) -> Result<Report> {
    let mut json: Json = parse_json(&as_json(bytes, format, limit)?)?;
    for log in members(&mut json, "logs") {
        mend(log);
    }
    for status in members(&mut json, "resource_statuses") {
        for event in members(status, "events") {
            mend(event);
        }
        mend(status);
    }
    mend(&mut json);
    let mut report: Report = parse_json(&serde_json::to_vec(&json)?)?;
    // The format has none of these, but its figures imply them.
    report.transaction_completed = report.metrics.contains_key("resources");
    report.noop_pending = report.count("events", "noop") > 0;
    report.noop = report.noop_pending && report.count("events", "success") == 0;
    Ok(report)
}

fn members<'a>(object: &'a mut Json, key: &str) -> Vec<&'a mut Json> {
    match object.get_mut(key) {
        Some(Json::Array(items)) => items.iter_mut().collect(),
        Some(Json::Object(entries)) => entries.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// A field that was never set is null, and YAML has a space before a time's zone.
fn mend(object: &mut Json) {
    let Some(fields) = object.as_object_mut() else { return };
    fields.retain(|_, value| !value.is_null());
    if let Some(Json::String(time)) = fields.get_mut("time") {
        *time = time.replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    }
}

fn as_json(bytes: Vec<u8>, format: &str, limit: usize) -> Result<Vec<u8>> {
    let name = format.split(';').next().and_then(|kind| kind.rsplit('/').next()).unwrap_or_default();
    let text = match name.trim() {
        "pson" | "json" => return Ok(bytes),
        "yaml" | "x-yaml" => bytes,
        "b64_zlib_yaml" => {
            let packed = BASE64_STANDARD.decode(bytes.replace("\n", ""));
            let packed = packed.map_err(|_| refusal!(BAD_REQUEST, "the request is not Base64"))?;
            decompressed(ZlibDecoder::new(&packed[..]), limit)?
        }
        other => refuse!(UNSUPPORTED_MEDIA_TYPE, "the format must be pson, yaml or b64_zlib_yaml, not `{other}`"),
    };
    let value = yaml::load_dump(&text.to_str_lossy());
    let value = value.map_err(|error| refusal!(BAD_REQUEST, "the YAML cannot be read: {error}"))?;
    Ok(serde_json::to_vec(&as_text(&value))?)
}

/// YAML can hold bytes and any kind of key, which become text as they do from PSON.
fn as_text(value: &Value) -> Value {
    match value {
        Value::Binary(bytes) => bytes.to_str_lossy().into_owned().into(),
        Value::Array(items) => Value::array(items.iter().map(as_text)),
        Value::Hash(entries) => {
            Value::hash_of(entries.iter().map(|(key, item)| (kukla_compiler::values::text(key), as_text(item))))
        }
        other => other.clone(),
    }
}
