//! The schemas of modules' resource types.

use std::path::Path;
use std::sync::Arc;

use kukla_model::schema::{Schema, TitleError, TitleValues, stand_in};
use kukla_model::{Str, Value};
use kukla_ruby::worker::Request;
use serde::{Deserialize, Serialize};

use super::type_files::TypeFile;
use super::{decode, explain, outside, type_cache};
use crate::loader::Environment;
use crate::{Error, Result, memo_table};

/// A type as `shim/type_description.rb` describes it.
#[derive(Serialize, Deserialize)]
pub struct Description {
    schema: Schema,
    /// False for the Resource API, whose providers are not chosen by an attribute.
    takes_providers: bool,
}

memo_table!(Schemas: Str => Arc<Schema>);
memo_table!(AttributesWithProviders: Str => Value);

/// The schema of the type that a module defines under this name, which is in lower case.
pub fn type_schema(environment: &Environment, name: &str) -> Result<Option<Arc<Schema>>> {
    let Some(path) = environment.ruby_type(name) else { return Ok(None) };
    let schema = environment.memo::<Schemas>(name, || {
        let Description { mut schema, takes_providers } = describe(environment, name, &path)?;
        if takes_providers && has_provider(environment, name, &path) {
            schema.parameters.insert("provider".into());
        }
        Ok(Arc::new(schema))
    });
    schema.map(Some)
}

fn describe(environment: &Environment, name: &str, path: &Path) -> Result<Description> {
    let read = |file: &str| Some(environment.read_bytes(path.ancestors().nth(3)?.join(file)).ok()??.to_vec());
    if let Some(schema) = stand_in::schema(name, read) {
        return Ok(Description { schema, takes_providers: true });
    }
    type_cache::get(environment, path, || {
        let file = TypeFile { environment, name, path };
        let (description, files) = file.describe()?;
        Ok((decode(&description).map_err(|error| file.explain(error))?, files))
    })
}

/// The attribute values that a title implies, also where only Ruby can work them out.
pub fn parse_title(environment: &Environment, schema: &Schema, title: &Str) -> Result<TitleValues> {
    let parsed = match (schema.parse_title(title), &schema.name) {
        (Err(TitleError::NeedsRuby(_)), name) if let Some(path) = environment.ruby_type(name) => {
            let values = TypeFile { environment, name, path: &path }.parse_title(title)?;
            let named = |(name, value): (&Value, &Value)| Some((name.as_str()?.into(), value.clone()));
            let values = values.as_hash().map(|values| values.iter().filter_map(named).collect());
            values.ok_or_else(|| TitleError::NoMatch { type_name: name.clone(), title: title.clone() })
        }
        (parsed, _) => parsed,
    };
    parsed.map_err(|error| Error::new(error.to_string()))
}

/// Few providers add attributes to their type, so they are run only for a name that the type lacks.
pub fn is_added_by_provider(environment: &Environment, type_name: &str, attribute: &str) -> bool {
    let names = environment.memo::<AttributesWithProviders>(type_name, || {
        let mut paths = Vec::new();
        for (_, lib) in environment.libs() {
            let files = environment.glob(format!("{lib}/puppet/provider/{type_name}"), "*.rb")?;
            paths.extend(files.iter().map(|path| Value::from(path.to_string_lossy().as_ref())));
        }
        if paths.is_empty() {
            return Ok(Value::Undef);
        }
        let reply = outside::request(environment, Request::LoadProviders { type_name, paths: paths.into() });
        reply.map_err(|error| explain(error, &format!("the providers of `{type_name}`")))
    });
    names.is_ok_and(|names| names.flattened().any(|name| name.as_str() == Some(attribute)))
}

/// Any module may supply a provider, but the type's own nearly always does, so it is tried first.
fn has_provider(environment: &Environment, name: &str, type_file: &Path) -> bool {
    let has_one = |lib: &Path| environment.exists(lib.join("puppet/provider").join(name));
    type_file.ancestors().nth(3).is_some_and(has_one)
        || environment.libs().any(|(_, lib)| has_one(lib.as_str().as_ref()))
}
