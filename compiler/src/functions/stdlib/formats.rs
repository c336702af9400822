//! Reading and writing JSON, YAML and HOCON. Text that does not parse goes to Ruby, whose parsers have the last word.

use kukla_model::value::Key;
use kukla_ruby::format::{self, JsonLayout, YamlLayout};

use super::hashes::without_undef;
use super::{decline, require_current, require_version};
use crate::functions::prelude::*;
use crate::hiera::{self, Format};
use crate::types::Bounds;

builtins!(
    /// Writes JSON on one line.
    #[example("to_json({ 'a' => [1, undef] })", r#"'{"a":[1,null]}'"#)]
    fn to_json(data: Data) -> Result<String> {
        format::to_json(&data, JsonLayout::COMPACT).map_err(|_| decline())
    }

    /// Writes indented JSON, perhaps without the undef values of the outermost level.
    #[example("to_json_pretty([1, undef], true)", r#""[\n  1\n]\n""#)]
    fn to_json_pretty(
        environment: &Environment,
        data: Variant<HashOf<ScalarData, Data>, ArrayOf<Data>>,
        skip_undef: Option<Optional<bool>>,
    ) -> Result<String> {
        require_version(environment, (6, 0))?;
        let data = if let Some(Optional(Some(true))) = skip_undef { without_undef(&data) } else { Value::clone(&data) };
        Ok(format::to_json(&data, JsonLayout::PRETTY).map_err(|_| decline())? + "\n")
    }

    /// Writes YAML.
    #[example("to_yaml({ 'a' => 1 })", r#""---\na: 1\n""#)]
    fn to_yaml(environment: &Environment, data: Data, options: Option<HashOf<YamlOption, Columns>>) -> Result<String> {
        if options.is_some() {
            require_current(environment)?;
        }
        let option = |name| options.as_ref()?.get(&Key(name))?.as_int().map(|number| number as i32);
        let layout = YamlLayout { indentation: option("indentation"), line_width: option("line_width") };
        format::to_yaml(&data, layout).map_err(|_| decline())
    }

    /// Reads JSON, or gives a default.
    #[example(r#"parsejson('{"a": 1}')"#, "{ 'a' => 1 }")]
    fn parsejson(text: &str, default: Option<&Value>) -> Result<Value> {
        parse(text, Format::Json, default)
    }

    /// Reads YAML, or gives a default.
    #[example("parseyaml('a: 1')", "{ 'a' => 1 }")]
    fn parseyaml(text: &str, default: Option<&Value>) -> Result<Value> {
        parse(text, Format::Yaml, default)
    }

    /// Reads HOCON, or gives a default.
    #[example("parsehocon('a = 1')", "{ 'a' => 1 }")]
    fn parsehocon(text: &str, _default: Option<&Value>) -> Result<Value> {
        Format::Hocon.parse(text).map_err(|_| decline())
    }

    /// Reads a JSON file, or gives a default.
    #[example("loadjson('/no/such/file', 1)", "1")]
    fn loadjson(evaluator: &mut Evaluator, path: &str, default: Option<&Value>) -> Result<Value> {
        load(evaluator, path, Format::Json, default)
    }

    /// Reads a YAML file, or gives a default.
    #[example("loadyaml('/no/such/file', 1)", "1")]
    fn loadyaml(evaluator: &mut Evaluator, path: &str, default: Option<&Value>) -> Result<Value> {
        load(evaluator, path, Format::Yaml, default)
    }

    /// The content of a module's metadata.json.
    #[example("load_module_metadata('stdlib')['name']", "'puppetlabs-stdlib'")]
    fn load_module_metadata(environment: &Environment, module: &str, _may_be_missing: Option<&Value>) -> Result<Value> {
        super::metadata(environment, module).ok_or_else(decline)
    }
);

choices!(YamlOption { Indentation = "indentation", LineWidth = "line_width" });

instances! {
    Columns = Type::Integer(Bounds { from: Some(-1), to: Some(100_000) });
}

fn parse(text: &str, format: Format, default: Option<&Value>) -> Result<Value> {
    require_plain(text, format)?;
    or_default(default, format.parse(text).map_err(|_| decline())?)
}

fn load(evaluator: &mut Evaluator, path: &str, format: Format, default: Option<&Value>) -> Result<Value> {
    let environment = evaluator.environment();
    if !path.starts_with('/') {
        return Err(decline());
    }
    let Some(source) = environment.read(path).map_err(|_| decline())? else {
        require_current(environment)?;
        evaluator.warn(format!("Can't load '{path}' File does not exist!"));
        return Ok(default.cloned().into());
    };
    require_plain(&source.text, format)?;
    or_default(default, hiera::data_file(environment, path, format).map_err(|_| decline())?.unwrap_or_default())
}

fn or_default(default: Option<&Value>, value: Value) -> Result<Value> {
    if hiera::fault(&value).is_some() {
        return Err(decline());
    }
    Ok(if value.is_truthy() { value } else { default.cloned().into() })
}

/// Ruby keeps symbols as keys here, and whether it follows aliases depends on its version.
fn require_plain(text: &str, format: Format) -> Result<()> {
    let words = || text.split([' ', '\t', '\n', '[', '{', ',']).filter(|word| word.len() > 1);
    if format == Format::Yaml && words().any(|word| word.starts_with([':', '&', '!'])) {
        Err(decline())
    } else {
        Ok(())
    }
}
