//! Declaring a resource unless it is there already.

use kukla_model::value::Key;

use super::decline;
use crate::functions::prelude::*;
use crate::values::{as_attribute, identical, text};

builtins!(
    /// Declares resources, except those already declared with these attributes.
    #[example("ensure_resource('notify', ['a', 'a'])\ndefined(Notify['a'])", "true")]
    fn ensure_resource(
        evaluator: &mut Evaluator,
        r#type: Name,
        titles: Variant<Name, i64, ArrayOf<Name>>,
        attributes: Option<Attributes>,
    ) -> Result<()> {
        ensure_each(evaluator, r#type.0, items(&titles), attributes.as_deref().cloned().unwrap_or_default())
    }

    /// Declares packages, except those already declared with these attributes.
    #[example("ensure_packages(['git', 'git'])\ndefined(Package['git'])", "true")]
    fn ensure_packages(evaluator: &mut Evaluator, names: OneOrMany<Name>, defaults: Option<Attributes>) -> Result<()> {
        ensure_each(evaluator, "package", &names, package_defaults(defaults.as_deref()))
    }

    #[overload]
    fn ensure_packages_by_hash(
        evaluator: &mut Evaluator,
        packages: HashOf<Name, Attributes>,
        defaults: Option<Attributes>,
    ) -> Result<()> {
        if packages.values().any(|own| own.get("title").is_some()) {
            return Err(decline());
        }
        for (name, own) in packages.iter() {
            let mut attributes = package_defaults(defaults.as_deref());
            attributes.extend(own.as_hash().cloned().unwrap_or_default());
            ensure_each(evaluator, "package", items(name), attributes)?;
        }
        Ok(())
    }

    /// Whether a resource is declared with these attributes.
    #[example("notify { 'a': message => 1 }\ndefined_with_params('Notify[a]', { 'message' => 1 })", "true")]
    fn defined_with_params(evaluator: &mut Evaluator, reference: &str, attributes: Attributes) -> Result<bool> {
        if !reference.ends_with(']') || reference.ends_with("[]") {
            return Err(decline());
        }
        is_declared(evaluator, &reference.into(), &attributes)
    }

    /// Accepts a class or defined type that was declared by its own module.
    #[example("class a { assert_private() }\nclass b { include a }\ninclude b\ndefined(Class['a'])", "true")]
    fn assert_private(evaluator: &mut Evaluator, _message: Option<&str>) -> Result<()> {
        let own = evaluator.variable("module_name");
        if own.is_some() && own == evaluator.variable("caller_module_name") { Ok(()) } else { Err(decline()) }
    }
);

type Name<'a> = NonEmpty<&'a str>;
type Attributes<'a> = HashOf<'a, &'a str, &'a Value>;

fn package_defaults(given: Option<&Hash>) -> Hash {
    let mut attributes = Hash::from_iter([("ensure".into(), "installed".into())]);
    for (name, value) in given.into_iter().flatten() {
        if name.as_str() != Some("ensure") || value.as_str() != Some("present") {
            attributes.insert(name.clone(), value.clone());
        }
    }
    attributes
}

fn ensure_each(evaluator: &mut Evaluator, type_name: &str, titles: &[Value], attributes: Hash) -> Result<()> {
    let attributes = as_attribute(attributes.into()).map_err(|_| decline())?;
    let Some(wanted) = attributes.as_hash() else { return Err(decline()) };
    for title in titles {
        if !is_declared(evaluator, &format!("{type_name}[{}]", text(title)).into(), wanted)? {
            let resources = Value::hash_of([(title.clone(), attributes.clone())]);
            evaluator.call_function("create_resources", vec![type_name.into(), resources])?;
        }
    }
    Ok(())
}

/// The resource whose own code is running does not count.
fn is_declared(evaluator: &mut Evaluator, reference: &Value, wanted: &Hash) -> Result<bool> {
    if wanted.contains_key(&Key("title")) {
        return Err(decline());
    }
    let Some(declared) = evaluator.declared_attributes(reference)? else { return Ok(false) };
    let declared: Vec<_> = declared.collect();
    let matches = wanted.iter().all(|(name, wanted)| {
        let found = declared.iter().find(|(key, _)| name.as_str() == Some(key));
        identical(found.map_or(&Value::Undef, |(_, value)| value), wanted)
    });
    Ok(matches && !evaluator.is_running(reference)?)
}
