//! The functions that ask Hiera.

use kukla_model::Str;
use kukla_model::value::Key;

use super::prelude::*;
use crate::hiera::{self, Format, LookupContext, Merge, Mode};
use crate::issue::Checked;
use crate::types::{Member, Size};

builtins!(
    /// The value that Hiera has for the first of some keys.
    #[example("lookup('absent', String, 'first', 'fallback')", "'fallback'")]
    fn lookup(
        evaluator: &mut Evaluator,
        names: Names,
        r#type: Option<&Type>,
        merge: Option<Strategy>,
        fallback: Option<Lambda<1>>,
    ) -> Result<Value> {
        let merge = merge.as_deref().map(Merge::parse).transpose()?;
        Request { value_type: r#type, merge, ..Request::new(&names, fallback.as_deref()) }.answer(evaluator)
    }

    #[overload]
    fn lookup_with_default(
        evaluator: &mut Evaluator,
        names: Names,
        r#type: Optional<&Type>,
        merge: Optional<Strategy>,
        default: &Value,
    ) -> Result<Value> {
        let merge = merge.0.as_deref().map(Merge::parse).transpose()?;
        Request { value_type: r#type.0, merge, default: Some(default), ..Request::new(&names, None) }.answer(evaluator)
    }

    #[overload]
    fn lookup_by_options(evaluator: &mut Evaluator, options: Options, fallback: Option<Lambda<1>>) -> Result<Value> {
        let names = options.get(&Key("name")).unwrap_or(&Value::Undef);
        Request::new(names, fallback.as_deref()).with_options(&options, &OPTIONS)?.answer(evaluator)
    }

    #[overload]
    fn lookup_with_options(
        evaluator: &mut Evaluator,
        names: Names,
        options: Options,
        fallback: Option<Lambda<1>>,
    ) -> Result<Value> {
        Request::new(&names, fallback.as_deref()).with_options(&options, &OPTIONS[1..])?.answer(evaluator)
    }

    /// Hiera 3's form of `lookup`, for the first value.
    #[example("hiera('absent', 1)", "1")]
    fn hiera(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
    ) -> Result<Value> {
        Request { default, ..Request::legacy(&key.into(), Merge::First, r#override, None) }.answer(evaluator)
    }

    #[overload]
    fn hiera_or_else(
        evaluator: &mut Evaluator,
        key: &str,
        r#override: Option<&Value>,
        fallback: Lambda<1>,
    ) -> Result<Value> {
        Request::legacy(&key.into(), Merge::First, r#override, Some(&fallback)).answer(evaluator)
    }

    /// Hiera 3's form of `lookup`, for a `unique` merge.
    #[example("hiera_array('absent', 1)", "1")]
    fn hiera_array(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
    ) -> Result<Value> {
        Request { default, ..Request::legacy(&key.into(), Merge::Unique, r#override, None) }.answer(evaluator)
    }

    #[overload]
    fn hiera_array_or_else(
        evaluator: &mut Evaluator,
        key: &str,
        r#override: Option<&Value>,
        fallback: Lambda<1>,
    ) -> Result<Value> {
        Request::legacy(&key.into(), Merge::Unique, r#override, Some(&fallback)).answer(evaluator)
    }

    /// Hiera 3's form of `lookup`, for a `hash` merge.
    #[example("hiera_hash('absent', 1)", "1")]
    fn hiera_hash(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
    ) -> Result<Value> {
        Request { default, ..Request::legacy(&key.into(), Merge::Hash, r#override, None) }.answer(evaluator)
    }

    #[overload]
    fn hiera_hash_or_else(
        evaluator: &mut Evaluator,
        key: &str,
        r#override: Option<&Value>,
        fallback: Lambda<1>,
    ) -> Result<Value> {
        Request::legacy(&key.into(), Merge::Hash, r#override, Some(&fallback)).answer(evaluator)
    }

    /// Includes the classes that all levels of Hiera list under a key.
    #[example("class a {}\nhiera_include('absent', ['a'])\ndefined(Class['a'])", "true")]
    fn hiera_include(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
    ) -> Result<Value> {
        let classes =
            Request { default, ..Request::legacy(&key.into(), Merge::Unique, r#override, None) }.answer(evaluator)?;
        include_found(evaluator, classes)
    }

    #[overload]
    fn hiera_include_or_else(
        evaluator: &mut Evaluator,
        key: &str,
        r#override: Option<&Value>,
        fallback: Lambda<1>,
    ) -> Result<Value> {
        let classes = Request::legacy(&key.into(), Merge::Unique, r#override, Some(&fallback)).answer(evaluator)?;
        include_found(evaluator, classes)
    }

    /// The Hiera backend for YAML files, for a backend of your own to call.
    fn yaml_data(environment: &Environment, options: FileOptions, _context: &LookupContext) -> Result<Value> {
        let data = read_file(environment, &options, Format::Yaml)?;
        Ok(if data.as_hash().is_some() { data } else { Hash::default().into() })
    }

    /// The Hiera backend for JSON files, for a backend of your own to call.
    fn json_data(environment: &Environment, options: FileOptions, _context: &LookupContext) -> Result<Value> {
        read_file(environment, &options, Format::Json)
    }

    /// The Hiera backend for HOCON files, for a backend of your own to call.
    fn hocon_data(environment: &Environment, options: FileOptions, _context: &LookupContext) -> Result<Value> {
        read_file(environment, &options, Format::Hocon)
    }

    /// The Hiera backend for eyaml files, for a backend of your own to call.
    fn eyaml_lookup_key(
        evaluator: &mut Evaluator,
        key: NonEmpty<&str>,
        options: HashOf<NonEmpty<&str>, &Value>,
        _context: &LookupContext,
    ) -> Result<Value> {
        hiera::eyaml_lookup_key(evaluator, key.0, &Hash::clone(&options).into())
    }
);

type Names<'a> = Variant<'a, &'a str, ArrayOf<'a, &'a str>>;
type Strategy<'a> = Variant<'a, NonEmpty<&'a str>, &'a Hash>;
type Options<'a> = HashOf<'a, &'a str, &'a Value>;

instances! {
    FileOptions = {
        let value = Type::String(Size { from: Some(1), to: None });
        Type::Struct([Member { name: "path".into(), required: true, value }].into())
    };
}

impl<'a> Argument<'a> for &'a LookupContext {
    fn ty() -> Type {
        Type::builtin("Puppet::LookupContext").unwrap_or(Type::Any)
    }

    fn read(value: &'a Value) -> Option<Self> {
        value.as_rich()
    }
}

const OPTIONS: [&str; 6] = ["name", "value_type", "merge", "default_value", "default_values_hash", "override"];

/// A call in any of the many forms.
struct Request<'a> {
    /// One key, or an array of them.
    names: &'a Value,
    value_type: Option<&'a Type>,
    merge: Option<Merge>,
    default: Option<&'a Value>,
    fallback: Option<&'a Block<'a>>,
    mode: Mode,
}

impl<'a> Request<'a> {
    fn new(names: &'a Value, fallback: Option<&'a Block<'a>>) -> Self {
        Self { names, value_type: None, merge: None, default: None, fallback, mode: Mode::default() }
    }

    fn legacy(key: &'a Value, merge: Merge, top_levels: Option<&Value>, fallback: Option<&'a Block<'a>>) -> Self {
        let levels = top_levels.into_iter().flat_map(Value::flattened).filter_map(Value::as_str).map(Str::from);
        Self { merge: Some(merge), mode: Mode::legacy(levels.collect()), ..Self::new(key, fallback) }
    }

    fn with_options(self, options: &'a Hash, known: &[&str]) -> Result<Self> {
        if let Some(name) = options.keys().filter_map(Value::as_str).find(|name| !known.contains(name)) {
            return Err(Error::new(format!("`lookup` has no option `{name}`")).suggest(name, known));
        }
        let option = |name| options.get(&Key(name)).filter(|value| !value.is_undef());
        let misfit = |name, kind, value: &Value| {
            Error::new(format!("the option `{name}` of `lookup` expects a {kind}, got {}", value.type_name()))
        };
        let hash = |name| match option(name) {
            None => Ok(None),
            Some(Value::Hash(entries)) => Ok(Some(entries.clone())),
            Some(other) => Err(misfit(name, "Hash", other)),
        };
        let value_type = option("value_type").map(|ty| Type::of(ty).ok_or_else(|| misfit("value_type", "Type", ty)));
        Ok(Self {
            value_type: value_type.transpose()?,
            mode: Mode::with_values(hash("override")?, hash("default_values_hash")?),
            merge: option("merge").map(Merge::parse).transpose()?,
            default: options.get(&Key("default_value")),
            ..self
        })
    }

    fn answer(self, evaluator: &mut Evaluator) -> Result<Value> {
        let names = self.names.flattened().map(Value::as_str).collect::<Option<Vec<_>>>();
        let Some(names) = names else { bail!("`lookup` expects a name that is a String or an Array of them") };
        let found = hiera::first_of(evaluator, &names, self.merge.as_ref(), self.mode)?;
        let checked = if found.is_some() { Checked::FoundValue } else { Checked::DefaultValue };
        let (origin, value) = match (found, self.fallback, self.default) {
            (Some(value), ..) => ("the value found", value),
            (None, Some(fallback), _) => ("the default", evaluator.call_block(fallback, [self.names.clone()])?),
            (None, None, Some(default)) => ("the default", default.clone()),
            (None, None, None) => return Err(hiera::no_value(evaluator, &names)),
        };
        match self.value_type.filter(|wanted| !wanted.is_instance(&value)) {
            Some(wanted) => Err(wanted.refusal(
                &format!("{origin} for `{}` has the wrong type:", names.join("`, `")),
                checked,
                &value,
            )),
            None => Ok(value),
        }
    }
}

fn include_found(evaluator: &mut Evaluator, classes: Value) -> Result<Value> {
    match classes {
        Value::Undef => bail!("there are no classes to include: the value is undef"),
        Value::Array(classes) if classes.is_empty() => Ok(Value::Undef),
        classes => evaluator.call_function("include", vec![classes]),
    }
}

fn read_file(environment: &Environment, options: &Value, format: Format) -> Result<Value> {
    let path = options.get("path").and_then(Value::as_str).unwrap_or_default();
    hiera::data_file(environment, path, format)?.ok_or_else(|| Error::new(format!("{path} does not exist")))
}
