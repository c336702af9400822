//! Picks the `node` definition for a certname.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::regex::{Groups, Regex};
use kukla_model::{Map, Str, Value};

use super::Environment;
use super::definitions::refuse_second;
use crate::syntax::ast::{Node, NodeMatcher};
use crate::{Error, Result};

#[derive(Debug)]
pub struct NodeMatch {
    pub node: Arc<Node>,
    /// The title of the `Node` resource: the name that matched, or the one that Puppet makes up for a regex.
    pub name: Str,
    /// What was matched: the certname in lower case, a shortened form of it, or `default`.
    pub subject: Str,
    /// The regex that matched, with its groups in `subject`.
    pub regex: Option<(Regex, Groups)>,
}

#[derive(Default)]
pub(super) struct Nodes {
    by_name: Map<Str, Arc<Node>>,
    patterns: Vec<(Regex, Str, Arc<Node>)>,
}

impl Nodes {
    pub fn add(&mut self, node: &Arc<Node>, regex_prefix: &str) -> Result<()> {
        for matcher in &node.matchers {
            let (name, shown) = match matcher {
                NodeMatcher::Name(name) => (name.clone(), format!("node {name}")),
                NodeMatcher::Regex(regex) => {
                    let name = regex_title(regex, regex_prefix);
                    self.patterns.push((regex.clone(), name.clone(), Arc::clone(node)));
                    (name, format!("node /{}/", regex.source()))
                }
            };
            let first = self.by_name.insert(name, Arc::clone(node));
            refuse_second(&shown, &node.location, first.as_ref().map(|first| &first.location))?;
        }
        Ok(())
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Node>> {
        self.by_name.get(name)
    }

    fn first_match<'a>(&self, mut subjects: impl Iterator<Item = &'a str>) -> Result<Option<NodeMatch>> {
        subjects.find_map(|subject| self.find(subject).transpose()).transpose()
    }

    fn find(&self, subject: &str) -> Result<Option<NodeMatch>> {
        let found = |node, name, regex| NodeMatch { node: Arc::clone(node), name, subject: subject.into(), regex };
        if let Some(node) = self.named(subject) {
            return Ok(Some(found(node, subject.into(), None)));
        }
        for (regex, name, node) in &self.patterns {
            let groups = regex.captures_at(subject, 0).map_err(|error| Error::from(error).at(node.location.clone()))?;
            if let Some(groups) = groups {
                return Ok(Some(found(node, name.clone(), Some((regex.clone(), groups)))));
            }
        }
        Ok(None)
    }
}

impl Environment {
    /// `None` where the site defines no nodes at all.
    pub fn match_node(&self, node: &crate::node::Node) -> Result<Option<NodeMatch>> {
        let nodes = &self.main()?.nodes;
        if nodes.by_name.is_empty() {
            return Ok(None);
        }
        let name = node.name.to_lowercase();
        let shortens = self.rules().shortens_node_names && !self.settings().strict_hostname_checking;
        let tried = shortened(&name).take(if shortens { usize::MAX } else { 1 }).collect_vec();
        if let Some(found) = nodes.first_match(tried.iter().copied())? {
            return Ok(Some(found));
        }
        let default = nodes.find("default")?;
        let is_another = |found: &NodeMatch| default.as_ref().is_none_or(|it| !Arc::ptr_eq(&it.node, &found.node));
        if shortens {
            let claimed = name_in_facts(node).to_lowercase();
            if let Some(found) = nodes.first_match(shortened(&claimed))?.filter(is_another) {
                let error =
                    Error::new(format!("`{name}` matches this node definition only by its facts, as `{claimed}`"));
                let error = error.note("a node chooses its own facts, so it could ask for any other node's catalog");
                return Err(error
                    .at(found.node.location.clone())
                    .help(format!("add '{name}' to the definition's names")));
            }
        } else if self.is_classic()
            && !self.rules().shortens_node_names
            && let Some(found) = nodes.first_match(shortened(&name))?.filter(is_another)
        {
            let error = Error::new(format!("this node definition matches `{name}` only as `{}`", found.subject));
            let help = format!("only Puppet 3 shortens names: write '{name}', or set `compatibility = 3`");
            return Err(error.at(found.node.location.clone()).help(help));
        }
        default.map(Some).ok_or_else(|| {
            let tried = tried.iter().chain(&["default"]).map(|subject| format!("`{subject}`")).join(", ");
            let error =
                Error::new(format!("no node definition matches `{}`", node.name)).note(format!("tried {tried}"));
            error.help("add a `node default { }` for the nodes that nothing else matches")
        })
    }

    /// The node with exactly this name, as `inherits` needs it.
    pub fn node_named(&self, name: &str) -> Result<Option<Arc<Node>>> {
        Ok(self.main()?.nodes.named(&name.to_lowercase()).cloned())
    }
}

/// `a.b.c`, `a.b` and `a`.
fn shortened(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| name.rsplit_once('.').map(|(start, _)| start)).filter(|it| !it.is_empty())
}

fn name_in_facts(node: &crate::node::Node) -> String {
    let fact = |name: &str| node.parameters.get(name).or_else(|| node.facts.get(name)).and_then(Value::as_str);
    let joined = || Some(format!("{}.{}", fact("hostname")?, fact("domain")?));
    fact("fqdn").map(String::from).or_else(joined).unwrap_or_default()
}

fn regex_title(regex: &Regex, prefix: &str) -> Str {
    let mut kept = regex.source().to_ascii_lowercase();
    kept.retain(|character| character.is_ascii_alphanumeric() || "-_:.".contains(character));
    ecow::eco_format!("{prefix}{}", kept.trim_start_matches('.'))
}
