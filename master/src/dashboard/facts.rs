//! Facts across the fleet: which there are, and how many nodes have each value.

use std::collections::BTreeMap;

use anyhow::Result;
use kukla_compiler::redaction::{HIDDEN, Redactor};
use kukla_compiler::values::secrets::is_named_secret;
use kukla_model::Value;
use maud::{Markup, html};

use super::Visit;
use super::page::{Page, Section};
use super::pieces::{code, count, number, path, search_path, share, shown, value_text};
use super::view::Table;
use crate::fleet::{below, fact_field};

type Counts = BTreeMap<String, usize>;

pub fn names(visit: &Visit<'_>) -> Result<Page> {
    let rows = visit.master.store.search(&"facts[name, count()] { group by name }".into())?;
    let counted =
        rows.as_array().unwrap_or_default().iter().filter_map(|row| {
            Some((below("", row.get("name")?.as_str()?), row.get("count")?.as_int()?.try_into().ok()?))
        });
    let content = html! { div.title { h1 { "Facts" } } (parts(visit, "Names", counted.collect())?) };
    Ok(Page::new(Section::Facts, "Facts", content))
}

pub fn values(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let field = fact_field(subject);
    let query = serde_json::json!(["from", "inventory", ["extract", ["certname", field]]]);
    let rows = master.store.search(&serde_json::from_value(query)?)?;
    let (mut values, mut keys, mut nodes) = (Counts::new(), Counts::new(), 0);
    for value in
        rows.as_array().unwrap_or_default().iter().filter_map(|row| row.get(&field)).filter(|it| !it.is_undef())
    {
        nodes += 1;
        if subject.split('.').any(|key| is_named_secret(key.trim_matches('"'), value)) {
            *values.entry(HIDDEN.into()).or_default() += 1;
        } else if let Value::Hash(entries) = value {
            for key in entries.keys() {
                *keys.entry(below(subject, &value_text(key))).or_default() += 1;
            }
        } else {
            *values.entry(value_text(&Redactor::default().value(value))).or_default() += 1;
        }
    }
    let finder = view.finder()?;
    let mut listed: Vec<_> = values.iter().filter(|(text, _)| finder.is_match(text)).collect();
    match view.sort().0 {
        "value" => view.order(&mut listed, |(text, _)| (text.parse::<i64>().ok(), *text)),
        "nodes" => view.order(&mut listed, |(_, amount)| **amount),
        _ => listed.sort_by_key(|(_, amount)| std::cmp::Reverse(**amount)),
    }
    let table = Table {
        class: "values",
        headings: &["Value", "Share", "#Nodes"],
        sortable: &["Value", "Nodes"],
        if_none: "No node has such a value.",
        ..Table::PLAIN
    };
    let row = |&(text, &amount): &(&String, &usize)| {
        let is_one_value = !text.starts_with('[');
        let search =
            format!("fact:{subject}={}", if is_one_value { serde_json::json!(text).to_string() } else { "*".into() });
        html! {
            tr {
                th scope="row" { (code(text)) }
                td.wide { (share(amount as f64, nodes as f64)) }
                td.number { a href=(search_path(&search)) { (count(amount, "node")) } }
            }
        }
    };
    let content = html! {
        div.title { h1 { (trail(subject)) } span.quiet { "on " (count(nodes, "node")) } }
        @if keys.is_empty() || !values.is_empty() {
            section.panel {
                div.heading { h2 { "Values " span.quiet { (number(listed.len())) } } (view.search_box("Value")) }
                (table.of(view, &listed, row))
            }
        }
        @if !keys.is_empty() { (parts(visit, "Parts", keys)?) }
    };
    Ok(Page::new(Section::Facts, &shown(subject), content))
}

/// A fact's path, with a link for each of the facts that it is a part of.
fn trail(fact: &str) -> Markup {
    let mut is_quoted = false;
    let is_dot = |character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    };
    let keys: Vec<_> = fact.split(is_dot).collect();
    html! {
        @for (at, key) in keys.iter().enumerate() {
            @if at + 1 < keys.len() { a href=(path("facts", &keys[..=at].join("."))) { (shown(key)) } "." } @else { (shown(key)) }
        }
    }
}

/// Facts, each with how many nodes have it.
fn parts(visit: &Visit<'_>, heading: &str, names: Counts) -> Result<Markup> {
    let finder = visit.view.finder()?;
    let listed: Vec<_> = names.into_iter().filter(|(name, _)| finder.is_match(name)).collect();
    let table = Table { class: "index", pager: "names_page", if_none: "No facts to show.", ..Table::PLAIN };
    let row = |(name, amount): &(String, usize)| {
        html! { tr { th scope="row" { a href=(path("facts", name)) { code { (shown(name)) } } } td.number.quiet { (count(*amount, "node")) } } }
    };
    Ok(html! {
        section.panel {
            div.heading { h2 { (heading) " " span.quiet { (number(listed.len())) } } (visit.view.search_box("Name")) }
            (table.of(&visit.view, &listed, row))
        }
    })
}
