//! Which part of a list is shown, and in which order. What makes no sense in a URL counts as not given.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use axum::http::Uri;
use maud::{Markup, html};
use regex::Regex;

use super::pieces::number;
use crate::fleet::Term;

const ROWS: usize = 100;

/// The query of the page's URL.
#[derive(Clone, Default)]
pub struct View(BTreeMap<String, String>);

pub struct Table<'a> {
    /// For the style sheet, which lays each kind out for a phone.
    pub class: &'a str,
    /// One that starts with `#` is of a column of numbers.
    pub headings: &'a [&'a str],
    /// The headings that are links. `sort` is then one of them in lower case, after a `-` for the reverse order.
    pub sortable: &'a [&'a str],
    /// The parameter that holds its page, from 0.
    pub pager: &'a str,
    pub if_none: &'a str,
}

impl Table<'_> {
    pub const PLAIN: Table<'static> = Table { class: "", headings: &[], sortable: &[], pager: "page", if_none: "" };

    pub fn of<T>(&self, view: &View, items: &[T], row: impl Fn(&T) -> Markup) -> Markup {
        self.with_rows(view, items[self.range(view, items.len())].iter().map(row), items.len())
    }

    /// The rows of the page that was asked for, or of the last.
    pub fn range(&self, view: &View, total: usize) -> Range<usize> {
        let start = view.get(self.pager).parse().unwrap_or(0).min(total.saturating_sub(1) / ROWS) * ROWS;
        start..total.min(start + ROWS)
    }

    pub fn with_rows(&self, view: &View, rows: impl Iterator<Item = Markup>, total: usize) -> Markup {
        let Range { start, end } = self.range(view, total);
        let turned = |row: usize| view.with(self.pager, &(row / ROWS).to_string());
        html! {
            @if total == 0 {
                p.empty { (self.if_none) }
            } @else {
                table class=(self.class) {
                    thead { tr { @for heading in self.headings { (self.heading(view, heading)) } } }
                    tbody { @for row in rows { (row) } }
                }
                @if total > ROWS {
                    footer {
                        span { (number(start + 1)) " to " (number(end)) " of " (number(total)) }
                        @if start > 0 { a.button rel="prev" href=(turned(start - 1)) { "Previous" } }
                        @if end < total { a.button rel="next" href=(turned(end)) { "Next" } }
                    }
                }
            }
        }
    }

    fn heading(&self, view: &View, heading: &str) -> Markup {
        let name = heading.trim_start_matches('#');
        let key = name.to_lowercase();
        let (sorted_by, is_reversed) = view.sort();
        let order = (sorted_by == key).then_some(if is_reversed { "descending" } else { "ascending" });
        // The largest numbers are wanted first.
        let reverses = if order.is_some() { !is_reversed } else { heading.starts_with('#') };
        html! {
            th.number[heading.starts_with('#')] scope="col" aria-sort=[order] {
                @if self.sortable.contains(&name) {
                    a href=(view.with("sort", &if reverses { format!("-{key}") } else { key })) { (name) }
                } @else {
                    (name)
                }
            }
        }
    }
}

impl View {
    pub fn new(uri: &Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    /// The column, and whether its order is reversed.
    pub fn sort(&self) -> (&str, bool) {
        let sort = self.get("sort");
        (sort.trim_start_matches('-'), sort.starts_with('-'))
    }

    /// Keeps the order of equal items.
    pub fn order<T, K: Ord>(&self, items: &mut [T], key: impl Fn(&T) -> K) {
        if self.sort().1 {
            items.sort_by_cached_key(|it| std::cmp::Reverse(key(it)))
        } else {
            items.sort_by_cached_key(key)
        }
    }

    pub fn finder(&self) -> Result<Regex> {
        Term::finder(self.get("search"))
    }

    /// A link to this view with one thing changed, at its first page unless that is the thing.
    pub fn with(&self, name: &str, value: &str) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.kept(name)).extend_pairs(Some((name, value)).filter(|_| !value.is_empty()));
        format!("?{}", query.finish())
    }

    pub fn search_box(&self, hint: &str) -> Markup {
        html! {
            form.search role="search" {
                @for (name, value) in self.kept("search") { input type="hidden" name=(name) value=(value); }
                input type="search" name="search" value=(self.get("search")) placeholder=(hint) aria-label=(hint)
                    autocapitalize="off" spellcheck="false";
                button { "Search" }
            }
        }
    }

    fn kept<'a>(&'a self, changed: &'a str) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.0.iter().filter(move |(name, value)| *name != changed && !name.ends_with("page") && !value.is_empty())
    }
}
