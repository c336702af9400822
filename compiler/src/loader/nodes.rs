//! Picks the `node` definition for a certname.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::regex::{Groups, Regex};
use kukla_model::{Map, Str};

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
    pub fn add(&mut self, node: &Arc<Node>) -> Result<()> {
        for matcher in &node.matchers {
            let (name, shown) = match matcher {
                NodeMatcher::Name(name) => (name.clone(), format!("node {name}")),
                NodeMatcher::Regex(regex) => {
                    let name = regex_title(regex);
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
    pub fn match_node(&self, certname: &str) -> Result<Option<NodeMatch>> {
        let nodes = &self.main()?.nodes;
        if nodes.by_name.is_empty() {
            return Ok(None);
        }
        let name = certname.to_lowercase();
        let shortened = name.rmatch_indices('.').map(|(dot, _)| &name[..dot]).filter(|_| self.is_classic());
        let subjects = [name.as_str()].into_iter().chain(shortened).chain(["default"]).collect_vec();
        for subject in &subjects {
            if let Some(found) = nodes.find(subject)? {
                return Ok(Some(found));
            }
        }
        let tried = subjects.iter().map(|subject| format!("`{subject}`")).join(", ");
        let error = Error::new(format!("no node definition matches `{certname}`")).note(format!("tried {tried}"));
        Err(error.help("add a `node default { }` for the nodes that nothing else matches"))
    }

    /// The node with exactly this name, as `inherits` needs it.
    pub fn node_named(&self, name: &str) -> Result<Option<Arc<Node>>> {
        Ok(self.main()?.nodes.named(&name.to_lowercase()).cloned())
    }
}

fn regex_title(regex: &Regex) -> Str {
    let mut kept = regex.source().to_ascii_lowercase();
    kept.retain(|character| character.is_ascii_alphanumeric() || "-_:.".contains(character));
    ecow::eco_format!("__node_regexp__{}", kept.trim_start_matches('.'))
}
