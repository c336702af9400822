//! `lookup_options`: what the data says about how its own keys are merged and converted.
//!
//! They are read once per compile. The site's options win over a module's, key by key.

use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::value::Key;
use kukla_model::{Hash, Map, Str, Value};

use super::Host;
use super::key::DottedKey;
use super::layer::LayerId;
use super::search::{Search, refuse_recursion};
use super::{Merge, Mode, trace};
use crate::{Error, Result, bail, memo_table};

pub const LOOKUP_OPTIONS: &str = "lookup_options";

memo_table!(Patterns: Str => Regex);

#[derive(Default)]
pub struct Cache {
    site: Option<Options>,
    modules: Map<Str, Options>,
    module_defaults: Map<Str, Options>,
    has_faulty_merge: bool,
}

impl Cache {
    /// Whether no option that has been read would fail the lookup of a key that is in no file.
    pub fn are_sound(&self) -> bool {
        !self.has_faulty_merge
    }
}

#[derive(Default)]
struct Options {
    entries: Arc<Hash>,
    /// The entries whose keys start with `^`.
    patterns: Vec<(Regex, Value)>,
}

/// The options of a key: a hash, or undef.
pub fn for_key(host: &mut impl Host, key: &DottedKey) -> Result<Value> {
    if host.hiera().options.site.is_none() {
        host.hiera_mut().options.site = Some(read(host, None, site_options)?);
    }
    let module = key.module().filter(|_| !host.hiera().mode.global_only);
    if let Some(module) = module.filter(|module| !host.hiera().options.modules.contains_key(*module)) {
        let layer = LayerId::Module(module);
        let options = read(host, Some(module), |host, search| Search { layer, ..search }.run(host))?;
        host.hiera_mut().options.modules.insert(module.into(), options);
    }
    let cache = &host.hiera().options;
    select(cache.site.as_ref(), module.and_then(|module| cache.modules.get(module)), key.root)
}

/// The options that a module's `default_hierarchy` has for a key.
pub fn for_default(host: &mut impl Host, module: &str, key: &DottedKey) -> Result<Value> {
    if !host.hiera().options.module_defaults.contains_key(module) {
        let layer = LayerId::Module(module);
        let find = |host: &mut _, search: Search| Search { layer, ..search }.run_in_defaults(host);
        let options = read(host, Some(module), find)?;
        host.hiera_mut().options.module_defaults.insert(module.into(), options);
    }
    select(None, host.hiera().options.module_defaults.get(module), key.root)
}

/// An exact key comes before any pattern. The module's patterns are tried first, but the site can restate them.
fn select(site: Option<&Options>, module: Option<&Options>, key: &str) -> Result<Value> {
    let entry = |name: &str| site.into_iter().chain(module).find_map(|options| options.entries.get(&Key(name)));
    if let Some(exact) = entry(key).filter(|options| !options.is_undef()) {
        return Ok(exact.clone());
    }
    for (pattern, name) in module.into_iter().chain(site).flat_map(|options| &options.patterns) {
        if pattern.is_match(key)? {
            return Ok(name.as_str().and_then(entry).cloned().unwrap_or_default());
        }
    }
    Ok(Value::Undef)
}

fn site_options(host: &mut impl Host, search: Search) -> Result<Option<Value>> {
    let layers = [LayerId::Global, LayerId::Environment].into_iter();
    search.merge.fold(layers, |layer| Ok(Search { layer, ..search }.run(host)?.filter(|found| !found.is_undef())))
}

fn read<H: Host>(
    host: &mut H,
    module: Option<&str>,
    find: impl FnOnce(&mut H, Search) -> Result<Option<Value>>,
) -> Result<Options> {
    refuse_recursion(host, LOOKUP_OPTIONS)?;
    let search = Search { layer: LayerId::Global, key: &DottedKey::parse(LOOKUP_OPTIONS)?, merge: &Merge::Hash };
    let mode = Mode { overrides: None, defaults: None, ..host.hiera().mode.clone() };
    let found = trace::untraced(host, |host| super::switch_mode(host, mode, |it| find(it, search)))?;
    let entries = match found.unwrap_or_default() {
        Value::Undef => return Ok(Options::default()),
        Value::Hash(entries) => entries,
        other => bail!("`lookup_options` must be a Hash, got {}", other.type_name()),
    };
    host.hiera_mut().options.has_faulty_merge |= entries.values().any(|options| merge(options).is_err());
    let mut patterns = Vec::new();
    for key in entries.keys() {
        let Some(name) = key.as_str() else { bail!("a key of `lookup_options` must be a String, got {key:?}") };
        let pattern = name.strip_prefix('^');
        let is_inside =
            |module| pattern.unwrap_or(name).strip_prefix(module).is_some_and(|rest| rest.starts_with("::"));
        if let Some(module) = module.filter(|module| !is_inside(*module)) {
            bail!("the `lookup_options` of module `{module}` name `{name}`, which does not start with `{module}::`");
        }
        if pattern.is_some() {
            patterns.push((host.environment().memo::<Patterns>(name, || Ok(Regex::new(name)?))?, key.clone()));
        }
    }
    Ok(Options { entries, patterns })
}

pub fn merge(options: &Value) -> Result<Option<Merge>> {
    options.get("merge").filter(|merge| merge.is_truthy()).map(Merge::parse).transpose()
}

/// Applies `convert_to`, which is a type's name, or an array of that and more arguments for `new`.
pub fn convert(host: &mut impl Host, options: &Value, key: &str, value: Value) -> Result<Value> {
    let Some(target) = options.get("convert_to").filter(|target| !target.is_undef()) else { return Ok(value) };
    let parts = target.as_array().unwrap_or(std::slice::from_ref(target));
    let Some((name, extra)) = parts.split_first() else { bail!("the `convert_to` of `{key}` names no type") };
    let in_context = |error: Error| error.note(format!("while applying the `convert_to` option of `{key}`"));
    let target = match name.as_str() {
        Some(text) => Value::rich(host.parse_type(text).map_err(in_context)?),
        None => name.clone(),
    };
    let arguments = [target, value].into_iter().chain(extra.iter().cloned()).collect();
    host.call_function("new", arguments).map_err(in_context)
}
