//! What a change of code does to a fleet.
//!
//! Each node is compiled on both `side`s, and the two catalogs are at once reduced to their `changes`. Nodes with
//! equal changes share one record, so memory grows with the distinct changes and not with the fleet. The old side's
//! compile is skipped where the new one read nothing that differs.

mod changes;
mod dialects;
mod failure;
mod normalizer;
mod patch;
mod recorded;
mod refresh;
mod served;
mod side;

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use kukla_compiler::error::Fault;
use kukla_master::store::as_in_puppetdb;
use kukla_model::{Map, Str};
use serde::Serialize;

pub use changes::{Changes, Depth, ParameterChange, ResourceChange, Verb};
pub use failure::Failure;
pub use side::{Recorded, Request, Sides};

use crate::inputs::{Batch, Fleet, KnownNode, Warnings, lacks_key};
use crate::text::{count, place};
use changes::Scope;
use normalizer::Normalizer;
use side::{Built, Classes, Pass};

#[derive(Serialize)]
pub struct Report {
    /// Of this format.
    pub version: u32,
    pub old: String,
    pub new: String,
    pub nodes: usize,
    pub unchanged: usize,
    /// Why the master's results might differ from these.
    pub caveats: Vec<String>,
    /// The gravest first, then the largest.
    pub groups: Vec<Group>,
}

#[derive(Serialize)]
pub struct Group {
    pub nodes: Vec<Str>,
    #[serde(flatten)]
    pub outcome: Effect,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Effect {
    /// It compiled before, and now does not.
    Broken {
        error: Failure,
    },
    /// Neither side has a catalog, or too little is known to judge the node.
    Unknown {
        error: Failure,
    },
    /// It failed with this error, and now compiles.
    Mended {
        error: Failure,
    },
    Changed(Changes),
}

pub struct Comparison<'a> {
    pub fleet: &'a Fleet,
    pub sides: &'a Sides,
    pub depth: Depth,
}

struct Verdict {
    /// None for a node that stays the same.
    outcome: Option<Effect>,
    has_certificate: bool,
    was_skipped: bool,
    stand_ins: StandInEffect,
}

/// What stand-ins for encrypted values do to a node's result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StandInEffect {
    None,
    /// There is no private key to find out with.
    Unchecked,
    Misleading,
}

