//! Declaring a resource unless it is there already, and asking about resources and modules.

use kukla_model::value::Key;

use super::decline;
use crate::functions::prelude::*;
use crate::values::{Reference, identical};

builtins!(
    /// Declares resources, except those already declared with these attributes.
    #[example("ensure_resource('notify', ['a', 'a'])\ndefined(Notify['a'])", "true")]
    fn ensure_resource(
        evaluator: &mut Evaluator,
        r#type: Name,
        titles: Variant<Name, i64, ArrayOf<Name>>,
        attributes: Option<Attributes>,
    ) -> Result<()> {
        for title in items(&titles) {
            ensure(evaluator, r#type.0, title, layered([attributes.as_deref()]))?;
        }
        Ok(())
    }

    /// As `ensure_resource`, for a hash of titles and their attributes.
    #[example("ensure_resources('notify', { 'a' => {} })\ndefined(Notify['a'])", "true")]
    fn ensure_resources(
        evaluator: &mut Evaluator,
        r#type: Name,
        resources: HashOf<Name, Optional<Attributes>>,
        defaults: Option<Attributes>,
    ) -> Result<()> {
        for (title, own) in resources.iter() {
            ensure(evaluator, r#type.0, title, layered([defaults.as_deref(), own.as_hash()]))?;
        }
        Ok(())
    }

    /// Declares packages, except those already declared with these attributes.
    #[example("ensure_packages(['git', 'git'])\ndefined(Package['git'])", "true")]
    fn ensure_packages(evaluator: &mut Evaluator, names: OneOrMany<Name>, defaults: Option<&Hash>) -> Result<()> {
        for name in names.iter() {
            ensure_package(evaluator, name, defaults, &Value::Undef)?;
        }
        Ok(())
    }

    #[overload]
    fn ensure_packages_by_hash(
        evaluator: &mut Evaluator,
        packages: HashOf<Name, &Hash>,
        defaults: Option<&Hash>,
    ) -> Result<()> {
        for (name, own) in packages.iter() {
            ensure_package(evaluator, name, defaults, own)?;
        }
        Ok(())
    }

    /// Whether a resource is declared with these attributes.
    #[example("notify { 'a': message => 1 }\ndefined_with_params(Notify['a'], { 'message' => 1 })", "true")]
    fn defined_with_params(
        evaluator: &mut Evaluator,
        resource: Variant<&Type, Name>,
        attributes: Option<Variant<Attributes, EmptyString>>,
    ) -> Result<bool> {
        let attributes = layered([attributes.as_deref().and_then(Value::as_hash)]);
        if attributes.contains_key(&Key("title")) {
            return Err(decline());
        }
        is_declared(evaluator, &one_resource(&resource)?, &attributes)
    }

    /// An attribute of a declared resource, or empty text.
    #[example("notify { 'a': message => 1 }\ngetparam(Notify['a'], 'message')", "1")]
    fn getparam(evaluator: &mut Evaluator, resource: Variant<&Type, Name>, attribute: Name) -> Result<Value> {
        if attribute.0 == "title" {
            return Err(decline());
        }
        let attributes = evaluator.declared_attributes(&one_resource(&resource)?.into())?;
        let value = attributes.into_iter().flatten().find(|(key, value)| *key == attribute.0 && !value.is_undef());
        Ok(value.map_or_else(|| "".into(), |(_, value)| value.clone()))
    }

    /// Fails unless the running class or defined type was declared by its own module.
    #[example("class a { assert_private() }\nclass b { include a }\ninclude b\ndefined(Class['a'])", "true")]
    fn assert_private(evaluator: &mut Evaluator, message: Option<&str>) -> Result<()> {
        let module = |name| evaluator.variable(name).unwrap_or_default();
        if module("module_name") == module("caller_module_name") {
            return Ok(());
        }
        let standard = || format!("{} is private to its module", evaluator.container_name());
        Err(Error::new(message.map_or_else(standard, str::to_owned)))
    }

    /// Whether a function exists.
    #[example("stdlib::has_function('upcase')", "true")]
    #[name = "stdlib::has_function"]
    fn has_function(evaluator: &mut Evaluator, name: Name) -> Result<bool> {
        evaluator.function_exists(name.0)
    }

    /// The folder of a module.
    #[example("get_module_path('stdlib').split('/')[-1]", "'stdlib'")]
    fn get_module_path(environment: &Environment, module: &str) -> Result<Value> {
        let missing = || Error::new(format!("Could not find module {module} in environment {}", environment.name()));
        Ok(environment.module(module).ok_or_else(missing)?.path.to_string_lossy().as_ref().into())
    }
);

type Name<'a> = NonEmpty<&'a str>;
type Attributes<'a> = HashOf<'a, &'a str, &'a Value>;

/// `present` and `installed` mean the same, and each major version has its own way to keep them from clashing.
fn ensure_package(evaluator: &mut Evaluator, name: &Value, defaults: Option<&Hash>, own: &Value) -> Result<()> {
    let major = super::version(evaluator.environment()).map_or(0, |(major, _)| major);
    let mut attributes = layered([Value::hash_of([("ensure", "installed")]).as_hash(), defaults, own.as_hash()]);
    let is_synonym = matches!(attributes.get(&Key("ensure")).and_then(Value::as_str), Some("present" | "installed"));
    if is_synonym && (major >= 9 || own.get("ensure").is_none()) {
        let present = Hash::from_iter([("ensure".into(), "present".into())]);
        let is_present = major < 8 || (major >= 9 && is_declared(evaluator, &reference("package", name), &present)?);
        attributes.insert("ensure".into(), if is_present { "present" } else { "installed" }.into());
    }
    ensure(evaluator, "package", name, attributes)
}

/// A reference as `Type[title]`. A type with no title is left to Ruby.
fn one_resource(resource: &Value) -> Result<String> {
    let reference = Type::of(resource).and_then(Reference::to).map(|reference| reference.text());
    let text = reference.as_deref().or(resource.as_str()).unwrap_or_default();
    if text.ends_with(']') && !text.ends_with("[]") { Ok(text.to_owned()) } else { Err(decline()) }
}

fn reference(kind: &str, title: &Value) -> String {
    format!("{kind}[{}]", kukla_ruby::format::to_s(title))
}

/// Later hashes win.
fn layered<const N: usize>(layers: [Option<&Hash>; N]) -> Hash {
    layers.into_iter().flatten().flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn ensure(evaluator: &mut Evaluator, kind: &str, title: &Value, attributes: Hash) -> Result<()> {
    if !is_declared(evaluator, &reference(kind, title), &attributes)? {
        evaluator
            .call_function("create_resources", vec![kind.into(), Value::hash_of([(title.clone(), attributes)])])?;
    }
    Ok(())
}

/// The resource whose own code is running does not count.
fn is_declared(evaluator: &mut Evaluator, reference: &str, wanted: &Hash) -> Result<bool> {
    let Some(declared) = evaluator.declared_attributes(&reference.into())? else { return Ok(false) };
    let declared: Vec<_> = declared.collect();
    let matches = wanted.iter().all(|(name, wanted)| {
        let found = declared.iter().find(|(key, _)| name.as_str() == Some(key));
        identical(found.map_or(&Value::Undef, |(_, value)| value), wanted)
    });
    Ok(matches && !evaluator.is_running(&reference.into())?)
}
