//! Settings, under Puppet's names, from flags, `puppet.conf` and defaults.
//!
//! A setting is one declaration in `declared.rs`, which gives its typed field, flag, key and reference entry.

mod declared;
mod defaults;
mod dialect;
mod edit;
mod file;
mod foreign;
mod host;
mod in_code;
mod kinds;
mod puppet3;
mod routes;
mod sources;
#[cfg(test)]
mod tests;

pub use declared::{DECLARATIONS, Settings};
pub use dialect::FUTURE_PARSER;
pub use edit::with_setting;
pub use file::parse as parse_conf;
pub use foreign::{unsupported, unused};
pub use host::Host;
pub use in_code::dropped_by_puppet_7;
pub use kinds::*;
pub use puppet3::{REFUSED_IN_3, unused_in_3};
pub use routes::FileFormat;
use sources::Sources;

use crate::{Str, Value};

/// Which section of `puppet.conf` is read before `[main]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Server,
    Agent,
    User,
}

/// What is known about a setting apart from its value.
pub struct Declaration {
    pub name: &'static str,
    pub group: &'static str,
    pub description: &'static str,
    /// What a value looks like, for the reference.
    pub kind: &'static str,
    /// The default before interpolation, or a sentence where `computed` decides it.
    pub default: &'static str,
    computed: Option<Computed>,
}

/// Takes the depth of interpolation so far.
type Computed = fn(&Sources, usize) -> Result<String, SettingsError>;

impl Declaration {
    pub fn is_computed(&self) -> bool {
        self.computed.is_some()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

/// How a setting is written on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// `--name`, `--no-name` or `--name=true`.
    Switch,
    /// `--name value` or `--name=value`.
    Valued,
}

impl Flag {
    /// `None` if neither kukla nor Puppet has such a setting.
    pub fn of(name: &str) -> Option<Self> {
        let is_switch = match declaration(name) {
            Some(declared) => declared.kind == bool::KIND,
            None => matches!(foreign::default_of(name).or_else(|| puppet3::default_of(name))?, "true" | "false"),
        };
        Some(if is_switch { Self::Switch } else { Self::Valued })
    }
}

fn declaration(name: &str) -> Option<&'static Declaration> {
    DECLARATIONS.iter().find(|declared| declared.name == name)
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Agent => "agent",
            Self::User => "user",
        }
    }
}

impl Settings {
    /// Reads `puppet.conf`, if there is one. Of two flags with one name, the later wins.
    pub fn load(
        host: Host,
        role: Role,
        flags: impl IntoIterator<Item = (impl Into<Str>, impl Into<String>)>,
    ) -> Result<Self, SettingsError> {
        let flags = flags.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self::from_sources(Sources::read(host, role, flags)?)
    }

    /// Where `puppet.conf` is, whether or not it exists or can be loaded.
    pub fn file(host: Host, role: Role, flags: Vec<(String, String)>) -> Result<std::path::PathBuf, SettingsError> {
        Ok(Sources::of_flags(host, role, flags.into_iter().map(|(name, value)| (name.into(), value)))?.file)
    }

    /// These settings as if one more flag had been given, so that whatever refers to `$name` follows it.
    pub fn with(&self, name: &str, value: &str) -> Result<Self, SettingsError> {
        Self::from_sources(self.sources.with_flag(name, value))
    }

    /// The same flags, with what `puppet.conf` says now.
    pub fn reloaded(&self) -> Result<Self, SettingsError> {
        Self::load(self.sources.host.clone(), self.role(), self.sources.flags())
    }

    pub fn role(&self) -> Role {
        self.sources.role
    }

    /// Whether a flag or `puppet.conf` gave the setting, as opposed to its default.
    pub fn is_given(&self, name: &str) -> bool {
        self.sources.given(name).is_some()
    }

    /// Whether a flag gave the setting.
    pub fn is_flag(&self, name: &str) -> bool {
        self.sources.given(name).is_some_and(|given| given.line.is_none())
    }

    /// Replaces each `$name` in text from another file, such as `environment.conf`.
    pub fn interpolate(&self, text: &str) -> Result<String, SettingsError> {
        self.sources.interpolate(text, 0)
    }

    /// What was odd in `puppet.conf` but did not stop it from loading.
    pub fn warnings(&self) -> &[String] {
        &self.sources.warnings
    }

    /// Whether `puppet.conf` has a section for the environment, as it could in Puppet 3.
    pub fn has_environment_section(&self) -> bool {
        self.sources.environment_section().is_some()
    }

    /// Every setting of Puppet 7 and of kukla. Secrets are left out.
    pub fn values(&self) -> Vec<(&'static str, Value)> {
        let mut values = self.declared_values();
        let others = unused().chain(unsupported()).filter(|(name, _)| !foreign::SECRET.contains(name));
        values.extend(others.filter_map(|(name, _)| Some((name, self.sources.guessed_value(name)?))));
        values
    }

    /// By default twice the cores, because a compile may wait for the classifier, a Ruby worker or the database.
    pub fn compile_slots(&self) -> usize {
        match self.compile_threads {
            0 => 2 * std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        }
    }
}

/// Generates [`Settings`] and [`DECLARATIONS`] from `name: Type = "default";`, with `=> function` for a computed one.
macro_rules! settings {
    ($($group:literal {
        $($(#[doc = $doc:literal])+ $name:ident: $kind:ty = $default:literal $(=> $computed:expr)?;)+
    })+) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $($($(#[doc = $doc])+ pub $name: $kind,)+)+
            pub(super) sources: Arc<Sources>,
        }

        pub static DECLARATIONS: &[Declaration] = &[$($(Declaration {
            name: stringify!($name),
            group: $group,
            description: concat!($($doc),+),
            kind: <$kind as Kind>::KIND,
            default: $default,
            computed: settings!(@optional $($computed)?),
        },)+)+];

        impl Settings {
            pub(super) fn resolve(sources: Arc<Sources>) -> Result<Self, SettingsError> {
                Ok(Self { $($($name: sources.typed(stringify!($name))?,)+)+ sources })
            }

            pub(super) fn declared_values(&self) -> Vec<(&'static str, Value)> {
                vec![$($((stringify!($name), self.$name.to_value()),)+)+]
            }
        }
    };
    (@optional) => { None };
    (@optional $computed:expr) => { Some($computed) };
}
use settings;
