//! Declaring a resource unless it is there already, and asking about resources and modules.

use kukla_model::value::Key;
use kukla_model::{Hash, Value};

use super::{decline, equal};
use crate::eval::Evaluator;
use crate::functions::{Builtin, Call, Signatures};
use crate::types::Type;
use crate::values::Reference;
use crate::{Error, Result};

pub static ALL: &[&Builtin] = &[
    &ENSURE_RESOURCE,
    &ENSURE_RESOURCES,
    &ENSURE_PACKAGES,
    &DEFINED_WITH_PARAMS,
    &GETPARAM,
    &ASSERT_PRIVATE,
    &GET_MODULE_PATH,
    &HAS_FUNCTION,
];

static ENSURE_RESOURCE: Builtin = Builtin {
    name: "ensure_resource",
    signatures: Signatures::new(&[
        "String[1] $type, Variant[String[1], Integer, Array[String[1]]] $titles, Hash[String, Any] $attributes?",
    ]),
    summary: "Declares resources, except those already declared with these attributes.",
    example: ("ensure_resource('notify', ['a', 'a'])\ndefined(Notify['a'])", "true"),
    run: |call| {
        let (kind, attributes) = (call.str(0)?.to_owned(), call.value(2).as_hash().cloned().unwrap_or_default());
        for title in call.take(1).flattened() {
            ensure(call.evaluator, &kind, title, attributes.clone())?;
        }
        Ok(Value::Undef)
    },
};

static ENSURE_RESOURCES: Builtin = Builtin {
    name: "ensure_resources",
    signatures: Signatures::new(&[
        "String[1] $type, Hash[String[1], Optional[Hash[String, Any]]] $resources, Hash[String, Any] $defaults?",
    ]),
    summary: "As `ensure_resource`, for a hash of titles and their attributes.",
    example: ("ensure_resources('notify', { 'a' => {} })\ndefined(Notify['a'])", "true"),
    run: |call| {
        let (kind, resources, defaults) = (call.str(0)?.to_owned(), call.take(1), call.take(2));
        for (title, own) in resources.as_hash().into_iter().flatten() {
            ensure(call.evaluator, &kind, title, layered([&defaults, own]))?;
        }
        Ok(Value::Undef)
    },
};

static ENSURE_PACKAGES: Builtin = Builtin {
    name: "ensure_packages",
    signatures: Signatures::new(&[
        "Variant[String[1], Array[String[1]], Hash[String[1], Hash]] $packages, Hash $defaults?",
    ]),
    summary: "Declares packages, except those already declared with these attributes.",
    example: ("ensure_packages(['git', 'git'])\ndefined(Package['git'])", "true"),
    run: |call| {
        let (packages, defaults) = (call.take(0), call.take(1));
        match packages.as_hash() {
            Some(packages) => {
                packages.iter().try_for_each(|(name, own)| ensure_package(call.evaluator, name, &defaults, own))?
            }
            None => packages
                .flattened()
                .try_for_each(|name| ensure_package(call.evaluator, name, &defaults, &Value::Undef))?,
        }
        Ok(Value::Undef)
    },
};

/// `present` and `installed` mean the same, and each major version has its own way to keep them from clashing.
fn ensure_package(evaluator: &mut Evaluator, name: &Value, defaults: &Value, own: &Value) -> Result<()> {
    let major = super::version(evaluator.environment()).map_or(0, |(major, _)| major);
    let mut attributes = layered([&Value::hash_of([("ensure", "installed")]), defaults, own]);
    let is_synonym = matches!(attributes.get(&Key("ensure")).and_then(Value::as_str), Some("present" | "installed"));
    if is_synonym && (major >= 9 || own.get("ensure").is_none()) {
        let present = Hash::from_iter([("ensure".into(), "present".into())]);
        let is_present = major < 8 || (major >= 9 && is_declared(evaluator, &reference("package", name), &present)?);
        attributes.insert("ensure".into(), if is_present { "present" } else { "installed" }.into());
    }
    ensure(evaluator, "package", name, attributes)
}

