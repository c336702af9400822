//! Runs over time, as stacked bars in SVG.

use maud::{Markup, html};

use super::page::number;
use crate::store::{HourlyRuns, Outcome};

const WIDTH: f64 = 1120.0;
const LEFT: f64 = 52.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 140.0;
const BOTTOM: f64 = 26.0;
const HOURS_PER_LABEL: i64 = 6;

pub fn runs(hours: &[HourlyRuns]) -> Markup {
    let ceiling = round_up(hours.iter().map(|hour| hour.runs.iter().sum()).max().unwrap_or(0));
    let step = (WIDTH - LEFT) / hours.len() as f64;
    let level = |runs: usize| TOP + HEIGHT * (1.0 - runs as f64 / ceiling as f64);
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (TOP + HEIGHT + BOTTOM) } role="img" aria-label="Runs in each hour" {
            @for runs in [0, ceiling / 2, ceiling] {
                line x1=(LEFT) x2=(WIDTH) y1=(level(runs)) y2=(level(runs)) {}
                text x=(LEFT - 8.0) y=(level(runs) + 4.0) text-anchor="end" { (number(runs)) }
            }
            @for (at, hour) in hours.iter().enumerate() { (bar(hour, LEFT + step * at as f64, step, &level)) }
        }
    }
}

/// Failures are at the bottom, where a few can be compared from hour to hour.
fn bar(hour: &HourlyRuns, left: f64, step: f64, level: &dyn Fn(usize) -> f64) -> Markup {
    let parts = || Outcome::ALL.into_iter().zip(hour.runs).filter(|(_, runs)| *runs > 0);
    let tops = parts().scan(0, |below, (outcome, runs)| {
        *below += runs;
        Some((outcome, level(*below), level(*below - runs)))
    });
    let is_labelled = hour.start.as_second() / 3600 % HOURS_PER_LABEL == 0;
    html! {
        g {
            title { (hour.start.strftime("%F %R UTC")) @for (outcome, runs) in parts() { "\n" (runs) " " (outcome.name()) } }
            @for (outcome, top, bottom) in tops {
                rect class=(outcome.name()) x=(left + 2.0) width=(step - 4.0) y=(format!("{top:.1}"))
                    height=(format!("{:.1}", bottom - top)) {}
            }
        }
        @if is_labelled {
            text x=(left + step / 2.0) y=(TOP + HEIGHT + 18.0) text-anchor=(if left + step < WIDTH { "middle" } else { "end" }) {
                (hour.start.strftime("%a %R"))
            }
        }
    }
}

/// A round, even number that is no smaller.
fn round_up(most: usize) -> usize {
    let unit = 10_usize.pow(most.max(1).ilog10());
    most.max(1).next_multiple_of(if unit == 1 { 2 } else { unit })
}
