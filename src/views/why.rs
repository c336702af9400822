//! Why a node failed, on one screen.

use kukla_master::fleet::{Changes, Difference, Failure, Why};
use kukla_preview::text::count;

use super::fleet::{Line, code_of, first_line, heading, indented, plain, remarks, tint};
use crate::output::Tint;

/// Of each list and text.
const MAX_LINES: usize = 8;
const MAX_STEPS: usize = 4;

pub fn lines(why: &Why) -> Vec<Line> {
    let node = &why.node;
    let mut lines = vec![(tint(node.state), format!("{}: {}{}", node.name, node.state.name(), remarks(node)))];
    lines.push(plain(match &node.last_run {
        Some(run) => format!("Its last run was at {:.0}, in {}.", run.received, code_of(&node.environment, Some(run))),
        None => format!("It was last heard at {:.0}.", node.last_heard),
    }));
    let Some((first, others)) = why.failures.split_first() else {
        lines.push(plain(format!("{}. No failure is on record.", node.state.meaning())));
        return lines;
    };
    add_failure(first, &mut lines);
    if !others.is_empty() {
        heading("Also failed", &mut lines);
        let summary = |it: &Failure| plain(format!("  {}: {}", it.cause.subject(), first_line(&it.cause.message)));
        add_some(others.iter().map(summary).collect(), &mut lines);
    }
    if why.skipped > 0 {
        lines.push(plain(format!("  {} skipped", count(why.skipped, "resource"))));
    }
    add_origins(why, &mut lines);
    match &why.since_last_good_run {
        Some(changes) => add_changes(changes, &mut lines),
        None => heading("No good run of this node is on record", &mut lines),
    }
    if why.companions().is_empty() {
        heading("No other node fails in this way", &mut lines);
    }
    for (title, key, names) in why.companions() {
        heading(&format!("{title}: {}", count(names.len(), "other node")), &mut lines);
        lines.push(plain(format!("  {}", names[..names.len().min(MAX_LINES)].join("  "))));
        lines.extend((names.len() > MAX_LINES).then(|| plain(format!("  `kukla node list cause:{key}` shows all"))));
    }
    lines
}

fn add_failure(Failure { cause, output }: &Failure, lines: &mut Vec<Line>) {
    let place = cause.place.as_ref().map(|place| format!("  {place}")).unwrap_or_default();
    heading(&format!("{}{place}", cause.subject()), lines);
    add_some(indented(Tint::Red, "  ", &cause.message), lines);
    // A command's last words tell the most.
    let output = indented(Tint::Plain, "  | ", &output.join("\n"));
    let left_out = output.len().saturating_sub(MAX_LINES);
    lines.extend((left_out > 0).then(|| plain(format!("  ({} before these)", count(left_out, "line")))));
    lines.extend(output.into_iter().skip(left_out));
}

fn add_origins(why: &Why, lines: &mut Vec<Line>) {
    if why.declarations.is_empty() && why.parameters.is_empty() {
        return;
    }
    heading("Where it comes from", lines);
    for declaration in &why.declarations {
        lines.extend(declaration.at.as_ref().map(|at| plain(format!("  {}  {at}", declaration.resource))));
    }
    // Those that come from elsewhere tell the most.
    let mut parameters = Vec::from_iter(&why.parameters);
    parameters.sort_by_key(|parameter| parameter.source.as_ref().is_none_or(|source| source.from.is_empty()));
    let left_out = parameters.split_off(parameters.len().min(MAX_LINES));
    for parameter in parameters {
        let mut steps = parameter.steps().into_iter().map(|(depth, source)| (depth, source.describe(depth)));
        let own = steps.next().map(|(_, text)| format!("  ({text})")).unwrap_or_default();
        lines.push(plain(format!("  {} => {}{own}", parameter.name, first_line(&parameter.value))));
        // The last steps are the data and the facts.
        let inputs: Vec<_> = steps.collect();
        let shown = &inputs[inputs.len().saturating_sub(MAX_STEPS)..];
        lines.extend(shown.iter().map(|(_, text)| plain(format!("      {text}"))));
    }
    lines.extend(more(left_out.len(), "more parameter"));
}

fn add_changes(changes: &Changes, lines: &mut Vec<Line>) {
    heading(&format!("Since its last good run, at {:.0}", changes.received), lines);
    let mut of_resources = Vec::new();
    for change in &changes.resources {
        of_resources.push(plain(format!("  {} {}", change.change, change.resource)));
        of_resources.extend(change.parameters.iter().map(|parameter| difference("    ", parameter)));
    }
    let of_facts = changes.facts.iter().map(|fact| difference("  fact ", fact)).collect();
    for (some, if_none) in
        [(of_resources, "  the catalog that it has is the same"), (of_facts, "  its facts are the same")]
    {
        lines.extend(some.is_empty().then(|| plain(if_none.into())));
        add_some(some, lines);
    }
}

fn difference(indent: &str, Difference { name, old, new }: &Difference) -> Line {
    let [old, new] = [old, new].map(|side| side.as_deref().map_or("(none)".into(), first_line));
    (Tint::Yellow, format!("{indent}{name}: {old} -> {new}"))
}

fn add_some(some: Vec<Line>, lines: &mut Vec<Line>) {
    let left_out = some.len().saturating_sub(MAX_LINES);
    lines.extend(some.into_iter().take(MAX_LINES));
    lines.extend(more(left_out, "more line"));
}

fn more(amount: usize, noun: &str) -> Option<Line> {
    (amount > 0).then(|| plain(format!("  ({}; `--format json` has all)", count(amount, noun))))
}
