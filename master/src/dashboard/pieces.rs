//! What several pages show in the same way.

use std::borrow::Cow;

use jiff::Timestamp;
use kukla_compiler::values;
use kukla_model::Value;
use kukla_system::terminal::printable;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Visit;
use super::view::View;
use crate::store::{Cause, Run, State};

/// Longer text is folded, so that one huge value cannot make a page useless.
const MAX_CHARACTERS: usize = 500;
const MAX_LINES: usize = 8;
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

impl Visit<'_> {
    pub fn ago(&self, time: Timestamp) -> Markup {
        let seconds = self.now.duration_since(time).as_secs();
        let span = match seconds.abs() {
            ..60 => None,
            seconds @ ..3600 => Some(format!("{} min", seconds / 60)),
            seconds @ ..172_800 => Some(format!("{} h", seconds / 3600)),
            seconds => Some(format!("{} days", number(seconds.unsigned_abs() as usize / 86_400))),
        };
        let text = span.map(|span| if seconds < 0 { format!("in {span}") } else { format!("{span} ago") });
        html! { time datetime=(format!("{time:.0}")) title=(moment(time)) { (text.as_deref().unwrap_or("just now")) } }
    }

    pub fn shows_values(&self) -> bool {
        self.master.config.settings.dashboard_values
    }

    /// A message or a value. It must have no secret in it.
    pub fn guarded(&self, text: &str) -> Markup {
        if self.shows_values() { code(text) } else { withheld("hidden") }
    }

    /// An old value and a new one.
    pub fn difference(&self, old: Option<&str>, new: Option<&str>) -> Markup {
        html! {
            div.difference {
                @if let Some(old) = old { del { (self.guarded(old)) } }
                @if old.is_some() && new.is_some() { span.quiet { "→" } }
                @if let Some(new) = new { ins { (self.guarded(new)) } }
            }
        }
    }

    /// A failure in brief, as a link.
    pub fn error(&self, cause: &Cause, link: &str) -> Markup {
        html! {
            a.error href=(link) {
                b { (shown(cause.subject())) }
                @if self.shows_values() { " " span { (shown(&cause.message)) } }
            }
        }
    }
}

/// A node's text, with nothing invisible in it.
pub fn shown(text: &str) -> Cow<'_, str> {
    printable(text)
}

/// Text of any length: a long one opens on a click.
pub fn code(text: &str) -> Markup {
    let text = text.trim_matches('\n');
    let by_lines = text.match_indices('\n').nth(MAX_LINES).map(|(end, _)| end);
    let end = by_lines.into_iter().chain(text.char_indices().nth(MAX_CHARACTERS).map(|(end, _)| end)).min();
    html! {
        @if let Some(end) = end {
            details.long {
                summary { code { (shown(&text[..end])) "…" } span { "Show all " (number(text.len())) " bytes" } }
                code { (shown(text)) }
            }
        } @else {
            code { (shown(text)) }
        }
    }
}

pub fn withheld(word: &str) -> Markup {
    html! { span.hidden { (word) } }
}

pub fn value_text(value: &Value) -> String {
    values::text(&value.clone().revived()).into()
}

pub fn badge(word: &str) -> Markup {
    html! { span class={ "badge " (word) } { (word) } }
}

pub fn state(state: State) -> Markup {
    html! { span class={ "badge " (state.name()) } title=(state.meaning()) { (state.name()) } }
}

/// The first is the state, and the others are true besides.
pub fn states(first: State, others: impl IntoIterator<Item = State>) -> Markup {
    html! { span.states { (state(first)) @for other in others { (state(other)) } } }
}

/// The folder of an environment is left to the tooltip.
pub fn place(place: Option<&str>) -> Markup {
    let inside = place.and_then(|place| place.split_once("/environments/")?.1.split_once('/')).map(|(_, rest)| rest);
    html! { @if let Some(text) = inside.or(place) { div.place title=[inside.and(place)] { (shown(text)) } } }
}

/// A bar as long as a part of a whole.
pub fn share(part: f64, whole: f64) -> Markup {
    let width = format!("{:.1}%", if whole > 0.0 { (100.0 * part / whole).clamp(0.5, 100.0) } else { 0.0 });
    html! { svg.share aria-hidden="true" { rect width=(width) height="100%" rx="3" {} } }
}

/// The cells under `Changed`, `Failed` and `Time`.
pub fn figures(run: &Run) -> Markup {
    html! {
        td.number.zero[run.changed == 0] data-unit="changed" { (run.changed) }
        td.number.zero[run.failed == 0] data-unit="failed" { (run.failed) }
        td.number.zero[run.seconds == 0.0] { (seconds(run.seconds)) }
    }
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.1} s") }
}

pub fn moment(time: Timestamp) -> String {
    time.strftime("%F %T UTC").to_string()
}

pub fn node_link(name: &str) -> Markup {
    html! { a href=(path("nodes", name)) { (shown(name)) } }
}

pub fn path(folder: &str, name: &str) -> String {
    format!("/{folder}/{}", utf8_percent_encode(name, ESCAPED_IN_PATH))
}

/// The link to the nodes that a search finds.
pub fn search_path(search: &str) -> String {
    format!("/{}", View::default().with("search", search))
}

/// `12,345`
pub fn number(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", number(count / 1000), count % 1000) }
}

/// `1 node`, `1,200 nodes`
pub fn count(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(amount), if amount == 1 { "" } else { "s" })
}

/// What follows an environment's name.
pub fn deployment(run: Option<&Run>) -> Markup {
    html! { @if let Some(number) = run.and_then(|run| run.deployment) { span.quiet { " · " (crate::deploy::label(number)) } } }
}
