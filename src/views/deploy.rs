//! Deployments: how one is going or went, and the list of all.

use kukla_master::deploy::{Canary, Deployment, IN_PLACE, Shown, State, Verdict, label};
use kukla_model::Set;
use kukla_preview::text::count;

use super::fleet::{Line, first_line, heading, plain};
use crate::output::Tint;

/// Of each environment. The live one is always listed.
const MAX_LISTED: usize = 10;

pub fn one(shown: &Shown) -> Vec<Line> {
    let deployment = &shown.deployment;
    let mut lines = vec![(tint(deployment.state), headline(deployment))];
    if deployment.number != IN_PLACE {
        lines.push(plain(format!("  {}", origin(deployment))));
    }
    lines.extend(deployment.forced.iter().map(|objection| (Tint::Yellow, format!("  Forced, although {objection}"))));
    let width = deployment.canaries.iter().map(|canary| canary.node.len()).max().unwrap_or(0);
    if !deployment.canaries.is_empty() {
        heading("Canaries", &mut lines);
    }
    for canary in &deployment.canaries {
        let (tint, verdict) = verdict(canary, deployment.state);
        lines.push((tint, format!("  {:width$}  {verdict}", canary.node.as_str())));
        if let Verdict::Failed(causes) = &canary.verdict {
            lines.extend(causes.iter().map(|it| plain(format!("    {}: {}", it.subject(), first_line(&it.message)))));
        }
    }
    match deployment.state {
        State::Halted | State::Aborted => add_retreat(shown, &mut lines),
        State::RolledBack => add_lasting("on a node that has run it", &deployment.lasting, &mut lines),
        _ => {}
    }
    lines
}

pub fn all(deployments: &[Shown]) -> Vec<Line> {
    let mut lines = Vec::new();
    for own in deployments.chunk_by(|one, other| one.deployment.environment == other.deployment.environment) {
        lines.extend((!lines.is_empty()).then(|| plain(String::new())));
        lines.extend(own.first().into_iter().flat_map(one));
        heading("Deployments, each with the nodes whose last catalog is of it", &mut lines);
        let is_listed = |(age, shown): &(usize, &Shown)| *age < MAX_LISTED || shown.deployment.state == State::Live;
        for (_, Shown { deployment, nodes, .. }) in own.iter().enumerate().filter(is_listed) {
            let (number, state) = (deployment.number, deployment.state.name().replace('_', " "));
            let line = format!("  {number:>3}  {state:11}  {:>11}  {}", count(*nodes, "node"), origin(deployment));
            lines.push((tint(deployment.state), line));
        }
    }
    lines.extend(deployments.is_empty().then(|| plain("Nothing was deployed: nodes get the files in place.".into())));
    lines
}

pub fn rollback(undone: &[Shown]) -> Vec<Line> {
    let Some(Shown { deployment: Deployment { environment, base, .. }, .. }) = undone.last() else { return Vec::new() };
    let mut lines =
        vec![(Tint::Green, format!("Every node of {environment} gets {} from its next run.", label(*base)))];
    for Shown { deployment, nodes, .. } in undone {
        lines.push(plain(format!(
            "  Rolled back {}, which {} last had",
            label(deployment.number),
            count(*nodes, "node")
        )));
    }
    add_lasting(
        "on a node that has run the newer code",
        undone.iter().flat_map(|it| &it.deployment.lasting),
        &mut lines,
    );
    lines
}

/// What can be said of a deployment that is being followed.
pub fn news(shown: &Shown) -> Vec<String> {
    let Shown { deployment, is_returning, .. } = shown;
    let (name, canaries) = (label(deployment.number), &deployment.canaries);
    let mut news = match deployment.state {
        State::Preparing => vec![format!("the masters are unpacking {name}; it goes on even if this command ends")],
        State::Trying => vec![format!("trying it on {}", names(canaries.iter()))],
        _ if *is_returning => vec![format!("{name} is {}; running the old code again", deployment.state.name())],
        _ => Vec::new(),
    };
    let told = canaries.iter().filter(|it| it.remark.is_some() || !matches!(it.verdict, Verdict::Awaited));
    let told = told.filter(|_| deployment.state == State::Trying);
    news.extend(told.map(|canary| format!("{}: {}", canary.node, verdict(canary, State::Trying).1)));
    news
}

