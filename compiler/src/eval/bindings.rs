//! The variables of one scope.

use std::sync::Arc;

use kukla_model::{Str, Value};

use super::name_map::NameMap;
use crate::syntax::slots::{SlotMemo, Slots};

const NEXT_OTHER: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Bindings {
    /// A class and a defined resource have these.
    slots: Option<Arc<Slots>>,
    by_slot: Vec<Option<Value>>,
    others: NameMap<Value>,
    /// The slots in the order in which they were filled, which Ruby's `scope.to_hash` shows.
    order: Vec<u32>,
}

/// A variable's name, with its slot if it has one here.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub name: &'a Str,
    pub slot: Option<usize>,
}

impl Bindings {
    pub fn new(slots: &Arc<Slots>) -> Self {
        let (by_slot, order) = (std::iter::repeat_with(|| None).take(slots.count()), Vec::with_capacity(slots.count()));
        Self { slots: Some(Arc::clone(slots)), by_slot: by_slot.collect(), others: NameMap::default(), order }
    }

    #[inline]
    pub fn address<'a>(&self, name: &'a Str) -> Address<'a> {
        Address { name, slot: self.slot(name) }
    }

    #[inline]
    pub fn recall<'a>(&self, name: &'a Str, memo: &SlotMemo) -> Address<'a> {
        Address { name, slot: self.slots.as_ref().and_then(|slots| slots.recall(name, memo)) }
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.slot(name).map_or_else(|| self.others.get(name), |slot| self.in_slot(slot))
    }

    #[inline]
    pub fn at(&self, Address { name, slot }: Address) -> Option<&Value> {
        slot.map_or_else(|| self.others.get(name), |slot| self.in_slot(slot))
    }

    #[inline]
    pub fn in_slot(&self, slot: usize) -> Option<&Value> {
        self.by_slot.get(slot)?.as_ref()
    }

    /// Whether it is one of the parameters of the scope's class or defined type, with a value or not.
    pub fn is_parameter(&self, address: Address) -> bool {
        address.slot.zip(self.slots.as_ref()).is_some_and(|(slot, slots)| slots.is_parameter(slot))
    }

    /// Returns the old value.
    #[inline]
    pub fn set(&mut self, Address { name, slot }: Address, value: Value) -> Option<Value> {
        if let Some(slot) = slot {
            return self.fill(slot, value);
        }
        let old = self.others.insert(name.clone(), value);
        self.order.extend(old.is_none().then_some(NEXT_OTHER));
        old
    }

    #[inline]
    pub fn fill(&mut self, slot: usize, value: Value) -> Option<Value> {
        let old = self.by_slot.get_mut(slot)?.replace(value);
        if old.is_none() {
            self.order.push(slot as u32);
        }
        old
    }

    /// In the order in which they were set.
    pub fn iter(&self) -> impl Iterator<Item = (&Str, &Value)> {
        let mut others = self.others.iter();
        self.order.iter().filter_map(move |&slot| match slot {
            NEXT_OTHER => others.next(),
            _ => self.slots.as_ref()?.name(slot as usize).zip(self.in_slot(slot as usize)),
        })
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.by_slot.iter_mut().flatten().chain(self.others.values_mut())
    }

    #[inline]
    fn slot(&self, name: &str) -> Option<usize> {
        self.slots.as_ref()?.find(name)
    }
}

impl Extend<(Str, Value)> for Bindings {
    fn extend<I: IntoIterator<Item = (Str, Value)>>(&mut self, variables: I) {
        variables.into_iter().for_each(|(name, value)| drop(self.set(self.address(&name), value)));
    }
}
