//! Reads a resource's parameters as the kinds that types need.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::catalog::{Resource, capitalize_segments};
use kukla_model::report::Level;
use kukla_model::{Str, Value};
use kukla_ruby::format::to_s;

use crate::transaction::deferred::{holds, is_sensitive};

#[derive(Clone, Copy)]
pub struct Attributes<'a>(pub &'a Resource);

impl<'a> Attributes<'a> {
    pub fn of(resource: &'a Resource) -> Self {
        Self(resource)
    }

    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.0.parameters.get(name).map(Value::unwrapped).filter(|value| !value.is_undef())
    }

    pub fn has(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn is_sensitive(self, name: &str) -> bool {
        self.0.sensitive_parameters.iter().any(|known| known == name)
            || self.0.parameters.get(name).is_some_and(|value| holds(value, is_sensitive))
    }

    /// The value as text. Of a list, the first item.
    pub fn text(self, name: &str) -> Option<Str> {
        self.get(name)?.flattened().find(|item| !item.is_undef()).map(text)
    }

    /// Text that `false` leaves unset, as modules that predate `undef` rely on.
    pub fn unless_false(self, name: &str) -> Option<Str> {
        self.text(name).filter(|_| self.get(name) != Some(&Value::Bool(false)))
    }

    /// The items of a list as text, or a single value as the only item.
    pub fn list(self, name: &str) -> Vec<Str> {
        self.get(name).into_iter().flat_map(Value::flattened).filter(|item| !item.is_undef()).map(text).collect()
    }

    /// The name variable, which `name` can stand for, and which is otherwise the title.
    pub fn name(self, name_variable: &str) -> Str {
        self.text(name_variable).or_else(|| self.text("name")).unwrap_or_else(|| self.0.title.clone())
    }

    pub fn flag(self, name: &str) -> Result<Option<bool>> {
        let parse = |text: Str| match text.to_lowercase().as_str() {
            "true" | "yes" => Ok(true),
            "false" | "no" => Ok(false),
            _ => bail!("`{name}` must be true or false, not `{text}`"),
        };
        self.text(name).map(parse).transpose()
    }

    /// A flag for which Puppet refuses `yes` and `no`.
    pub fn strict_flag(self, name: &str) -> Result<Option<bool>> {
        Ok(self.choice(name, &["true", "false"])?.map(|word| word == "true"))
    }

    /// A flag that is off unless it is set.
    pub fn is_on(self, name: &str) -> Result<bool> {
        Ok(self.flag(name)?.unwrap_or(false))
    }

    pub fn choice(self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let pick = |text: Str| {
            let known = choices.iter().copied().find(|choice| *choice == text.as_str());
            known.with_context(|| format!("`{name}` must be one of {}, not `{text}`", choices.join(", ")))
        };
        self.text(name).map(pick).transpose()
    }

    pub fn number<T: std::str::FromStr>(self, name: &str) -> Result<Option<T>> {
        let parse = |text: Str| text.parse().ok().with_context(|| format!("`{name}` cannot be `{text}`"));
        self.text(name).map(parse).transpose()
    }

    pub fn absolute_path(self, name: &str) -> Result<Option<Str>> {
        self.text(name).map(|path| absolute(name, path)).transpose()
    }

    /// The `ensure` of a type that is either there or not. Like Puppet, it is `present` if any property is managed.
    pub fn presence(self, properties: &[&str]) -> Result<Option<&'static str>> {
        let implied = properties.iter().any(|name| self.has(name)).then_some("present");
        Ok(self.choice("ensure", &["present", "absent"])?.or(implied))
    }

    pub fn log_level(self) -> Level {
        self.text("loglevel").map_or(Level::Notice, |name| Level::named(&name).unwrap_or(Level::Info))
    }

    /// Those of the named parameters that are set, to hand to a generated resource.
    pub fn copied(self, names: &[&str]) -> Vec<(Str, Value)> {
        names.iter().filter_map(|&name| Some((name.into(), self.get(name)?.clone()))).collect()
    }

    /// The metaparameters that a generated resource takes from its maker.
    pub fn inheritance(self) -> Vec<(Str, Value)> {
        self.copied(&["noop", "schedule", "loglevel", "require", "before", "subscribe", "notify"])
    }
}

pub fn text(value: &Value) -> Str {
    match value.unwrapped() {
        Value::String(text) => text.clone(),
        other => to_s(other).as_str().into(),
    }
}

/// A user's or a group's number. As in Puppet, a leading zero makes it octal.
pub fn account_id(name: &str, text: &str) -> Result<u32> {
    let radix = if text.starts_with('0') { 8 } else { 10 };
    u32::from_str_radix(text, radix).ok().with_context(|| format!("`{name}` cannot be `{text}`"))
}

pub fn absolute(name: &str, path: Str) -> Result<Str> {
    ensure!(path.starts_with('/'), "`{name}` must be an absolute path, not `{path}`");
    Ok(path)
}

/// A name that is handed to a tool, which must not take it for an option.
pub fn not_an_option(name: Str) -> Result<Str> {
    ensure!(!name.is_empty() && !name.starts_with('-'), "the name `{name}` is empty or starts with `-`");
    Ok(name)
}

/// A resource that a provider makes up.
pub fn resource<K: Into<Str>>(
    type_name: &str,
    title: &str,
    parameters: impl IntoIterator<Item = (K, Value)>,
) -> Resource {
    let parameters = parameters.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Resource { type_name: capitalize_segments(type_name), title: title.into(), parameters, ..Resource::default() }
}

/// A resource that is only a name.
pub fn named(type_name: &str, title: &str) -> Resource {
    resource::<Str>(type_name, title, [])
}
