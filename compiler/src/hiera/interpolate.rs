//! `%{...}` in data and in `hiera.yaml`. What a variable or a lookup gives is interpolated in its turn.
//!
//! No error here quotes the text around the braces, which may have been decrypted.

use kukla_model::settings::Dialect;
use kukla_model::{Hash, Str, Value};

use super::Host;
use super::key::DottedKey;
use super::{Mode, search};
use crate::{Result, bail};

/// Collections within collections and lookups within lookups, counted together.
const MAX_DEPTH: usize = 300;
/// The text that one lookup may make. Each `%{...}` counts as 1 KiB, so that aliases which multiply end too.
const MAX_BYTES: usize = 128 << 20;
pub const BYTES_PER_EXPRESSION: usize = 1 << 10;

#[derive(Default)]
pub struct Budget {
    depth: usize,
    bytes: usize,
}

impl Budget {
    pub fn enter(&mut self) -> Result<()> {
        match self.depth {
            0 => self.bytes = 0,
            MAX_DEPTH => bail!("Hiera data and its interpolations are nested more than {MAX_DEPTH} deep"),
            _ => {}
        }
        self.depth += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            bail!("interpolations in Hiera data expand to more than {} MiB", MAX_BYTES >> 20);
        }
        Ok(())
    }
}

/// A variable that a hierarchy was made from, and the value that it had.
pub type Dependency = (Str, Value);

/// Interpolates a value from the data.
pub fn interpolate(host: &mut impl Host, value: &Value) -> Result<Value> {
    Interpolator { host, config: None }.value(value)
}

/// Whether interpolation leaves this value as it is.
pub fn is_literal(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.contains("%{"),
        Value::Array(items) => items.iter().all(is_literal),
        Value::Hash(entries) => entries.iter().all(|(key, value)| is_literal(key) && is_literal(value)),
        _ => true,
    }
}

pub struct Interpolator<'a, H> {
    pub host: &'a mut H,
    /// Set in `hiera.yaml`, where only variables may be used.
    pub config: Option<ConfigScope>,
}

#[derive(Default)]
pub struct ConfigScope {
    pub dependencies: Vec<Dependency>,
    /// The variable of a `mapped_paths`.
    pub mapped: Option<(Str, Value)>,
    /// Whether the text is a path, a glob or a URI of version 5.
    pub is_location: bool,
}

