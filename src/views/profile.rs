//! Where a compile spent its time.

use std::cmp::Reverse;
use std::time::Duration;

use kukla_compiler::profile::{Category, Profile};

const ROWS: usize = 10;

const HEADINGS: [(Category, &str); 5] = [
    (Category::Class, "Classes"),
    (Category::Define, "Defined types"),
    (Category::Template, "Templates"),
    (Category::Function, "Functions"),
    (Category::Lookup, "Parameter lookups, by class"),
];

pub fn profile(profile: &Profile) -> String {
    let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
    let mut lines = vec!["Own time, with the loading of files on first use:".to_owned()];
    for (category, heading) in HEADINGS {
        let mut rows: Vec<_> = profile.timings.iter().filter(|((kind, _), _)| *kind == category).collect();
        rows.sort_by_key(|(_, timing)| Reverse(timing.own));
        let total = rows.iter().map(|(_, timing)| timing.own).sum();
        lines.push(format!("\n{heading}: {} in {:.2} ms", rows.len(), milliseconds(total)));
        for ((_, name), timing) in rows.into_iter().take(ROWS) {
            lines.push(format!("{:>10.2} ms {:>6}x  {name}", milliseconds(timing.own), timing.calls));
        }
    }
    lines.push(format!("\nRan in Ruby: {}", profile.ruby.len()));
    lines.extend(profile.ruby.iter().map(|((_, name), reason)| format!("  {name}: {reason}")));
    lines.join("\n")
}
