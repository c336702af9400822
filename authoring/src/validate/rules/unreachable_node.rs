//! A node definition can never be used.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Node, NodeMatcher, Program};

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule = Rule { manifest, ..Rule::new("unreachable-node", "A node definition can never be used.") };

fn manifest(check: &mut Check, program: &Program) {
    let Ok(main) = check.environment.main() else { return };
    if !check.survey.main.contains(&program.source.path) {
        if let Some(node) = program.nodes.first().filter(|_| check.survey.is_complete && check.module().is_none()) {
            let error = Error::new("the nodes in this file are never used, because the site does not load it");
            check.warn(node.location.span, error.help("import it from the main manifest"));
        }
        return;
    }
    let mut earlier: Vec<(&str, &Node)> = Vec::new();
    let all = || main.programs.iter().flat_map(|program| &program.nodes);
    let catch_all = all().find(|node| patterns(node).any(|pattern| covers(pattern, "")));
    for node in all().filter(|_| !program.nodes.is_empty()) {
        let is_here = node.location.source.path == program.source.path;
        for pattern in patterns(node) {
            if let Some((_, first)) = is_here.then(|| earlier.iter().find(|(it, _)| covers(it, pattern))).flatten() {
                shadowed(check, node, &format!("/{pattern}/"), first);
            }
            earlier.push((pattern, node));
        }
        let is_default = node.matchers.iter().any(|it| matches!(it, NodeMatcher::Name(name) if name == "default"));
        if let Some(first) = catch_all.filter(|_| is_here && is_default) {
            shadowed(check, node, "default", first);
        }
    }
}

fn shadowed(check: &mut Check, node: &Node, matcher: &str, first: &Node) {
    let error = Error::new(format!("`node {matcher}` never matches"));
    check.warn(node.location.span, error.related(first.location.clone(), "this takes all of its nodes first"));
}

fn patterns(node: &Node) -> impl Iterator<Item = &str> {
    node.matchers.iter().filter_map(|it| if let NodeMatcher::Regex(regex) = it { Some(regex.source()) } else { None })
}

/// Whether `first` plainly matches all that `second` does: `second` is `first` with more after it.
fn covers(first: &str, second: &str) -> bool {
    let open_end = [".*$", ".*"].iter().find_map(|end| first.strip_suffix(end)).filter(|it| !it.ends_with('\\'));
    let stem = open_end.unwrap_or(first);
    let rest = second.strip_prefix(stem).or_else(|| second.strip_prefix('^')?.strip_prefix(stem));
    matches!(stem, "" | "^" | "." | ".+" | "^.+$")
        || first != second && rest.is_some_and(|rest| !rest.contains('|') && !rest.starts_with(['?', '*', '{']))
}
