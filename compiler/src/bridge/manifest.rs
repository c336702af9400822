//! Runs the classes and defined types of Puppet 3's manifests in Ruby.

use std::sync::Arc;

use kukla_model::{Str, Value};
use kukla_ruby::question::{CatalogQuestion, Question};
use kukla_ruby::worker::Request;
use kukla_ruby::{Host, HostError};

use super::interpreted::{Attempts, Stopped};
use super::{Code, Compile, CompileHost, explain};
use crate::source::Source;
use crate::{Result, bail, memo_table, values};

memo_table!(Bodies: (Str, usize) => Arc<Attempts>);

/// Runs a definition's body, by its position in the manifest, in the scope of the resource that it belongs to.
pub fn run_ruby_body(compile: &mut impl Compile, source: &Arc<Source>, index: usize) -> Result<()> {
    let environment = Arc::clone(compile.environment());
    let manifest = environment.ruby_manifest(source)?;
    let Some(definition) = manifest.definitions.get(index) else { bail!("{} has no such definition", source.path) };
    let attempts = || Ok(Arc::new(Attempts::new(Arc::clone(source))));
    let attempts = environment.memo::<Bodies>(&(source.path.clone(), index), attempts)?;
    let variables = instance_variables(&compile.about_catalog(CatalogQuestion::OwnResource)?);
    let mut host = BodyHost { inner: CompileHost::new(compile), variables };
    match attempts.run(host.inner.compile.ruby().guard.wants_worker, &definition.body, |body| body.run(&mut host)) {
        Ok(()) => Ok(()),
        Err(Stopped::Failed(error, location)) => Err(error.at(location)),
        Err(Stopped::NeedsRuby(refusal)) => {
            let BodyHost { mut inner, variables } = host;
            inner.compile.went_to_ruby(Code::Class(&definition.name), &refusal.to_string());
            let request =
                Request::RunBody { path: &source.path, index, scope: inner.compile.scope_number(), variables };
            inner.request(request).map_err(|error| explain(error, &format!("`{}`", definition.name)))?;
            Ok(())
        }
    }
}

/// Declares resources as the DSL's `create_resource` does.
pub fn declare(compile: &mut impl Compile, type_name: &str, titles: &Value, attributes: &Value) -> Result<Value> {
    let plain_name = type_name.trim_start_matches('@');
    if ["class", "node"].iter().any(|kind| plain_name.eq_ignore_ascii_case(kind)) {
        bail!("a manifest in Ruby cannot declare a {plain_name} as a resource; call `include` instead");
    }
    let Some(attributes) = attributes.as_hash() else { bail!("a resource's attributes must be a hash") };
    let plain = |value: &Value| if value.is_nil() { Value::Undef } else { value.clone() };
    let attributes = Value::hash_of(attributes.iter().map(|(name, value)| (values::text(name), plain(value))));
    for title in titles.as_array().unwrap_or(std::slice::from_ref(titles)) {
        let resources = Value::hash_of([(values::text(title), attributes.clone())]);
        compile.call("create_resources", vec![type_name.into(), resources], None)?;
    }
    Ok(Value::Undef)
}

/// The resource's parameters, its title, and its name, which is the title unless it is given.
fn instance_variables(resource: &Value) -> Value {
    let mut variables = resource.get("parameters").and_then(Value::as_hash).cloned().unwrap_or_default();
    let title = resource.get("title").cloned().unwrap_or_default();
    variables.entry("name".into()).or_insert_with(|| title.clone());
    variables.insert("title".into(), title);
    variables.into()
}

struct BodyHost<'a, C> {
    inner: CompileHost<'a, C>,
    variables: Value,
}

impl<C: Compile> Host for BodyHost<'_, C> {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.inner.variable(name)
    }

    fn template_variable(&mut self, name: &str) -> Option<Value> {
        self.variables.get(name).cloned()
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        self.inner.answer(question)
    }
}
