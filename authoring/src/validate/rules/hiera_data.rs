//! Hiera's configuration or data is invalid, or a key names a class but none of its parameters.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::error::Severity;
use kukla_compiler::hiera::{Format, LayerName, holdings};
use kukla_compiler::source::{Source, Span};
use kukla_compiler::{Error, memo_table};
use kukla_model::names::split_last;
use kukla_model::{Set, Str, Value, yaml};

use super::Rule;
use super::missing_file::absent_from_module;
use crate::validate::check::Check;
use crate::validate::survey::{Content, layers};

pub const RULE: Rule = Rule {
    file,
    ..Rule::new(
        "hiera-data",
        "Hiera's configuration or data is invalid, or a key names a class but none of its parameters.",
    )
};

fn file(check: &mut Check) {
    let start = check.at(Span::default());
    let fault = match check.file.content {
        Content::HieraConfiguration => holdings(check.environment, &layer(check)).err().map(|it| it.at(start)),
        Content::Data(Format::Yaml) => return yaml_data(check),
        Content::Data(format) => {
            let start = censored(&check.file.source, &[]).at(Span::default());
            format.parse(&check.file.source.text).err().map(|fault| fault.at(start))
        }
        _ => None,
    };
    if let Some(fault) = fault {
        check.report(Severity::Error, fault);
    }
}

fn layer(check: &Check) -> LayerName {
    match check.module() {
        Some(module) => LayerName::Module(module.name.clone()),
        None if check.environment.settings().hiera_config.as_deref() == Some(check.file.path()) => LayerName::Global,
        None => LayerName::Environment,
    }
}

fn yaml_data(check: &mut Check) {
    let source = &check.file.source;
    let document = match yaml::load_document(&source.text) {
        Ok(document) => document,
        Err(fault) => {
            let place = censored(source, &[]).at(Span::new(fault.offset, fault.offset));
            return check.report(Severity::Error, Error::new(format!("invalid YAML: {}", fault.message)).at(place));
        }
    };
    let shown = censored(source, &document.keys.iter().map(|(_, range)| range.clone()).collect_vec());
    if !matches!(document.value, Value::Hash(_) | Value::Undef | Value::Bool(false)) {
        check.report(Severity::Warning, Error::new("this file does not hold a hash").at(shown.at(Span::default())));
    }
    for (key, range) in &document.keys {
        let default = document.value.get(key).and_then(Value::as_str).filter(|_| check.module().is_some());
        if let Some(fault) = idle_key(check, key).or_else(|| absent_from_module(check, default?)) {
            check.report(Severity::Warning, fault.at(shown.at(Span::new(range.start, range.end))));
        }
    }
}

/// Only ever a warning, since `lookup` may ask for any key.
fn idle_key(check: &Check, key: &str) -> Option<Error> {
    let (name, _) = split_last(key)?;
    let class = check.class(name).ok()??;
    let keys = class.parameters.iter().map(|parameter| format!("{}::{}", class.name, parameter.name));
    if keys.clone().any(|known| known == key) || check.survey.usage.is_looked_up(key) {
        return None;
    }
    let modules = check.module().map(|own| own.name.as_str()).into_iter().chain(name.split("::").next());
    let mut layers = layers(None).chain(modules.map(|module| LayerName::Module(module.into())));
    if interpolated_keys(&check.file.source.text).contains(&key) || layers.any(|it| is_interpolated(check, &it, key)) {
        return None;
    }
    let error = Error::new(format!("`{key}` is not a parameter of class `{}`", class.name));
    Some(match keys.clone().find(|known| known.eq_ignore_ascii_case(key)) {
        Some(known) => error.help(format!("`{known}` differs only by case")).correct(key, &known),
        None => error.suggest(key, keys),
    })
}

memo_table!(Interpolated: LayerName => Arc<Set<Str>>);

fn is_interpolated(check: &Check, layer: &LayerName, key: &str) -> bool {
    let environment = check.environment;
    let gather = || {
        let held = holdings(environment, layer)?;
        let sources = held.files.keys().filter_map(|path| environment.read(path).ok()?).collect_vec();
        Ok(Arc::new(sources.iter().flat_map(|source| interpolated_keys(&source.text)).map(Str::from).collect()))
    };
    environment.memo::<Interpolated>(layer, gather).is_ok_and(|keys| keys.contains(key))
}

/// The keys in `%{lookup('key')}`, `%{alias('key.part')}` and `%{hiera('key')}`, however the file quotes them.
fn interpolated_keys(text: &str) -> impl Iterator<Item = &str> {
    text.split("%{").skip(1).filter_map(|rest| {
        let (function, argument) = rest.split_once('(')?;
        let is_quote = |it: char| "'\"\\".contains(it);
        let key = argument.trim_start_matches(is_quote).split(|it| is_quote(it) || it == '.').next();
        key.filter(|_| matches!(function.trim(), "lookup" | "alias" | "hiera"))
    })
}

/// Data holds secrets, so a finding shows the file with all but its keys blanked out.
fn censored(source: &Source, keys: &[Range<usize>]) -> Arc<Source> {
    let mut bytes = source.text.bytes().map(|byte| if byte == b'\n' { byte } else { b' ' }).collect_vec();
    for range in keys {
        if let (Some(blank), Some(key)) = (bytes.get_mut(range.clone()), source.text.get(range.clone())) {
            blank.copy_from_slice(key.as_bytes());
        }
    }
    Source::new(source.path.clone(), String::from_utf8_lossy(&bytes))
}
