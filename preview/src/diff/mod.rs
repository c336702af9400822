//! What a change of code does to a fleet.
//!
//! Each node is compiled on both `side`s, and the two catalogs are at once reduced to their `changes`. Nodes with
//! equal changes share one record, so memory grows with the distinct changes and not with the fleet.

mod changes;
mod checkout;
mod dialects;
mod failure;
mod normalizer;
mod patch;
mod place;
mod refresh;
mod served;
mod side;

use anyhow::Result;
use itertools::Itertools;
use kukla_model::{Map, Str};
use serde::Serialize;

pub use changes::{Changes, Depth, ParameterChange, ResourceChange, Verb};
pub use failure::Failure;
pub use side::{Request, Sides};

use crate::inputs::{Batch, Fleet, KnownNode, Warnings};
use changes::Scope;
use normalizer::Normalizer;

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
    pub outcome: Outcome,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// It compiled before, and now does not.
    Broken {
        error: Failure,
    },
    /// Neither side has a catalog, or the node itself could not be read.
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

impl Comparison<'_> {
    pub fn run(&self, batch: &Batch) -> Result<Report> {
        let (mut groups, mut uncertified) = (Map::<Outcome, Vec<Str>>::default(), 0);
        let (mut unchanged, warnings) = (0, Warnings::default());
        let compare = |known: &KnownNode| self.compare(known, &warnings);
        batch.run(compare, |known, (outcome, has_certificate)| {
            uncertified += usize::from(!has_certificate);
            match outcome {
                Some(outcome) => groups.entry(outcome).or_default().push(known.name.clone()),
                None => unchanged += 1,
            }
        })?;
        let groups = groups.into_iter().map(|(outcome, nodes)| Group { nodes, outcome });
        Ok(Report {
            version: 1,
            old: self.sides.old.label.clone(),
            new: self.sides.new.label.clone(),
            nodes: batch.nodes.len(),
            unchanged,
            caveats: self.sides.caveats(batch, uncertified),
            groups: groups.sorted_by_key(|it| (it.outcome.rank(), std::cmp::Reverse(it.nodes.len()))).collect(),
        })
    }

    /// What differs for a node, if anything, and whether its certificate is known.
    fn compare(&self, known: &KnownNode, warnings: &Warnings) -> (Option<Outcome>, bool) {
        let inputs = match self.fleet.inputs(known) {
            Ok(inputs) => inputs,
            Err(error) => return (Some(Outcome::Unknown { error: format!("{error:#}").into() }), true),
        };
        let [old, new] = self.sides.build(&known.name, &inputs, self.fleet, warnings);
        let normalizer = Normalizer::new(&known.name, [&old, &new]);
        let failure = |error| Failure::new(error, &normalizer);
        let outcome = match (&old.compiled, &new.compiled) {
            (Ok(before), Ok(after)) => {
                let crosses_dialects = self.sides.cross_dialects([&old, &new]);
                Changes::between(
                    [before, after],
                    [&old, &new],
                    &normalizer,
                    Scope { depth: self.depth, crosses_dialects },
                )
                .map(Outcome::Changed)
            }
            (Ok(_), Err(error)) => Some(Outcome::Broken { error: failure(error) }),
            (Err(error), Ok(_)) if self.sides.old.is_recorded() => Some(Outcome::Unknown { error: failure(error) }),
            (Err(error), Ok(_)) => Some(Outcome::Mended { error: failure(error) }),
            (Err(before), Err(error)) => Some(Outcome::Unknown { error: failure(error).after(failure(before)) }),
        };
        (outcome, inputs.has_certificate())
    }
}

impl Outcome {
    fn rank(&self) -> u8 {
        match self {
            Self::Broken { .. } => 0,
            Self::Unknown { .. } => 1,
            Self::Mended { .. } => 2,
            Self::Changed(_) => 3,
        }
    }
}
