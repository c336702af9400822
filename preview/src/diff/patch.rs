//! The lines in which two texts differ.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

/// After this long the diff is still right, but not the shortest.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const CONTEXT: usize = 2;

/// A unified diff. Two are equal if they add and remove the same lines: what stands around those is often a node's own.
#[derive(Clone, Serialize)]
pub struct Patch(pub Vec<String>);

impl Patch {
    pub fn new(old: &str, new: &str) -> Self {
        let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(old, new);
        let text = diff.unified_diff().context_radius(CONTEXT).to_string();
        Self(text.split_terminator('\n').map(String::from).collect())
    }

    fn edits(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|line| line.starts_with(['+', '-']))
    }
}

impl PartialEq for Patch {
    fn eq(&self, other: &Self) -> bool {
        self.edits().eq(other.edits())
    }
}

impl Eq for Patch {}

impl Hash for Patch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for line in self.edits() {
            line.hash(state);
        }
    }
}
