//! Numbers for the variables of a class or a defined type, so that its scopes hold values alone and share the names.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use kukla_model::{Set, Str, Value};

use super::ast::{Expr, ExprKind, Parameter};

/// What every class and defined resource has, in the order of [`Slots::implicit`].
const IMPLICIT: [&str; 4] = ["module_name", "caller_module_name", "title", "name"];
const NO_SLOT: u32 = u32::MAX;

#[derive(Debug)]
pub struct Slots {
    /// Tells a [`SlotMemo`] whether it is about these. Never 0.
    serial: u32,
    /// The parameters come first, in their order.
    names: Set<Str>,
    pub implicit: [usize; 4],
    /// One for each parameter. Most need no more than this, which is far smaller than their syntax.
    pub defaults: Vec<DefaultKind>,
    /// How many parameters have a default that a catalog may show.
    pub kept_defaults: usize,
}

#[derive(Debug)]
pub struct DefaultKind {
    pub is_undef: bool,
    /// Set once a literal default has passed a constant type, as it then always will.
    pub is_checked: AtomicBool,
}

/// The slot that a variable had when it was last used, and among which slots.
#[derive(Debug, Default)]
pub struct SlotMemo(AtomicU64);

impl Slots {
    pub fn new(parameters: &[Parameter], body: &[Expr]) -> Self {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(1);
        let mut names: Set<Str> = parameters.iter().map(|parameter| parameter.name.clone()).collect();
        let implicit = IMPLICIT.map(|name| names.insert_full(name.into()).0);
        add_assigned(body, &mut names);
        let defaults = parameters.iter().map(|parameter| DefaultKind {
            is_undef: matches!(parameter.default, Some(Expr { kind: ExprKind::Literal(Value::Undef), .. })),
            is_checked: AtomicBool::new(false),
        });
        let defaults: Vec<_> = defaults.collect();
        let kept =
            parameters.iter().zip(&defaults).filter(|(parameter, kind)| parameter.default.is_some() && !kind.is_undef);
        Self {
            serial: NEXT_SERIAL.fetch_add(1, Relaxed).max(1),
            names,
            implicit,
            kept_defaults: kept.count(),
            defaults,
        }
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn is_parameter(&self, slot: usize) -> bool {
        slot < self.defaults.len()
    }

    pub fn name(&self, slot: usize) -> Option<&Str> {
        self.names.get_index(slot)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.get_index_of(name)
    }

    #[inline]
    pub fn recall(&self, name: &Str, memo: &SlotMemo) -> Option<usize> {
        let known = memo.0.load(Relaxed);
        let slot = if known >> 32 == u64::from(self.serial) { known as u32 } else { self.remember(name, memo) };
        (slot != NO_SLOT).then_some(slot as usize)
    }

    #[cold]
    fn remember(&self, name: &str, memo: &SlotMemo) -> u32 {
        let slot = self.find(name).map_or(NO_SLOT, |slot| slot as u32);
        memo.0.store(u64::from(self.serial) << 32 | u64::from(slot), Relaxed);
        slot
    }
}

/// Finds the usual assignments. A variable that is made in any other way just has no slot.
fn add_assigned(block: &[Expr], names: &mut Set<Str>) {
    for statement in block {
        match &statement.kind {
            ExprKind::Assign(assign) if let ExprKind::Variable(name, _) = &assign.target.kind => {
                names.insert(name.clone());
            }
            ExprKind::If(branch) => {
                [&branch.then, &branch.otherwise].into_iter().for_each(|block| add_assigned(block, names));
            }
            ExprKind::Case(case) => case.options.iter().for_each(|(_, block)| add_assigned(block, names)),
            _ => {}
        }
    }
}
