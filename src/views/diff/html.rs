//! One page with every group and every node's name.

use itertools::Itertools;
use kukla_preview::diff::{Effect, Group, Report};
use maud::{Markup, html};

use super::{MAX_NAMES, body, heading, names, refresh_totals, summary, tint, title};
use crate::output::Tint;
use crate::views::page::page;

/// Later groups start folded, which keeps a huge page quick.
const OPEN_GROUPS: usize = 20;

pub fn html(report: &Report) -> String {
    let content = html! {
        p { (summary(report)) }
        @for caveat in &report.caveats { p.caveat { b { "Caveat: " } (caveat) } }
        @let totals = refresh_totals(report);
        @if !totals.is_empty() { div.panel.lines { @for line in totals { div.refreshed { (line) } } } }
        @for (index, group) in report.groups.iter().enumerate() {
            details class={ "panel group " (tone(&group.outcome)) } open[index < OPEN_GROUPS] { (section(group)) }
        }
    };
    page(&title(report), content)
}

fn section(group: &Group) -> Markup {
    let lines = body(group);
    let gist = lines.iter().find(|line| !line.starts_with('!')).or(lines.first());
    html! {
        summary { h2 { (heading(group)) } span.nodes { (names(&group.nodes)) } span.gist { (gist.map_or("", |it| it.trim())) } }
        @if group.nodes.len() > MAX_NAMES {
            details.nodes { summary { "The other nodes" } (group.nodes.iter().skip(MAX_NAMES).join(", ")) }
        }
        div.lines { @for line in &lines { div class=[style(tint(line))] { (line) } } }
    }
}

fn tone(outcome: &Effect) -> &'static str {
    match outcome {
        Effect::Broken { .. } => "broken",
        Effect::Unknown { .. } => "unknown",
        Effect::Mended { .. } => "mended",
        Effect::Changed(_) => "different",
    }
}

fn style(tint: Tint) -> Option<&'static str> {
    match tint {
        Tint::Plain => None,
        Tint::Bold => Some("changed"),
        Tint::Green => Some("added"),
        Tint::Red => Some("removed"),
        Tint::Yellow => Some("refreshed"),
    }
}
