//! The functions that ask Hiera.

use kukla_model::{Str, Value};

use crate::functions::{Builtin, Call, Signatures};
use crate::hiera::{self, Format, Merge, Mode};
use crate::types::Type;
use crate::{Error, Result, bail};

pub(super) static LOOKUP: Builtin = Builtin {
    name: "lookup",
    signatures: Signatures::new(&[
        "Variant[String, Array[String]] $names, Type $type?, Variant[String[1], Hash] $merge? |$names|?",
        "Variant[String, Array[String]] $names, Optional[Type] $type, Variant[Undef, String[1], Hash] $merge, Any $default",
        "Hash[String, Any] $options |$names|?",
        "Variant[String, Array[String]] $names, Hash[String, Any] $options |$names|?",
    ]),
    summary: "The value that Hiera has for the first of some keys.",
    example: ("lookup('absent', String, 'first', 'fallback')", "'fallback'"),
    run: |call| Request::from_lookup(call)?.answer(call),
};

pub(super) static HIERA: Builtin = Builtin {
    name: "hiera",
    signatures: Signatures::new(HIERA_SIGNATURES),
    summary: "Hiera 3's form of `lookup`, for the first value.",
    example: ("hiera('absent', 1)", "1"),
    run: |call| Request::from_hiera(call, Merge::First)?.answer(call),
};

pub(super) static HIERA_ARRAY: Builtin = Builtin {
    name: "hiera_array",
    signatures: Signatures::new(HIERA_SIGNATURES),
    summary: "Hiera 3's form of `lookup`, for a `unique` merge.",
    example: ("hiera_array('absent', 1)", "1"),
    run: |call| Request::from_hiera(call, Merge::Unique)?.answer(call),
};

pub(super) static HIERA_HASH: Builtin = Builtin {
    name: "hiera_hash",
    signatures: Signatures::new(HIERA_SIGNATURES),
    summary: "Hiera 3's form of `lookup`, for a `hash` merge.",
    example: ("hiera_hash('absent', 1)", "1"),
    run: |call| Request::from_hiera(call, Merge::Hash)?.answer(call),
};

pub(super) static HIERA_INCLUDE: Builtin = Builtin {
    name: "hiera_include",
    signatures: Signatures::new(HIERA_SIGNATURES),
    summary: "Includes the classes that all levels of Hiera list under a key.",
    example: ("class a {}\nhiera_include('absent', ['a'])\ndefined(Class['a'])", "true"),
    run: |call| match Request::from_hiera(call, Merge::Unique)?.answer(call)? {
        Value::Undef => bail!("there are no classes to include: the value is undef"),
        Value::Array(classes) if classes.is_empty() => Ok(Value::Undef),
        classes => call.evaluator.call_function("include", vec![classes]),
    },
};

pub(super) static YAML_DATA: Builtin = Builtin {
    name: "yaml_data",
    signatures: Signatures::new(&["Struct[{path => String[1]}] $options, Puppet::LookupContext $context"]),
    summary: "The Hiera backend for YAML files, for a backend of your own to call.",
    example: ("", ""),
    run: |call| read_file(call, Format::Yaml),
};

pub(super) static JSON_DATA: Builtin = Builtin {
    name: "json_data",
    signatures: Signatures::new(&["Struct[{path => String[1]}] $options, Puppet::LookupContext $context"]),
    summary: "The Hiera backend for JSON files, for a backend of your own to call.",
    example: ("", ""),
    run: |call| read_file(call, Format::Json),
};

pub(super) static HOCON_DATA: Builtin = Builtin {
    name: "hocon_data",
    signatures: Signatures::new(&["Struct[{path => String[1]}] $options, Puppet::LookupContext $context"]),
    summary: "The Hiera backend for HOCON files, for a backend of your own to call.",
    example: ("", ""),
    run: |call| read_file(call, Format::Hocon),
};

pub(super) static EYAML_LOOKUP_KEY: Builtin = Builtin {
    name: "eyaml_lookup_key",
    signatures: Signatures::new(&["String[1] $key, Hash[String[1], Any] $options, Puppet::LookupContext $context"]),
    summary: "The Hiera backend for eyaml files, for a backend of your own to call.",
    example: ("", ""),
    run: |call| {
        let (key, options) = (Str::from(call.str(0)?), call.take(1));
        hiera::eyaml_lookup_key(call.evaluator, &key, &options)
    },
};

