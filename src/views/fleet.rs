//! The nodes, their runs and their reports, as text.

use kukla_compiler::values;
use kukla_master::deploy;
use kukla_master::fleet::ShownReport;
use kukla_master::store::{Cause, Run, Standing, State};
use kukla_model::report::{Event, Level};

use crate::output::Tint;

pub type Line = (Tint, String);

const MAX_CHARACTERS: usize = 120;

pub fn nodes(nodes: &[Standing]) -> Vec<Line> {
    let width = nodes.iter().map(|node| node.name.len()).max().unwrap_or(0);
    let line = |node: &Standing| {
        let (heard, state, name) = (node.last_heard, node.state.name(), node.name.as_str());
        let environment = code_of(&node.environment, node.last_run.as_ref());
        let text =
            format!("{heard:.0}  {state:10}  {name:width$}  {environment}{}{}", remarks(node), error(node.cause()));
        (tint(node.state), text)
    };
    nodes.iter().map(line).collect()
}

pub fn runs(runs: &[Run]) -> Vec<Line> {
    let line = |run: &Run| {
        let (state, changed) = (run.outcome(), run.changed);
        let text = format!(
            "{:.0}  {:10}  {}  {changed} changed{}",
            run.received,
            state.name(),
            run.id,
            error(run.cause.as_ref())
        );
        (tint(state), text)
    };
    runs.iter().map(line).collect()
}

pub fn report(ShownReport { run, report }: &ShownReport) -> Vec<Line> {
    let stored = run.stored_catalog().map(|state| format!(" ({})", state.name())).unwrap_or_default();
    let mut lines = vec![(tint(run.outcome()), format!("{}: {}{stored}", report.host, run.outcome().name()))];
    let agent = report.agent().map(|agent| format!(", by {agent}")).unwrap_or_default();
    lines.push((
        Tint::Plain,
        format!("Run {}, received at {:.0}, in {}{agent}", run.id, run.received, code_of(&run.environment, Some(run))),
    ));
    let Run { resources, changed, failed, seconds, .. } = run;
    lines.push((Tint::Plain, format!("{resources} resources, {changed} changed, {failed} failed, in {seconds:.2} s")));
    for status in report.resource_statuses.values() {
        let place = status.place().map(|place| format!("  {place}")).unwrap_or_default();
        lines.extend([(Tint::Plain, String::new()), (Tint::Bold, format!("{}{place}", status.resource))]);
        lines.extend(status.skipped.then(|| (Tint::Plain, "  skipped".to_owned())));
        for event in &status.events {
            lines.push((if event.word() == "failed" { Tint::Red } else { Tint::Plain }, event_line(event)));
            lines.extend(indented(Tint::Plain, "    ", &event.message));
        }
    }
    lines.extend([(Tint::Plain, String::new()), (Tint::Bold, "Log".into())]);
    for log in &report.logs {
        let tint = match log.level {
            Level::Debug | Level::Info | Level::Notice => Tint::Plain,
            Level::Warning => Tint::Yellow,
            _ => Tint::Red,
        };
        let source = if log.source == "Puppet" { String::new() } else { format!("{}: ", log.source) };
        lines.extend(indented(tint, "  ", &format!("{}: {source}{}", log.level.name(), log.message)));
    }
    lines
}

fn event_line(event: &Event) -> String {
    let (old, new) = (&event.previous_value, &event.desired_value);
    let property = event.property.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    if old.is_undef() && new.is_undef() {
        return format!("  {}{property}", event.word());
    }
    format!("  {}{property}: {} -> {}", event.word(), values::text(old), values::text(new))
}

/// An environment, with the deployment of it that a run had.
pub fn code_of(environment: &str, run: Option<&Run>) -> String {
    match run.filter(|run| run.environment == environment).and_then(|run| run.deployment) {
        Some(number) => format!("{environment}, {}", deploy::label(number)),
        None => environment.into(),
    }
}

/// What is true of a node besides its state, and why its agent is disabled.
pub fn remarks(node: &Standing) -> String {
    let mut remarks: Vec<_> = node.also.iter().map(|state| state.name()).collect();
    let outcome = node.last_run.as_ref().map(Run::outcome).filter(|outcome| *outcome != node.state);
    let outcome = outcome.map(|outcome| format!("last run {}", outcome.name()));
    remarks.extend(outcome.as_deref());
    remarks.extend(node.disabled.as_ref().map(|disabled| disabled.reason.as_str()));
    if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) }
}

fn error(cause: Option<&Cause>) -> String {
    cause.map(|cause| format!("  {}: {}", first_line(cause.subject()), first_line(&cause.message))).unwrap_or_default()
}

pub fn first_line(text: &str) -> String {
    let text = text.trim();
    let start: String = text.chars().take_while(|it| *it != '\n').take(MAX_CHARACTERS).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

pub fn indented(tint: Tint, indent: &str, text: &str) -> Vec<Line> {
    text.lines().map(|line| (tint, format!("{indent}{line}"))).collect()
}

pub fn tint(state: State) -> Tint {
    match state {
        State::Failed => Tint::Red,
        State::Changed | State::Unchanged | State::Unreported => Tint::Plain,
        _ => Tint::Yellow,
    }
}

pub fn heading(text: &str, lines: &mut Vec<Line>) {
    lines.extend([plain(String::new()), (Tint::Bold, text.into())]);
}

pub fn plain(text: String) -> Line {
    (Tint::Plain, text)
}
