//! The frame of every page, and the pieces that pages share. `html!` escapes all that it is given.

use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;
use kukla_model::{Str, Value};
use kukla_system::terminal::printable;
use maud::{DOCTYPE, Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::Visit;

pub const ROWS: usize = 100;
/// Longer text is cut, so that one huge value cannot make a page useless.
const MAX_CHARACTERS: usize = 2000;
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub struct Page {
    title: String,
    content: Markup,
}

/// Which part of a list is shown.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct View {
    pub search: String,
    pub state: String,
    /// From 0.
    pub page: u32,
}

impl Page {
    pub fn new(title: &str, content: Markup) -> Self {
        Self { title: title.into(), content }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let body = html! {
            header {
                nav {
                    a.brand href="/" { "kukla" }
                    a href="/" { "Fleet" }
                    a href="/certificates" { "Certificates" }
                    form method="post" action="/sign-out" { button.plain { "Sign out" } }
                }
            }
            main { (self.content) }
        };
        document(&self.title, body).into_response()
    }
}

pub fn document(title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · kukla" }
                link rel="stylesheet" href="/style.css";
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}

impl View {
    pub fn offset(&self) -> usize {
        (self.page as usize).saturating_mul(ROWS)
    }

    pub fn slice<'a, T>(&self, all: &'a [T]) -> impl Iterator<Item = &'a T> {
        all.iter().skip(self.offset()).take(ROWS)
    }

    /// A test of whether a text has what is searched for, in either case.
    pub fn finder(&self) -> impl Fn(&str) -> bool {
        let wanted = self.search.trim().to_lowercase();
        move |text| wanted.is_empty() || text.to_lowercase().contains(&wanted)
    }

    pub fn link(&self) -> String {
        let page = if self.page == 0 { String::new() } else { self.page.to_string() };
        let pairs = [("state", &self.state), ("search", &self.search), ("page", &page)];
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty())).finish())
    }

    pub fn search_box(&self, hint: &str) -> Markup {
        html! {
            form.search role="search" {
                @if !self.state.is_empty() { input type="hidden" name="state" value=(self.state); }
                input type="search" name="search" value=(self.search) placeholder=(hint) aria-label=(hint);
                button { "Search" }
            }
        }
    }

    /// One page of a list of `total` rows. A heading that starts with `#` is of a column of numbers.
    pub fn table(&self, headings: &[&str], rows: impl Iterator<Item = Markup>, total: usize, if_none: &str) -> Markup {
        let turned = |page| Self { page, ..self.clone() }.link();
        let end = self.offset().saturating_add(ROWS).min(total);
        html! {
            @if self.offset() >= total {
                p.empty { (if total == 0 { if_none } else { "The list ends before this page." }) }
            } @else {
                div.scroll {
                    table {
                        thead { tr { @for heading in headings {
                            th.number[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) }
                        } } }
                        tbody { @for row in rows { (row) } }
                    }
                }
                @if total > ROWS {
                    footer {
                        span.quiet { (number(self.offset() + 1)) " to " (number(end)) " of " (number(total)) }
                        @if self.page > 0 { a rel="prev" href=(turned(self.page - 1)) { "Previous" } }
                        @if end < total { a rel="next" href=(turned(self.page.saturating_add(1))) { "Next" } }
                    }
                }
            }
        }
    }
}

impl Visit<'_> {
    pub fn ago(&self, time: Timestamp) -> Markup {
        let text = match self.now.duration_since(time).as_secs() {
            ..60 => "just now".to_owned(),
            seconds @ ..3600 => format!("{} min ago", seconds / 60),
            seconds @ ..172_800 => format!("{} h ago", seconds / 3600),
            seconds => format!("{} days ago", seconds / 86_400),
        };
        html! { time datetime=(format!("{time:.0}")) title=(time.strftime("%F %T UTC")) { (text) } }
    }

    pub fn shows_values(&self) -> bool {
        self.master.config.settings.dashboard_values
    }

    /// Text that may hold a parameter's value, which may be decrypted Hiera data.
    pub fn guarded(&self, text: impl FnOnce() -> Str) -> Markup {
        html! { @if self.shows_values() { code { (shown(&text())) } } @else { span.hidden { "hidden" } } }
    }

    pub fn why_hidden(&self, what: &str) -> Markup {
        html! {
            @if !self.shows_values() {
                p.note { (what) " may hold secrets, so they are hidden. " code { "dashboard_values = true" } " shows them." }
            }
        }
    }
}

/// A node's text, cut to size and with nothing invisible in it.
pub fn shown(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}… ({} bytes)", printable(&text[..end]), number(text.len())),
        None => printable(text).into(),
    }
}

pub fn value_text(value: &Value) -> Str {
    kukla_compiler::values::text(&value.clone().revived())
}

pub fn badge(state: &str) -> Markup {
    html! { span class={ "badge " (state) } { (state) } }
}

pub fn place(file: Option<&Str>, line: Option<u32>) -> Markup {
    html! { @if let Some(file) = file { div.place { (shown(file)) @if let Some(line) = line { ":" (line) } } } }
}

pub fn node_path(name: &str) -> String {
    format!("/nodes/{}", utf8_percent_encode(name, ESCAPED_IN_PATH))
}

/// `12,345`
pub fn number(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", number(count / 1000), count % 1000) }
}
