//! A fleet's changes for a terminal, a pull request or a browser. All three show the same lines.

mod html;
mod markdown;

use std::cmp::Reverse;

use itertools::Itertools;
use kukla_model::{Map, Str};
use kukla_system::terminal::printable;

pub use html::html;
pub use markdown::markdown;

use crate::output::Tint;
use kukla_preview::diff::{Changes, Effect, Group, ParameterChange, Report, ResourceChange, Verb};
use kukla_preview::text::count;

/// More names than this are only counted, except in HTML and JSON.
const MAX_NAMES: usize = 8;
const MAX_REFRESH_TOTALS: usize = 30;
/// The rest of a longer diff of one text is only counted, except in JSON.
const MAX_PATCH_LINES: usize = 500;

pub fn terminal(report: &Report) -> Vec<(Tint, String)> {
    let mut lines = vec![(Tint::Bold, title(report)), (Tint::Plain, summary(report))];
    lines.extend(report.caveats.iter().map(|caveat| (Tint::Yellow, format!("Caveat: {caveat}"))));
    lines.extend(refresh_totals(report).into_iter().map(|line| (Tint::Yellow, line)));
    for group in &report.groups {
        lines.extend([
            (Tint::Plain, String::new()),
            (Tint::Bold, format!("{}: {}", heading(group), names(&group.nodes))),
        ]);
        lines.extend(body(group).into_iter().map(|line| (tint(&line), line)));
    }
    lines
}

fn title(report: &Report) -> String {
    format!("From {} to {}", report.old, report.new)
}

fn summary(report: &Report) -> String {
    let by_outcome = report.groups.iter().chunk_by(|group| state(&group.outcome));
    let parts = by_outcome.into_iter().map(|(state, groups)| (groups.map(|it| it.nodes.len()).sum::<usize>(), state));
    let parts = parts.chain([(report.unchanged, "would stay the same")]).filter(|(number, _)| *number > 0);
    let parts = parts.map(|(number, state)| format!("{number} {state}")).join(", ");
    format!("{}: {parts}.", count(report.nodes, "node"))
}

/// What is refreshed over all groups, on the most nodes first. A single group says that itself.
fn refresh_totals(report: &Report) -> Vec<String> {
    let mut totals = Map::<&str, usize>::default();
    for group in report.groups.iter().filter(|_| report.groups.len() > 1) {
        if let Effect::Changed(changes) = &group.outcome {
            for name in &changes.refreshed {
                *totals.entry(name).or_default() += group.nodes.len();
            }
        }
    }
    totals.sort_by_key(|name, nodes| (!is_service(name), Reverse(*nodes)));
    let line =
        |(name, nodes): (&&str, &usize)| one_line(&format!("{} on {}", refresh_line(name), count(*nodes, "node")));
    let more = totals.len().saturating_sub(MAX_REFRESH_TOTALS);
    let rest = (more > 0).then(|| format!("! and {} would be refreshed", count(more, "more resource")));
    totals.iter().take(MAX_REFRESH_TOTALS).map(line).chain(rest).collect()
}

fn refresh_line(name: &str) -> String {
    format!("! {name} would {}", if is_service(name) { "restart" } else { "be refreshed" })
}

fn is_service(name: &str) -> bool {
    name.starts_with("Service[")
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

fn state(outcome: &Effect) -> &'static str {
    match outcome {
        Effect::Broken { .. } => "would stop compiling",
        Effect::Unknown { .. } => "could not be compared",
        Effect::Mended { .. } => "would compile again",
        Effect::Changed(_) => "would change",
    }
}

fn heading(group: &Group) -> String {
    format!("{} {}", count(group.nodes.len(), "node"), state(&group.outcome))
}

pub fn names(nodes: &[Str]) -> String {
    let listed = nodes.iter().take(MAX_NAMES).join(", ");
    match nodes.len().saturating_sub(MAX_NAMES) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// The first character of each line says what it is, as in a unified diff.
fn body(group: &Group) -> Vec<String> {
    let lines = match &group.outcome {
        Effect::Broken { error } | Effect::Unknown { error } => {
            error.text.lines().map(|it| format!("  {it}")).collect()
        }
        Effect::Mended { error } => vec![format!("  it failed with: {}", error.text)],
        Effect::Changed(changes) => change_lines(changes),
    };
    lines.iter().map(|line| one_line(line)).collect()
}

fn tint(line: &str) -> Tint {
    match line.chars().next() {
        Some('+') => Tint::Green,
        Some('-') => Tint::Red,
        Some('!') => Tint::Yellow,
        Some('~') => Tint::Bold,
        _ => Tint::Plain,
    }
}

fn change_lines(changes: &Changes) -> Vec<String> {
    let mut lines: Vec<_> = changes.refreshed.iter().map(|name| refresh_line(name)).collect();
    lines.extend(changes.reordered.iter().map(|name| format!("! the order of resources differs, first at {name}")));
    for ResourceChange { resource, change, parameters } in &changes.resources {
        let sign = match change {
            Verb::Added => '+',
            Verb::Removed => '-',
            Verb::Changed => '~',
        };
        lines.push(format!("{sign} {resource}"));
        lines.extend(parameters.iter().flat_map(parameter_lines));
    }
    lines
}

fn parameter_lines(change: &ParameterChange) -> Vec<String> {
    match change {
        ParameterChange::Value { name, old, new } => {
            let line = |(sign, value): (char, &Option<String>)| Some(format!("{sign}   {name} => {}", value.as_ref()?));
            [('-', old), ('+', new)].into_iter().filter_map(line).collect()
        }
        ParameterChange::Text { name, patch } => {
            let indented = patch.0.iter().take(MAX_PATCH_LINES).map(|line| match line.split_at_checked(1) {
                Some((sign @ ("+" | "-" | " "), text)) => format!("{sign}     {text}"),
                _ => format!("      {line}"),
            });
            let more = patch.0.len().saturating_sub(MAX_PATCH_LINES);
            let rest = (more > 0).then(|| format!("      and {} in the JSON form", count(more, "more line")));
            [format!("    {name}:")].into_iter().chain(indented).chain(rest).collect()
        }
    }
}
