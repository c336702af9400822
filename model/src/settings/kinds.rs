//! The types that a setting can have, and how each is written.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Str, Value};

/// The type of a setting.
pub trait Kind: Sized {
    /// What a value looks like. It completes "must be".
    const KIND: &'static str;

    fn parse(text: &str) -> Option<Self>;

    /// The value as Puppet code sees it.
    fn to_value(&self) -> Value;
}

macro_rules! kind {
    ($type:ty, $kind:literal, |$text:ident| $parse:expr, |$this:ident| $value:expr) => {
        impl Kind for $type {
            const KIND: &'static str = $kind;

            fn parse($text: &str) -> Option<Self> {
                $parse
            }

            fn to_value(&self) -> Value {
                let $this = self;
                $value.into()
            }
        }
    };
}

kind!(bool, "true or false", |text| text.to_ascii_lowercase().parse().ok(), |this| *this);
kind!(u16, "a port", |text| text.parse().ok(), |this| u32::from(*this));
kind!(u32, "a whole number", |text| text.parse().ok(), |this| *this);
kind!(usize, "a whole number", |text| text.parse().ok(), |this| *this);
kind!(IpAddr, "an IP address", |text| text.parse().ok(), |this| this.to_string());
kind!(Str, "text", |text| Some(text.into()), |this| this.clone());
kind!(PathBuf, "a path", |text| std::path::absolute(text).ok().map(|path| path.components().collect()), |this| {
    this.to_string_lossy().into_owned()
});
kind!(Duration, "a time, such as 30s, 5m, 6h, 2d or 1y", |text| duration(text), |this| this.as_secs() as i64);
kind!(
    Vec<Str>,
    "a list with commas",
    |text| Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Str::from).collect()),
    |this| this.join(",")
);
kind!(
    Vec<PathBuf>,
    "paths with colons",
    |text| text.split(':').filter(|path| !path.is_empty()).map(PathBuf::parse).collect(),
    |this| this.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(":")
);

/// A setting that may be empty.
impl<T: Kind> Kind for Option<T> {
    const KIND: &'static str = T::KIND;

    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() { Some(None) } else { T::parse(text).map(Some) }
    }

    fn to_value(&self) -> Value {
        self.as_ref().map(T::to_value).into()
    }
}

/// A time of a thousand years or more is refused, so that adding one to a clock cannot overflow.
fn duration(text: &str) -> Option<Duration> {
    const YEAR: u64 = 365 * 86_400;
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit {
        "" | "s" => 1,
        "m" => 60,
        "h" => 3600,
        "d" => 86_400,
        "y" => YEAR,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(unit).filter(|&seconds| seconds < 1000 * YEAR).map(Duration::from_secs)
}

/// A time that may be endless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    After(Duration),
    Unlimited,
}

kind!(
    Limit,
    "a time, or unlimited",
    |text| if text == "unlimited" { Some(Self::Unlimited) } else { duration(text).map(Self::After) },
    |this| match this {
        Self::After(time) => time.to_value(),
        Self::Unlimited => "unlimited".into(),
    }
);

impl Limit {
    pub fn allows(self, time: Duration) -> bool {
        match self {
            Self::After(limit) => time <= limit,
            Self::Unlimited => true,
        }
    }
}

/// Text that neither Puppet code nor a debug print may show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Str);

kind!(Secret, "a secret", |text| Some(Self(text.into())), |_this| Value::Undef);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(crate::value::REDACTED)
    }
}

/// Which certificate requests are signed without being asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Autosign {
    None,
    All,
    /// An allowlist, or a policy script if the file is executable.
    File(PathBuf),
}

kind!(
    Autosign,
    "true, false or an absolute path",
    |text| match text {
        "true" => Some(Self::All),
        "false" | "" => Some(Self::None),
        path => path.starts_with('/').then(|| Self::File(path.into())),
    },
    |this| match this {
        Self::File(path) => path.to_value(),
        other => Value::Bool(*other == Self::All),
    }
);

/// An enum of fixed words. A variant may have other spellings after its first.
macro_rules! choice {
    ($(#[$doc:meta])* $type:ident, $kind:literal { $($variant:ident = $word:literal $(| $other:literal)*),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $type {
            $($variant),+
        }

        impl $type {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        kind!(
            $type,
            $kind,
            |text| match text {
                $($word $(| $other)* => Some(Self::$variant),)+
                _ => None,
            },
            |this| this.as_str()
        );
    };
}

choice!(Dialect, "3, 7 or 8" { Three = "3", Seven = "7", Eight = "8" });
choice!(Strict, "off, warning or error" { Off = "off", Warning = "warning", Error = "error" });
choice!(RubyMode, "auto, worker or compare" { Auto = "auto", Worker = "worker", Compare = "compare" });
choice!(NodeTerminus, "plain or exec" { Plain = "plain", Exec = "exec" });
choice!(DataBinding, "hiera or none" { Hiera = "hiera", None = "none" });
choice!(KeyType, "rsa or ec" { Rsa = "rsa", Ec = "ec" });
choice!(Revocation, "chain, leaf or false" { Chain = "chain" | "true", Leaf = "leaf", Off = "false" });
choice!(LogFormat, "text or json" { Text = "text", Json = "json" });
choice!(Color, "ansi or false" { Ansi = "ansi" | "true", Off = "false" | "html" });
choice!(RefreshMode, "pull or push" { Pull = "pull", Push = "push" });
choice!(LogLevel, "debug, info, notice, warning or err" {
    Debug = "debug",
    Info = "info",
    Notice = "notice",
    Warning = "warning",
    Error = "err" | "alert" | "emerg" | "crit",
});
choice!(ConfigurationMode, "apply_and_autocorrect, apply_and_monitor or apply_only" {
    Autocorrect = "apply_and_autocorrect",
    Monitor = "apply_and_monitor",
    ApplyOnly = "apply_only",
});
