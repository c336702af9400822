//! Tells code that is wrong from code that is written for another version of Puppet.

use std::sync::Arc;

use kukla_model::settings::Dialect;

use super::faults::token;
use crate::Error;
use crate::source::{Location, Source};

const NEWER: &str = "this needs Puppet 4 or later; if the site is written for that, set `compatibility = 7`";
const OLDER: &str = "Puppet 3 accepts this; if the site is written for that, set `compatibility = 3`";

/// The first place in a file that has syntax of Puppet 4 or later. A mere slip, which no version accepts, is not that.
pub fn newer_syntax(source: &Arc<Source>) -> Option<Location> {
    super::with_stack(|| {
        let location = super::program(source, Dialect::Three).err()?.location.clone()?;
        (looks_newer(&location) || super::strictly(source, Dialect::Seven).is_ok()).then_some(location)
    })
}

pub(super) fn suggest_another(source: &Arc<Source>, dialect: Dialect, faults: &mut [Error]) {
    if faults.is_empty() {
        return;
    }
    let (other, advice) = if dialect == Dialect::Three { (Dialect::Seven, NEWER) } else { (Dialect::Three, OLDER) };
    let suits_other = super::strictly(source, other).is_ok();
    for fault in faults {
        if dialect == Dialect::Three && (suits_other || fault.location.as_ref().is_some_and(looks_newer)) {
            fault.help = Some(advice.to_owned());
        } else if suits_other && !fault.help.as_ref().is_some_and(|help| help.starts_with("did you mean")) {
            let earlier = fault.help.replace(advice.to_owned());
            fault.notes.extend(earlier);
        }
    }
}

/// For a file that no dialect accepts whole.
fn looks_newer(location: &Location) -> bool {
    let source = &location.source;
    let Some((before, rest)) = source.text.split_at_checked(location.span.start as usize) else { return false };
    let line = source.text.get(source.line_span(location.line()).range()).unwrap_or_default().trim_start();
    let is_method = rest.strip_prefix('.').is_some_and(|name| {
        let name = token(name);
        matches!(name, "each" | "map" | "filter" | "reduce" | "then" | "lest")
            || rest[1 + name.len()..].starts_with('(')
    });
    let is_lambda = rest.strip_prefix('|').is_some_and(|parameters| parameters.trim_start().starts_with('$'));
    let is_typed_parameter = before.trim_end().ends_with(['(', ','])
        && rest.starts_with(|first: char| first.is_ascii_uppercase())
        && rest.lines().next().is_some_and(|line| line.contains(" $"));
    let is_definition = line.starts_with("function ") || (line.starts_with("type ") && rest.starts_with("= "));
    is_method || is_lambda || is_typed_parameter || is_definition || rest.starts_with("@(")
}