static DEFINED_WITH_PARAMS: Builtin = Builtin {
    name: "defined_with_params",
    signatures: Signatures::new(&[
        "Variant[Type, String[1]] $resource, Variant[Hash[String, Any], String[0, 0]] $attributes?",
    ]),
    summary: "Whether a resource is declared with these attributes.",
    example: ("notify { 'a': message => 1 }\ndefined_with_params(Notify['a'], { 'message' => 1 })", "true"),
    run: |call| {
        let resource = one_resource(call)?;
        let attributes = call.value(1).as_hash().cloned().unwrap_or_default();
        Ok(is_declared(call.evaluator, &resource, &attributes)?.into())
    },
};

static GETPARAM: Builtin = Builtin {
    name: "getparam",
    signatures: Signatures::new(&["Variant[Type, String[1]] $resource, String[1] $attribute"]),
    summary: "An attribute of a declared resource, or empty text.",
    example: ("notify { 'a': message => 1 }\ngetparam(Notify['a'], 'message')", "1"),
    run: |call| {
        let (resource, name) = (one_resource(call)?, call.value(1).clone());
        let attributes = call.evaluator.declared_attributes(&resource.as_str().into())?;
        let value =
            attributes.into_iter().flatten().find(|(key, value)| name.as_str() == Some(key) && !value.is_undef());
        Ok(value.map_or_else(|| "".into(), |(_, value)| value.clone()))
    },
};

static ASSERT_PRIVATE: Builtin = Builtin {
    name: "assert_private",
    signatures: Signatures::new(&["String $message?"]),
    summary: "Fails unless the running class or defined type was declared by its own module.",
    example: ("class a { assert_private() }\nclass b { include a }\ninclude b\ndefined(Class['a'])", "true"),
    run: |call| {
        let module = |name| call.evaluator.variable(name).unwrap_or_default();
        if module("module_name") == module("caller_module_name") {
            return Ok(Value::Undef);
        }
        let standard = || format!("{} is private to its module", call.evaluator.container_name());
        Err(Error::new(call.value(0).as_str().map_or_else(standard, str::to_owned)))
    },
};

static HAS_FUNCTION: Builtin = Builtin {
    name: "stdlib::has_function",
    signatures: Signatures::new(&["String[1] $name"]),
    summary: "Whether a function exists.",
    example: ("stdlib::has_function('upcase')", "true"),
    run: |call| Ok(call.evaluator.function_exists(call.str(0)?)?.into()),
};

static GET_MODULE_PATH: Builtin = Builtin {
    name: "get_module_path",
    signatures: Signatures::new(&["String $module"]),
    summary: "The folder of a module.",
    example: ("get_module_path('stdlib').split('/')[-1]", "'stdlib'"),
    run: |call| {
        let (environment, name) = (call.evaluator.environment(), call.str(0)?);
        let missing = || Error::new(format!("Could not find module {name} in environment {}", environment.name()));
        Ok(environment.module(name).ok_or_else(missing)?.path.to_string_lossy().as_ref().into())
    },
};

/// The first argument as `Type[title]`. A type with no title, and `title` as an attribute, are left to Ruby.
fn one_resource(call: &Call) -> Result<String> {
    let reference = Type::of(call.value(0)).and_then(Reference::to).map(|reference| reference.text());
    let text = reference.as_deref().or(call.value(0).as_str()).unwrap_or_default();
    let asks_for_title = call.value(1).as_str() == Some("title") || call.value(1).get("title").is_some();
    if text.ends_with(']') && !text.ends_with("[]") && !asks_for_title { Ok(text.to_owned()) } else { Err(decline()) }
}

fn reference(kind: &str, title: &Value) -> String {
    format!("{kind}[{}]", kukla_ruby::format::to_s(title))
}

/// The entries of those values that are hashes, later ones winning.
fn layered<const N: usize>(layers: [&Value; N]) -> Hash {
    layers.into_iter().filter_map(Value::as_hash).flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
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
        equal(found.map_or(&Value::Undef, |(_, value)| value), wanted)
    });
    Ok(matches && !evaluator.is_running(&reference.into())?)
}
