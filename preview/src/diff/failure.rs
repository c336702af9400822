//! Why a node has no catalog.

use std::hash::{Hash, Hasher};

use serde::Serialize;

use super::normalizer::Normalizer;

/// Two are equal if they are one fault at one place: the way to it is often a node's own.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Failure {
    pub text: String,
    #[serde(skip)]
    fault: String,
}

impl Failure {
    pub(super) fn new(error: &anyhow::Error, normalizer: &Normalizer) -> Self {
        let text = normalizer.error(&format!("{error:#}"));
        let compiler = error.downcast_ref::<kukla_compiler::Error>();
        let located = compiler.and_then(|error| Some(format!("{} {}", error.message, error.location.as_ref()?)));
        Self { fault: located.map_or_else(|| text.clone(), |fault| normalizer.error(&fault)), text }
    }

    /// For a node that fails on both sides.
    pub(super) fn after(self, earlier: Self) -> Self {
        if self == earlier {
            return self;
        }
        let text = format!("{}\nbefore, it failed with: {}", self.text, earlier.text);
        Self { text, fault: self.fault + &earlier.fault }
    }
}

impl From<String> for Failure {
    fn from(text: String) -> Self {
        Self { fault: text.clone(), text }
    }
}

impl PartialEq for Failure {
    fn eq(&self, other: &Self) -> bool {
        self.fault == other.fault
    }
}

impl Eq for Failure {}

impl Hash for Failure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fault.hash(state);
    }
}