const HIERA_SIGNATURES: &[&str] = &["String $key, Any $default?, Any $override?", "String $key, Any $override? |$key|"];

const OPTIONS: [&str; 6] = ["name", "value_type", "merge", "default_value", "default_values_hash", "override"];

/// A call in any of the many forms.
#[derive(Default)]
struct Request {
    /// One key, or an array of them.
    names: Value,
    value_type: Value,
    merge: Option<Merge>,
    default: Option<Value>,
    mode: Mode,
}

impl Request {
    fn from_lookup(call: &Call) -> Result<Self> {
        match call.rest(0) {
            [options @ Value::Hash(_)] => {
                Self::from_options(options.get("name").unwrap_or(&Value::Undef), options, &OPTIONS)
            }
            [names, options @ Value::Hash(_)] => Self::from_options(names, options, &OPTIONS[1..]),
            _ => Ok(Self {
                names: call.value(0).clone(),
                value_type: call.value(1).clone(),
                merge: merge(call.value(2))?,
                default: call.arguments.get(3).cloned(),
                mode: Mode::default(),
            }),
        }
    }

    fn from_options(names: &Value, options: &Value, known: &[&str]) -> Result<Self> {
        let mut given = options.as_hash().into_iter().flat_map(|options| options.keys()).filter_map(Value::as_str);
        if let Some(name) = given.find(|name| !known.contains(name)) {
            return Err(Error::new(format!("`lookup` has no option `{name}`")).suggest(name, known));
        }
        let option = |name| options.get(name).unwrap_or(&Value::Undef);
        let hash = |name| match option(name) {
            Value::Undef => Ok(None),
            Value::Hash(entries) => Ok(Some(entries.clone())),
            other => bail!("the option `{name}` of `lookup` expects a Hash, got {}", other.type_name()),
        };
        let value_type = option("value_type").clone();
        if !value_type.is_undef() && Type::of(&value_type).is_none() {
            bail!("the option `value_type` of `lookup` expects a Type, got {}", value_type.type_name());
        }
        let mode = Mode::with_values(hash("override")?, hash("default_values_hash")?);
        let default = options.get("default_value").cloned();
        Ok(Self { names: names.clone(), value_type, merge: merge(option("merge"))?, default, mode })
    }

    fn from_hiera(call: &Call, merge: Merge) -> Result<Self> {
        let mut arguments = call.arguments.iter().cloned();
        let names = arguments.next().unwrap_or_default();
        let default = if call.block.is_some() { None } else { arguments.next() };
        let extra = arguments.next().unwrap_or_default();
        let levels = extra.flattened().filter_map(Value::as_str).map(Str::from).collect();
        Ok(Self { names, merge: Some(merge), default, mode: Mode::legacy(levels), ..Self::default() })
    }

    fn answer(self, call: &mut Call) -> Result<Value> {
        let names = self.names.flattened().map(Value::as_str).collect::<Option<Vec<_>>>();
        let Some(names) = names else { bail!("`lookup` expects a name that is a String or an Array of them") };
        let found = hiera::first_of(call.evaluator, &names, self.merge.as_ref(), self.mode)?;
        let (origin, value) = match (found, self.default) {
            (Some(value), _) => ("the value found", value),
            (None, _) if call.block.is_some() => ("the default", call.yield_to([self.names.clone()])?),
            (None, Some(default)) => ("the default", default),
            (None, None) => return Err(hiera::no_value(call.evaluator, &names)),
        };
        match Type::of(&self.value_type).filter(|wanted| !wanted.is_instance(&value)) {
            Some(wanted) => {
                bail!("{origin} for `{}` has the wrong type: {}", names.join("`, `"), wanted.mismatch(&value))
            }
            None => Ok(value),
        }
    }
}

fn merge(given: &Value) -> Result<Option<Merge>> {
    (!given.is_undef()).then(|| Merge::parse(given)).transpose()
}

fn read_file(call: &Call, format: Format) -> Result<Value> {
    let path = call.value(0).get("path").and_then(Value::as_str).unwrap_or_default();
    let Some(data) = hiera::data_file(call.evaluator.environment(), path, format)? else {
        bail!("{path} does not exist")
    };
    Ok(if format == Format::Yaml && data.as_hash().is_none() { kukla_model::Hash::default().into() } else { data })
}
