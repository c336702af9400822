//! Reading and writing JSON, YAML and HOCON. Text that does not parse goes to Ruby, whose parsers have the last word.

use kukla_model::Value;
use kukla_ruby::format::{self, JsonLayout, YamlLayout};

use super::decline;
use crate::Result;
use crate::functions::{Builtin, Call, Signatures};
use crate::hiera::{self, Format};

pub static ALL: &[&Builtin] = &[
    &TO_JSON,
    &TO_JSON_PRETTY,
    &TO_YAML,
    &PARSEJSON,
    &PARSEYAML,
    &PARSEHOCON,
    &LOADJSON,
    &LOADYAML,
    &LOAD_MODULE_METADATA,
];

static TO_JSON: Builtin = Builtin {
    name: "to_json",
    signatures: Signatures::new(&["Data $data"]),
    summary: "Writes JSON on one line.",
    example: ("to_json({ 'a' => [1, undef] })", r#"'{"a":[1,null]}'"#),
    run: |call| format::to_json(call.value(0), JsonLayout::COMPACT).map(Value::from).map_err(|_| decline()),
};

static TO_JSON_PRETTY: Builtin = Builtin {
    name: "to_json_pretty",
    signatures: Signatures::new(&[
        "Variant[Hash[ScalarData, Data], Array[Data]] $data, Optional[Boolean] $skip_undef?",
    ]),
    summary: "Writes indented JSON, perhaps without the undef values of the outermost level.",
    example: ("to_json_pretty([1, undef], true)", r#""[\n  1\n]\n""#),
    run: |call| {
        super::require_version(call, (6, 0))?;
        let data =
            if call.value(1).is_truthy() { super::hashes::without_undef(call.value(0)) } else { call.value(0).clone() };
        format::to_json(&data, JsonLayout::PRETTY).map(|json| (json + "\n").into()).map_err(|_| decline())
    },
};

static TO_YAML: Builtin = Builtin {
    name: "to_yaml",
    signatures: Signatures::new(&[
        "Data $data, Hash[Enum['indentation', 'line_width'], Integer[-1, 100000]] $options?",
    ]),
    summary: "Writes YAML.",
    example: ("to_yaml({ 'a' => 1 })", r#""---\na: 1\n""#),
    run: |call| {
        if call.arguments.len() > 1 {
            super::require_current(call)?;
        }
        let option = |name| call.value(1).get(name)?.as_int().map(|number| number as i32);
        let layout = YamlLayout { indentation: option("indentation"), line_width: option("line_width") };
        format::to_yaml(call.value(0), layout).map(Value::from).map_err(|_| decline())
    },
};

static PARSEJSON: Builtin = Builtin {
    name: "parsejson",
    signatures: Signatures::new(&["String $text, Any $default?"]),
    summary: "Reads JSON, or gives a default.",
    example: (r#"parsejson('{"a": 1}')"#, "{ 'a' => 1 }"),
    run: |call| parse(call, Format::Json),
};

static PARSEYAML: Builtin = Builtin {
    name: "parseyaml",
    signatures: Signatures::new(&["String $text, Any $default?"]),
    summary: "Reads YAML, or gives a default.",
    example: ("parseyaml('a: 1')", "{ 'a' => 1 }"),
    run: |call| parse(call, Format::Yaml),
};

static PARSEHOCON: Builtin = Builtin {
    name: "parsehocon",
    signatures: Signatures::new(&["String $text, Any $default?"]),
    summary: "Reads HOCON, or gives a default.",
    example: ("parsehocon('a = 1')", "{ 'a' => 1 }"),
    run: |call| Format::Hocon.parse(call.str(0)?).map_err(|_| decline()),
};

static LOADJSON: Builtin = Builtin {
    name: "loadjson",
    signatures: Signatures::new(&["String $path, Any $default?"]),
    summary: "Reads a JSON file, or gives a default.",
    example: ("loadjson('/no/such/file', 1)", "1"),
    run: |call| load(call, Format::Json),
};

static LOADYAML: Builtin = Builtin {
    name: "loadyaml",
    signatures: Signatures::new(&["String $path, Any $default?"]),
    summary: "Reads a YAML file, or gives a default.",
    example: ("loadyaml('/no/such/file', 1)", "1"),
    run: |call| load(call, Format::Yaml),
};

static LOAD_MODULE_METADATA: Builtin = Builtin {
    name: "load_module_metadata",
    signatures: Signatures::new(&["String $module, Any $may_be_missing?"]),
    summary: "The content of a module's metadata.json.",
    example: ("load_module_metadata('stdlib')['name']", "'puppetlabs-stdlib'"),
    run: |call| super::metadata(call.evaluator.environment(), call.str(0)?).ok_or_else(decline),
};

fn parse(call: &Call, format: Format) -> Result<Value> {
    let text = call.str(0)?;
    require_plain(text, format)?;
    or_default(call, format.parse(text).map_err(|_| decline())?)
}

fn load(call: &mut Call, format: Format) -> Result<Value> {
    let (environment, path) = (call.evaluator.environment(), call.str(0)?);
    if !path.starts_with('/') {
        return Err(decline());
    }
    let Some(source) = environment.read(path).map_err(|_| decline())? else {
        super::require_current(call)?;
        call.evaluator.warn(format!("Can't load '{path}' File does not exist!"));
        return Ok(call.take(1));
    };
    require_plain(&source.text, format)?;
    or_default(call, hiera::data_file(environment, path, format).map_err(|_| decline())?.unwrap_or_default())
}

fn or_default(call: &Call, value: Value) -> Result<Value> {
    if hiera::fault(&value).is_some() {
        return Err(decline());
    }
    Ok(if value.is_truthy() { value } else { call.value(1).clone() })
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
