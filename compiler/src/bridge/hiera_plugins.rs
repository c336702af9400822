//! The Ruby that extends the older Hiera and eyaml: custom backends, and methods of encryption.

use kukla_model::{Str, Value};
use kukla_ruby::worker::Request;

use super::{Compile, CompileHost, explain, outside};
use crate::hiera::BackendQuery;
use crate::loader::Environment;
use crate::{Error, Result};

pub fn ask_backend(compile: &mut impl Compile, query: BackendQuery) -> Result<Option<Value>> {
    let BackendQuery { backend, config, key, top_levels, resolution } = query;
    let query = Value::array([backend.into(), config, key.into(), top_levels, resolution]);
    let request = Request::AskBackend { query, scope: compile.scope_number() };
    let reply = CompileHost::new(compile).request(request);
    let reply = reply.map_err(|error| explain(error, &format!("the Hiera backend `{backend}`")))?;
    Ok(reply.as_array().and_then(<[Value]>::first).cloned())
}

pub fn decrypt(environment: &Environment, method: &str, encoded: &str, options: &Value) -> Result<Str> {
    let reply = outside::request(environment, Request::Decrypt { method, encoded, options: options.clone() });
    let plain = reply.map_err(|error| explain(error, &format!("the eyaml method `{method}`")))?;
    plain.as_str().map(Str::from).ok_or_else(|| Error::new("an eyaml value is not UTF-8 text once decrypted"))
}
