//! One page with every group and every node's name.

use itertools::Itertools;
use kukla_preview::diff::{Group, Outcome, Report};
use maud::{Markup, html};

use super::{MAX_NAMES, body, heading, names, summary, tint, title};
use crate::output::Tint;
use crate::views::page::page;

/// Later groups start folded, which keeps a huge page quick.
const OPEN_GROUPS: usize = 20;

pub fn html(report: &Report) -> String {
    let content = html! {
        p { (summary(report)) }
        @for caveat in &report.caveats { p.caveat { b { "Caveat: " } (caveat) } }
        @for (index, group) in report.groups.iter().enumerate() {
            details class={ "panel group " (tone(&group.outcome)) } open[index < OPEN_GROUPS] { (section(group)) }
        }
    };
    page(&title(report), content)
}

fn section(group: &Group) -> Markup {
    html! {
        summary { h2 { (heading(group)) } }
        @if group.nodes.len() > MAX_NAMES {
            details.nodes { summary { (names(group)) } (group.nodes.iter().skip(MAX_NAMES).join(", ")) }
        } @else {
            p.nodes { (names(group)) }
        }
        div.lines { @for line in body(group) { div class=[style(tint(&line))] { (line) } } }
    }
}

fn tone(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Broken { .. } => "broken",
        Outcome::Unknown { .. } => "unknown",
        Outcome::Mended { .. } => "mended",
        Outcome::Changed(_) => "different",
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
