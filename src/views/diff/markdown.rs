//! A comment for a pull request.

use itertools::Itertools;
use kukla_preview::diff::{Group, Report};
use kukla_preview::text::count;
use kukla_system::terminal::printable;

use super::{body, heading, names, refresh_totals, summary, title};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 60_000;
/// So that one huge group leaves room for others.
const MAX_GROUP_BYTES: usize = 20_000;

pub fn markdown(report: &Report) -> String {
    let mut text = format!("## {}\n\n{}\n", escaped(&title(report)), summary(report));
    text.extend(report.caveats.iter().map(|caveat| format!("\n> **Caveat:** {}\n", escaped(caveat))));
    let totals = refresh_totals(report);
    if !totals.is_empty() {
        text += &format!("\n{}\n", fenced(&totals.join("\n")));
    }
    for (index, section) in report.groups.iter().map(section).enumerate() {
        if text.len() + section.len() > MAX_BYTES {
            let rest = count(report.groups.len() - index, "more group");
            return text + &format!("\nThere is no room here for {rest}. `--format html` shows everything.");
        }
        text += &section;
    }
    text.trim_end().into()
}

fn section(group: &Group) -> String {
    let (lines, mut size) = (body(group), 0);
    let fits = |line: &&String| {
        size += line.len() + 1;
        size <= MAX_GROUP_BYTES
    };
    let mut shown: Vec<_> = lines.iter().take_while(fits).cloned().collect();
    let left_out = lines.len() - shown.len();
    shown.extend((left_out > 0).then(|| format!("  and {}", count(left_out, "more line"))));
    format!("\n### {}\n\n{}\n\n{}\n", heading(group), escaped(&names(&group.nodes)), fenced(&shown.iter().join("\n")))
}

/// The fence is longer than any run of backticks within, so nothing can end it early.
fn fenced(code: &str) -> String {
    let longest = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}diff\n{code}\n{fence}")
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in printable(text).replace('\n', " ").chars() {
        safe.extend("\\`*_[]<>&#|~!@$".contains(character).then_some('\\'));
        safe.push(character);
    }
    safe
}
