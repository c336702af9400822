//! Where a compile spent its CPU, and which change would gain most.

use std::cmp::Reverse;
use std::time::Duration;

use kukla_compiler::profile::{Category, Cost, Profile, Timing};

const ROWS: usize = 10;
const SUGGESTIONS: usize = 3;
/// A change is suggested only if it would save at least this share of the compile.
const WORTH_A_CHANGE: f64 = 0.05;

const HEADINGS: [(Category, &str); 7] = [
    (Category::Class, "Classes"),
    (Category::Define, "Defined types"),
    (Category::Template, "Templates"),
    (Category::Function, "Functions"),
    (Category::Lookup, "Lookups"),
    (Category::Command, "Commands"),
    (Category::PureCommand, "Pure commands whose output is kept from now on"),
];

pub fn profile(profile: &Profile) -> String {
    let total = sum(profile.timings.values());
    let mut lines = vec![
        format!("CPU: {}, with {} round trips to Ruby.", milliseconds(total.cpu), total.round_trips),
        "Each row is its own CPU, with its Ruby and the loading of files on first use.".to_owned(),
    ];
    for (category, heading) in HEADINGS {
        let mut rows: Vec<_> = profile.timings.iter().filter(|((kind, _), _)| *kind == category).collect();
        if rows.is_empty() {
            continue;
        }
        rows.sort_by_key(|(_, timing)| Reverse(timing.own.cpu));
        let cost = sum(rows.iter().map(|&(_, timing)| timing));
        lines.push(format!("\n{heading}: {} in {}", rows.len(), milliseconds(cost.cpu)));
        for ((_, name), Timing { calls, own }) in rows.into_iter().take(ROWS) {
            let trips = if own.round_trips > 0 { format!(" ({} round trips)", own.round_trips) } else { String::new() };
            lines.push(format!("{:>13} {calls:>6}x  {name}{trips}", milliseconds(own.cpu)));
        }
    }
    lines.push(format!("\nRan in Ruby: {}", profile.ruby.len()));
    lines.extend(profile.ruby.iter().map(|((_, name), reason)| format!("  {name}: {reason}")));
    let suggestions = suggestions(profile, total.cpu);
    if !suggestions.is_empty() {
        lines.push("\nWhat would gain most:".into());
        lines.extend(suggestions);
    }
    lines.join("\n")
}

fn suggestions(profile: &Profile, total: Duration) -> Vec<String> {
    let mut changes = Vec::new();
    for (key @ (category, name), Timing { own, .. }) in &profile.timings {
        if *category == Category::Command {
            let change = format!("If the output of {name} depends only on its arguments, name it in `pure_commands`.");
            changes.push((own.cpu, change));
        } else if let Some(reason) = profile.ruby.get(key) {
            changes.push((own.cpu, format!("Change {name} so that it needs no Ruby worker: {reason}.")));
        }
    }
    changes.retain(|(cpu, _)| cpu.div_duration_f64(total) >= WORTH_A_CHANGE);
    changes.sort_by_key(|(cpu, _)| Reverse(*cpu));
    let line = |(cpu, change): (Duration, String)| format!("{:>12.0}%  {change}", 100.0 * cpu.div_duration_f64(total));
    changes.into_iter().take(SUGGESTIONS).map(line).collect()
}

fn sum<'a>(timings: impl Iterator<Item = &'a Timing>) -> Cost {
    timings.fold(Cost::default(), |sum, timing| sum + timing.own)
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}