impl<H: Host> Interpolator<'_, H> {
    pub fn set_is_location(&mut self, is_location: bool) {
        if let Some(config) = &mut self.config {
            config.is_location = is_location;
        }
    }

    pub fn value(&mut self, value: &Value) -> Result<Value> {
        match value {
            Value::String(text) if text.contains("%{") => self.deeper(|this| this.text(text)),
            Value::Array(items) => {
                self.deeper(|this| Ok(items.iter().map(|item| this.value(item)).collect::<Result<Vec<_>>>()?.into()))
            }
            Value::Hash(entries) => self.deeper(|this| {
                let entries = entries.iter().map(|(key, value)| Ok((this.value(key)?, this.value(value)?)));
                Ok(entries.collect::<Result<Hash>>()?.into())
            }),
            _ => Ok(value.clone()),
        }
    }

    pub fn string(&mut self, text: &Str) -> Result<Str> {
        self.value(&text.clone().into()).map(|value| crate::values::text(&value))
    }

    fn deeper(&mut self, run: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        self.host.hiera_mut().budget.enter()?;
        let result = run(self);
        self.host.hiera_mut().budget.leave();
        result
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.host.hiera_mut().budget.spend(bytes)
    }

    fn text(&mut self, subject: &str) -> Result<Value> {
        let mut output = String::new();
        let mut rest = subject;
        while let Some((before, opened)) = rest.split_once("%{")
            && let Some((inside, after)) = opened.split_once('}')
        {
            self.spend(BYTES_PER_EXPRESSION)?;
            let (method, argument) = self.method_call(inside.trim())?;
            if method == "alias" {
                if subject.len() != inside.len() + "%{}".len() {
                    bail!("`%{{alias('{argument}')}}` must be the whole string");
                }
                let value = self.lookup(argument)?;
                return self.spend(size(&value)).map(|()| value);
            }
            let text = self.expression(method, argument)?;
            self.spend(before.len() + text.len())?;
            output.extend([before, &text]);
            rest = after;
        }
        self.spend(rest.len())?;
        Ok((output + rest).into())
    }

    /// Splits `method('argument')`. Anything else is the name of a variable.
    fn method_call<'t>(&self, expression: &'t str) -> Result<(&'t str, &'t str)> {
        let call = expression.strip_suffix(')').and_then(|call| call.split_once('(')).and_then(|(method, quoted)| {
            let unquote = |quote| quoted.strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains(quote));
            let argument = ['"', '\''].into_iter().find_map(unquote).filter(|argument| !argument.is_empty())?;
            let is_word = !method.is_empty() && method.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            is_word.then_some((method, argument))
        });
        if let (Some((method, _)), Some(_)) = (call, &self.config) {
            bail!("`%{{{method}(...)}}` is not allowed in hiera.yaml, which can use only variables");
        }
        Ok(call.unwrap_or(("", expression)))
    }

    fn expression(&mut self, method: &str, argument: &str) -> Result<Str> {
        let (value, prefix) = match (method, argument) {
            ("", "" | "::" | "\"\"" | "''" | "\"::\"" | "'::'") => return Ok(Str::new()),
            ("" | "scope", name) => (self.variable(name)?, "scope:"),
            ("lookup" | "hiera", key) => (self.lookup(key)?, ""),
            ("literal", text) => (text.into(), ""),
            _ => bail!("unknown interpolation method `{method}`; there are alias, hiera, literal, lookup and scope"),
        };
        let value = if is_literal(&value) { value } else { self.again(&value, &format!("{prefix}{argument}"))? };
        Ok(kukla_ruby::format::to_s(&value))
    }

    fn again(&mut self, value: &Value, name: &str) -> Result<Value> {
        search::refuse_recursion(self.host, name)?;
        self.host.hiera_mut().in_progress.push(name.into());
        let result = self.value(value);
        self.host.hiera_mut().in_progress.pop();
        result
    }

    /// A key that is not found is the empty string.
    fn lookup(&mut self, key: &str) -> Result<Value> {
        let mode = Mode { in_version_3: false, ..self.host.hiera().mode.clone() };
        Ok(super::first_of(self.host, &[key], None, mode)?.unwrap_or_else(|| "".into()))
    }

    pub fn variable(&mut self, name: &str) -> Result<Value> {
        let key = DottedKey::parse(name)?;
        let root = self.facts_for(&key).map_or_else(|| self.root_variable(key.root), Ok)?;
        Ok(key.dig(&root)?.cloned().unwrap_or_default())
    }

    fn facts_for(&self, key: &DottedKey) -> Option<Value> {
        let facts = self.host.facts_for_key(key.root, key.segments.first()?.as_str()?)?;
        let is_mapped = self.config.iter().flat_map(|config| &config.mapped).any(|(name, _)| name == key.root);
        (!is_mapped && self.host.hiera().mode.override_of(key.root).is_none()).then_some(facts)
    }

    fn root_variable(&mut self, name: &str) -> Result<Value> {
        let mode = &self.host.hiera().mode;
        let Some(config) = &mut self.config else {
            let found = mode.override_of(name).or_else(|| scope_variable(self.host, name));
            return match found.or_else(|| mode.default_of(name)) {
                Some(value) => Ok(value),
                None => self.host.doubt(|| unknown_variable(name, "Hiera data")).map(|()| Value::Undef),
            };
        };
        if let Some((_, value)) = config.mapped.as_ref().filter(|(mapped, _)| mapped == name) {
            return Ok(value.clone());
        }
        let found = scope_variable(self.host, name);
        let is_fixed =
            found.is_some() && (name.starts_with("::") || matches!(name, "facts" | "trusted" | "server_facts"));
        if !is_fixed && !config.dependencies.iter().any(|(known, _)| known == name) {
            config.dependencies.push((name.into(), found.clone().unwrap_or_default()));
        }
        let is_doubtful = match self.host.environment().settings().compatibility {
            Dialect::Three => false,
            Dialect::Seven => true,
            // Puppet 8 is strict by default, and exempts these so that a hierarchy can still have optional levels.
            Dialect::Eight => !config.is_location,
        };
        if found.is_none() && is_doubtful {
            self.host.doubt(|| unknown_variable(name, "hiera.yaml"))?;
        }
        Ok(found.unwrap_or_default())
    }
}

/// The bytes of a value, were its shared parts written out.
fn size(value: &Value) -> usize {
    size_of::<Value>()
        + match value.unwrapped() {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Hash(entries) => entries.iter().map(|(key, value)| size(key) + size(value)).sum(),
            _ => 0,
        }
}

fn unknown_variable(name: &str, place: &str) -> String {
    format!("unknown variable `${name}` in {place}")
}

/// A variable of the running code, or one of those that Hiera 3 adds.
pub fn scope_variable(host: &impl Host, name: &str) -> Option<Value> {
    let is_version_3 = host.hiera().mode.in_version_3;
    let found = match name {
        "calling_class" if is_version_3 => Some(host.current_class().into()),
        "calling_class_path" if is_version_3 => Some(host.current_class().map(|class| class.replace("::", "/")).into()),
        "calling_module" if is_version_3 => return scope_variable(host, "module_name"),
        _ => host.variable(name),
    };
    found.map(|value| if is_version_3 && value.as_str() == Some("") { Value::Undef } else { value })
}
