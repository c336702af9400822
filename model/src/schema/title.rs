//! How a title gives values to key attributes that a resource does not set.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::Schema;
use crate::regex::{Regex, RegexError};
use crate::{Str, Value};

/// Attributes and their values. Most titles give one.
pub type TitleValues = SmallVec<[(Str, Value); 1]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TitleRule {
    /// The whole title is the name variable.
    Whole,
    /// The title without its trailing slashes is the name variable.
    Path,
    /// Likewise, but even a root keeps no slash, as in Puppet 3.
    TrimmedPath,
    /// The first pattern that matches decides.
    Patterns(Vec<TitlePattern>),
    /// The patterns pass what they capture through Ruby code, so only a worker can apply them.
    Ruby,
    /// The type has several key attributes and does not say how a title is divided among them.
    Missing,
}

/// A Ruby regular expression whose groups are the values of `attributes`, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TitlePattern {
    source: Str,
    attributes: Vec<Str>,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

#[derive(Debug, thiserror::Error)]
pub enum TitleError {
    #[error("the title `{title}` matches no title pattern of the type `{type_name}`")]
    NoMatch { type_name: Str, title: Str },
    #[error("the type `{0}` has several key attributes, so it must have title patterns")]
    NoPatterns(Str),
    #[error("the title patterns of the type `{0}` need Ruby")]
    NeedsRuby(Str),
    #[error(transparent)]
    Regex(#[from] RegexError),
}

impl Schema {
    /// Whether all that [`Self::parse_title`] would say is that the title is the name variable.
    #[inline]
    pub fn is_just_a_name(&self, title: &str) -> bool {
        match self.title {
            TitleRule::Whole => true,
            TitleRule::Path | TitleRule::TrimmedPath => !title.ends_with('/'),
            _ => false,
        }
    }

    /// The attribute values that a title implies. A group that took no part in the match gives `undef`.
    pub fn parse_title(&self, title: &Str) -> Result<TitleValues, TitleError> {
        match &self.title {
            TitleRule::Whole => Ok(smallvec![(self.namevar().into(), title.clone().into())]),
            TitleRule::Path => Ok(smallvec![(self.namevar().into(), without_trailing_slashes(title).into())]),
            TitleRule::TrimmedPath => Ok(smallvec![(self.namevar().into(), title.trim_end_matches('/').into())]),
            TitleRule::Patterns(patterns) => {
                let matched = patterns.iter().find_map(|pattern| pattern.apply(title).transpose()).transpose()?;
                matched.ok_or_else(|| TitleError::NoMatch { type_name: self.name.clone(), title: title.clone() })
            }
            TitleRule::Ruby => Err(TitleError::NeedsRuby(self.name.clone())),
            TitleRule::Missing => Err(TitleError::NoPatterns(self.name.clone())),
        }
    }
}

impl TitlePattern {
    pub fn new(source: &str, attributes: &[&str]) -> Self {
        let attributes = attributes.iter().copied().map(Str::from).collect();
        Self { source: source.into(), attributes, regex: OnceLock::new() }
    }

    fn apply(&self, title: &str) -> Result<Option<TitleValues>, RegexError> {
        Ok(self.regex()?.captures_at(title, 0)?.map(|groups| {
            let captured = |index: usize| title.get(groups.get(index + 1)?.clone()?);
            self.attributes.iter().enumerate().map(|(index, name)| (name.clone(), captured(index).into())).collect()
        }))
    }

    fn regex(&self) -> Result<&Regex, RegexError> {
        if let Some(regex) = self.regex.get() {
            return Ok(regex);
        }
        let regex = Regex::new(&self.source)?;
        Ok(self.regex.get_or_init(|| regex))
    }
}

/// A root (`/`, `C:/`) keeps one slash.
fn without_trailing_slashes(path: &Str) -> Str {
    let trimmed = path.trim_end_matches('/');
    if trimmed.len() == path.len() {
        return path.clone();
    }
    let is_root = trimmed.is_empty() || (trimmed.len() > 1 && trimmed.ends_with(':'));
    if is_root { ecow::eco_format!("{trimmed}/") } else { trimmed.into() }
}

#[cfg(test)]
mod tests {
    use crate::schema::builtin;
    use crate::settings::Dialect;

    fn parsed(type_name: &str, title: &str) -> String {
        format!("{:?}", builtin(type_name, Dialect::Seven).unwrap().parse_title(&title.into()).unwrap())
    }

    #[test]
    fn a_file_title_loses_its_trailing_slashes_but_a_root_keeps_one() {
        for (title, path) in [("/a/b", "/a/b"), ("/a//", "/a"), ("/", "/"), ("///", "/"), ("C://", "C:/")] {
            assert_eq!(parsed("file", title), format!(r#"[("path", "{path}")]"#));
        }
    }

    #[test]
    fn the_first_matching_pattern_divides_the_title() {
        assert_eq!(parsed("sshkey", "web@ssh-rsa"), r#"[("name", "web"), ("type", "ssh-rsa")]"#);
        assert_eq!(parsed("sshkey", "web"), r#"[("name", "web")]"#);
    }

    #[test]
    fn a_whole_title_is_the_name_variable() {
        assert_eq!(parsed("exec", "ls /"), r#"[("command", "ls /")]"#);
        assert_eq!(parsed("package", "vim"), r#"[("name", "vim")]"#);
    }
}
