//! Makes one node's text fit for a report: without secrets, and without what keeps equal changes from looking equal.

use std::cell::OnceCell;

use itertools::Itertools;
use kukla_compiler::hiera;
use kukla_model::Value;
use kukla_model::catalog::Resource;

use super::side::Built;
use crate::redaction::{Redactor, Twins};

pub struct Normalizer<'a> {
    node: &'a str,
    builds: [&'a Built; 2],
    /// Where `builds` hold decrypted values: the same with stand-ins.
    twins: Option<&'a [Built; 2]>,
    folders_matter: bool,
    /// Most nodes have nothing to show, and need none.
    redactor: OnceCell<Redactor>,
}

impl<'a> Normalizer<'a> {
    pub fn new(node: &'a str, builds: [&'a Built; 2], twins: Option<&'a [Built; 2]>, folders_matter: bool) -> Self {
        Self { node, builds, twins, folders_matter, redactor: OnceCell::new() }
    }

    pub fn redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| {
            let resources = self.builds.iter().flat_map(|built| built.resources()).collect_vec();
            let redactor = Redactor::new(resources.iter().copied());
            let Some(twins) = self.twins else { return redactor };
            let (mut plain, mut pairs) = (Vec::new(), Vec::new());
            for (built, twin) in self.builds.iter().zip(twins) {
                if let Some(environment) = &built.environment {
                    plain.extend(hiera::decrypted(environment));
                    pairs.push(Twins {
                        decrypted: built.resources().collect(),
                        with_stand_ins: twin.resources().collect(),
                    });
                }
            }
            redactor.after_decryption(&resources, &plain, &pairs)
        })
    }

    pub fn text(&self, text: &str) -> String {
        self.general(&self.redactor().text(text))
    }

    /// No agent gets an error, so its side's folder never matters.
    pub fn error(&self, text: &str) -> String {
        self.general(&self.with_sides(&self.redactor().text(text)))
    }

    pub fn reference(&self, resource: &Resource) -> String {
        self.text(&resource.reference())
    }

    /// A name without a dot, such as `web`, is too common a word to replace.
    pub fn general(&self, text: &str) -> String {
        let text = self.without_roots(text);
        if self.node.contains('.') { text.replace(self.node, "<certname>") } else { text }
    }

    /// Whether an agent would get the same, were both sides in one folder.
    pub fn is_same(&self, old: &Value, new: &Value) -> bool {
        let wire = |value| {
            serde_json::from_str::<serde_json::Value>(&self.without_roots(&serde_json::to_string(value).ok()?)).ok()
        };
        old == new || wire(old).is_some_and(|old| Some(old) == wire(new))
    }

    fn without_roots(&self, text: &str) -> String {
        if self.folders_matter { text.to_owned() } else { self.with_sides(text) }
    }

    /// The longer root goes first, since one side may lie within the other.
    fn with_sides(&self, text: &str) -> String {
        let mut roots: Vec<_> = self.builds.iter().filter_map(|built| built.root.as_deref()?.to_str()).collect();
        roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
        roots.iter().fold(text.to_owned(), |text, root| text.replace(&format!("{root}/"), "<side>/"))
    }
}