fn headline(deployment: &Deployment) -> String {
    let Deployment { environment, number, state, .. } = deployment;
    let by = deployment.ended.as_ref().and_then(|act| act.by.as_ref()).map(|name| format!(" by {name}"));
    let (by, reason) = (by.unwrap_or_default(), deployment.reason.as_deref().unwrap_or_default());
    let rest = match state {
        _ if *number == IN_PLACE => return format!("The files in place of {environment} are {}.", state.name()),
        State::Preparing => "is being unpacked by the masters".into(),
        State::Trying => "is being tried on its canaries".into(),
        State::Live => "is live: every node gets it from its next run".into(),
        State::Replaced => "was live, and has been replaced".into(),
        State::Halted => format!("was halted: {reason}"),
        State::Aborted => format!("was aborted{by}"),
        State::RolledBack => format!("was rolled back{by}"),
    };
    format!("Deployment {number} of {environment} {rest}.")
}

fn origin(Deployment { source, code, begun, .. }: &Deployment) -> String {
    let commit = code.as_ref().and_then(|code| code.commit.as_ref()).map(|commit| format!(" ({commit})"));
    let by = begun.by.as_ref().map(|name| format!(", by {name} at {:.0}", begun.time));
    format!("{source}{}{}", commit.unwrap_or_default(), by.unwrap_or_default())
}

fn verdict(canary: &Canary, state: State) -> (Tint, String) {
    let (tint, word) = match canary.verdict {
        Verdict::Passed => (Tint::Plain, "passed"),
        Verdict::Failed(_) => (Tint::Red, "failed"),
        Verdict::Awaited if state.is_in_progress() => (Tint::Yellow, "awaited"),
        Verdict::Awaited if canary.remark.is_some() => (Tint::Yellow, "unproven"),
        Verdict::Awaited => (Tint::Yellow, "did not report"),
    };
    (tint, canary.remark.as_ref().map_or(word.into(), |remark| format!("{word}, {}", first_line(remark))))
}

fn add_retreat(Shown { deployment, still_on, .. }: &Shown, lines: &mut Vec<Line>) {
    let served: Vec<_> = deployment.canaries.iter().filter(|canary| canary.was_served).collect();
    lines.push(plain(String::new()));
    lines.push(plain(match served.is_empty() {
        true => "No node got a catalog of it.".into(),
        false => format!("It reached only {}.", names(served.iter().copied())),
    }));
    let (behind, back): (Vec<&Canary>, Vec<_>) = served.iter().partition(|canary| still_on.contains(&canary.node));
    for (when, canaries) in [("", back), (" at the next run", behind)] {
        if !canaries.is_empty() {
            lines.push(plain(format!("Back on the old code{when}: {}", names(canaries.into_iter()))));
        }
    }
    for (index, change) in deployment.changes.iter().enumerate() {
        let own: Vec<_> = served.iter().copied().filter(|canary| canary.change == index).collect();
        if !own.is_empty() {
            add_lasting(&format!("on {}", names(own.into_iter())), &change.lasting, lines);
        }
    }
}

fn add_lasting<'a>(place: &str, lasting: impl IntoIterator<Item = &'a String>, lines: &mut Vec<Line>) {
    let lasting: Set<_> = lasting.into_iter().collect();
    if !lasting.is_empty() {
        heading(&format!("Going back cannot undo, {place}:"), lines);
        lines.extend(lasting.iter().map(|text| (Tint::Yellow, format!("  {}", text.replace('\n', "\\n")))));
    }
}

fn names<'a>(canaries: impl Iterator<Item = &'a Canary>) -> String {
    super::diff::names(&Vec::from_iter(canaries.map(|canary| canary.node.clone())))
}

fn tint(state: State) -> Tint {
    match state {
        State::Live => Tint::Green,
        State::Halted => Tint::Red,
        State::Replaced => Tint::Plain,
        _ => Tint::Yellow,
    }
}
