//! Runs over time, as stacked bars in SVG. Widths are in percent, so that its text keeps its size on any screen.

use jiff::Timestamp;
use maud::{Markup, html};

use super::pieces::{badge, number};
use crate::store::{HourlyRuns, State};

/// Above the bars is a row of marks, for the hours that have a failure.
const TOP: f64 = 24.0;
const HEIGHT: f64 = 96.0;
const BOTTOM: f64 = 22.0;
/// So that one run among thousands can be seen.
const THINNEST: f64 = 3.0;
const HOURS_PER_LABEL: i64 = 6;

pub fn panel(hours: &[HourlyRuns], chosen: Option<Timestamp>) -> Markup {
    let ceiling = round_up(hours.iter().map(|hour| hour.runs.iter().sum()).max().unwrap_or(0));
    let step = 100.0 / hours.len() as f64;
    html! {
        section.panel {
            div.heading {
                h2 { "Runs in the last " (hours.len()) " hours " span.quiet { "UTC" } }
                div.legend { @for outcome in State::OUTCOMES { (badge(outcome.name())) } }
            }
            div.chart {
                svg height=(TOP + HEIGHT + BOTTOM) role="img" aria-label="Runs in each hour" {
                    @for (runs, level) in [(0, TOP + HEIGHT), (ceiling / 2, TOP + HEIGHT / 2.0), (ceiling, TOP)] {
                        line x2="100%" y1=(level) y2=(level) {}
                        text dx="-8" y=(level + 4.0) text-anchor="end" { (number(runs)) }
                    }
                    @for (at, hour) in hours.iter().enumerate() {
                        svg x=(format!("{:.3}%", step * at as f64)) width=(format!("{step:.3}%")) {
                            (bar(hour, ceiling, chosen == Some(hour.start)))
                        }
                    }
                }
            }
        }
    }
}

/// Failures are at the bottom, where a few can be compared from hour to hour.
fn bar(hour: &HourlyRuns, ceiling: usize, is_chosen: bool) -> Markup {
    let parts = || State::OUTCOMES.into_iter().zip(hour.runs).filter(|(_, runs)| *runs > 0);
    let (mut below, mut bottom, mut blocks) = (0, 0.0, Vec::new());
    for (outcome, runs) in parts() {
        below += runs;
        let top = f64::max(HEIGHT * below as f64 / ceiling as f64, bottom + THINNEST);
        blocks.push((outcome, TOP + HEIGHT - top, top - bottom));
        bottom = top;
    }
    let number_of_hour = hour.start.as_second() / 3600;
    html! {
        a href={ "/runs?hour=" (hour.start) } aria-current=[is_chosen.then_some("true")] {
            title { (hour.start.strftime("%F %R UTC")) @for (outcome, runs) in parts() { "\n" (runs) " " (outcome.name()) } }
            rect.column width="100%" height=(TOP + HEIGHT) {}
            @for (outcome, top, height) in blocks {
                rect class=(outcome.name()) x="12%" width="76%" y=(format!("{top:.1}")) height=(format!("{height:.1}")) {}
            }
            @if parts().any(|(outcome, _)| outcome == State::Failed) { circle.failed cx="50%" cy="9" r="3" {} }
        }
        @if number_of_hour % HOURS_PER_LABEL == 0 {
            text.minor[number_of_hour % (2 * HOURS_PER_LABEL) != 0] x="50%" y=(TOP + HEIGHT + 17.0) text-anchor="middle" {
                (hour.start.strftime(if number_of_hour % 24 == 0 { "%b %-d" } else { "%R" }))
            }
        }
    }
}

/// A round, even number that is no smaller.
fn round_up(most: usize) -> usize {
    let unit = 10_usize.pow(most.max(1).ilog10());
    most.max(1).next_multiple_of(if unit == 1 { 2 } else { unit })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_among_many_runs_is_marked_and_has_a_height() {
        let chart = panel(&[HourlyRuns { start: Timestamp::UNIX_EPOCH, runs: [1, 0, 0, 0, 599] }], None).into_string();
        assert!(chart.contains(r#"class="failed" x="12%" width="76%" y="117.0" height="3.0""#), "{chart}");
        assert!(chart.contains("<circle"));
    }
}
