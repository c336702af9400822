//! Checks the text of a heredoc that names a syntax, such as `@(END:json)`.

use base64::Engine;

use super::{build, with_stack};
use crate::source::Source;
use crate::{Error, Result};

/// Heredocs of Puppet code may hold more of them.
const MAX_LEVELS: usize = 8;

/// A syntax that is not known passes, as in Puppet. `a+json` is JSON.
pub fn check_text(syntax: &str, text: &str) -> Result<()> {
    with_stack(|| check_at_level(syntax, text, 0))
}

pub(super) fn check_at_level(syntax: &str, text: &str, level: usize) -> Result<()> {
    let language = syntax.rsplit('+').next().unwrap_or(syntax).to_ascii_lowercase();
    let source = || Source::new("heredoc", text);
    let reason = match language.as_str() {
        "pp" | "epp" if level >= MAX_LEVELS => Some(format!("heredocs are nested more than {MAX_LEVELS} deep")),
        "pp" => build::program(&source(), level + 1).err().map(|error| error.message.clone()),
        "epp" => build::template(&source(), level + 1).err().map(|error| error.message.clone()),
        "json" => kukla_model::json::load(text).err().map(|error| error.to_string()),
        "base64" => {
            let packed = text.replace(['\r', '\n'], "");
            base64::engine::general_purpose::STANDARD.decode(packed).err().map(|_| "it does not decode".to_owned())
        }
        _ => None,
    };
    reason.map_or(Ok(()), |reason| Err(Error::new(format!("this heredoc is not valid {language}: {reason}"))))
}