impl Comparison<'_> {
    pub fn run(&self, batch: &Batch) -> Result<Report> {
        let (mut groups, warnings) = (Map::<Effect, Vec<Str>>::default(), Warnings::default());
        let (mut uncertified, mut unchecked, mut misled, mut doubtful) = (0, 0, 0, Vec::new());
        let compare = |known: &KnownNode| self.compare(known, &warnings);
        let (mut nodes, mut skipped) = (0, 0);
        batch.run(compare, |known, verdict| {
            let Some(Verdict { outcome, has_certificate, was_skipped, stand_ins }) = verdict else { return };
            nodes += 1;
            skipped += usize::from(was_skipped);
            uncertified += usize::from(!has_certificate);
            unchecked += usize::from(stand_ins == StandInEffect::Unchecked);
            misled += usize::from(stand_ins == StandInEffect::Misleading);
            match outcome {
                Some(outcome) => groups.entry(outcome).or_default().push(known.name.clone()),
                None if !has_certificate => doubtful.push(known.name.clone()),
                None => {}
            }
        })?;
        if skipped > 0 {
            tracing::info!("{} read nothing that differs, and had one compile", count(skipped, "node"));
        }
        let mut caveats = Vec::from_iter(self.sides.missing_extensions(uncertified));
        if !caveats.is_empty() && !doubtful.is_empty() {
            groups.insert(Effect::unknown("the code reads certificate extensions, which are not known"), doubtful);
        }
        if unchecked > 0 {
            let nodes = count(unchecked, "node");
            caveats
                .push(format!("stand-ins replace the encrypted values of {nodes}, with no key to check their effect"));
        }
        if misled > 0 {
            let nodes = count(misled, "node");
            caveats.push(format!(
                "stand-ins give another result for {nodes}, so the real one is shown, with fewer values"
            ));
        }
        caveats.extend(self.sides.caveats(batch));
        caveats.extend(self.fleet.caveats());
        let unchanged = nodes - groups.values().map(Vec::len).sum::<usize>();
        let groups = groups.into_iter().map(|(outcome, nodes)| Group { nodes, outcome });
        Ok(Report {
            version: 1,
            old: self.sides.old.label.clone(),
            new: self.sides.new.label.clone(),
            nodes,
            unchanged,
            caveats,
            groups: groups.sorted_by_key(|it| (it.outcome.rank(), std::cmp::Reverse(it.nodes.len()))).collect(),
        })
    }

    /// `None` for a node that is left out.
    fn compare(&self, known: &KnownNode, warnings: &Warnings) -> Option<Verdict> {
        let inputs = match self.fleet.inputs(known) {
            Ok(inputs) => inputs,
            Err(error) => {
                let outcome = Some(Effect::unknown(format!("{error:#}")));
                return Some(Verdict {
                    outcome,
                    has_certificate: true,
                    was_skipped: false,
                    stand_ins: StandInEffect::None,
                });
            }
        };
        let classes = self.sides.classify(&inputs)?;
        let previews = self.sides.build(&known.name, &classes, self.fleet, Pass::Preview(warnings));
        let was_skipped = previews[0].is_shared_with(&previews[1]);
        let (outcome, stand_ins) = self.judge(&known.name, &classes, previews);
        Some(Verdict { outcome, has_certificate: inputs.has_certificate(), was_skipped, stand_ins })
    }

    /// Stand-ins give what is shown. Where the private key is at hand, the real values tell whether that is true.
    fn judge(&self, name: &str, classes: &Classes, previews: [Built; 2]) -> (Option<Effect>, StandInEffect) {
        let is_recorded = self.sides.old.is_recorded();
        if !previews.iter().any(|built| built.stand_ins.were_used.get()) {
            return (self.outcome(name, &previews, None), StandInEffect::None);
        }
        let real = self.sides.build(name, classes, self.fleet, Pass::Decrypted);
        let is_wrong_key = |built: &Built| built.error().is_some_and(|it| matches!(it.fault, Fault::Ciphertext));
        if real.iter().filter_map(Built::error).any(lacks_key) || real.iter().all(is_wrong_key) {
            let tested = previews.iter().rev().find_map(|built| Some((built, built.stand_ins.tested_at.get()?)));
            let outcome = match (self.outcome(name, &previews, None), tested) {
                _ if is_recorded => {
                    Some(Effect::unknown("its catalog holds secrets, and there is no key to them here"))
                }
                (None, Some((built, at))) => {
                    let at = place(at, built.root.as_deref().unwrap_or(Path::new("")));
                    Some(Effect::unknown(format!("{at} tests an encrypted value, for which there is only a stand-in")))
                }
                (outcome, _) => outcome,
            };
            return (outcome, StandInEffect::Unchecked);
        }
        let truth = self.outcome(name, &real, Some(&previews));
        let Some(Effect::Changed(changes)) = truth.as_ref().filter(|_| !is_recorded) else {
            return (truth, StandInEffect::None);
        };
        match self.outcome(name, &previews, None) {
            Some(Effect::Changed(shown)) if shown.is_like(changes) => {
                (Some(Effect::Changed(shown)), StandInEffect::None)
            }
            _ => (truth, StandInEffect::Misleading),
        }
    }

    /// What differs, if anything. Where the builds hold decrypted values, `twins` are the same with stand-ins.
    fn outcome(&self, name: &str, [old, new]: &[Built; 2], twins: Option<&[Built; 2]>) -> Option<Effect> {
        if old.is_shared_with(new) && !served::has_changes([old, new]) {
            return None;
        }
        let normalizer = Normalizer::new(name, [old, new], twins, self.sides.folders_matter());
        let failure = |error| Failure::new(error, &normalizer);
        match (&*old.compiled, &*new.compiled) {
            (Ok(before), Ok(after)) => {
                let crosses_dialects = self.sides.cross_dialects([old, new]);
                let stored = self.sides.old.is_puppetdb().then(|| as_in_puppetdb(after));
                let has_exports = stored.is_some() || !self.sides.old.is_recorded();
                let scope = Scope { depth: self.depth, crosses_dialects, has_exports };
                Changes::between([before, stored.as_ref().unwrap_or(after)], [old, new], &normalizer, scope)
                    .map(Effect::Changed)
            }
            (Ok(_), Err(error)) => Some(Effect::Broken { error: failure(error) }),
            (Err(error), Ok(_)) if self.sides.old.is_recorded() => Some(Effect::Unknown { error: failure(error) }),
            (Err(error), Ok(_)) => Some(Effect::Mended { error: failure(error) }),
            (Err(before), Err(error)) => Some(Effect::Unknown { error: failure(error).after(failure(before)) }),
        }
    }
}

impl Effect {
    fn unknown(reason: impl Into<String>) -> Self {
        Self::Unknown { error: reason.into().into() }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Broken { .. } => 0,
            Self::Unknown { .. } => 1,
            Self::Mended { .. } => 2,
            Self::Changed(_) => 3,
        }
    }
}
