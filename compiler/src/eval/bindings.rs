//! The variables of one scope.

use std::sync::Arc;

use kukla_model::{Str, Value};

use crate::name_map::NameMap;
use crate::resolve::{Key, Slots};

const NEXT_OTHER: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Bindings {
    slots: Option<Arc<Slots>>,
    by_slot: Vec<Option<Value>>,
    /// Those that the scope's code does not name, such as metaparameters.
    others: NameMap<Value>,
    /// The slots in the order in which they were filled, which Ruby's `scope.to_hash` shows.
    order: Vec<u32>,
}

impl Bindings {
    pub fn new(slots: &Arc<Slots>) -> Self {
        Self {
            slots: Some(Arc::clone(slots)),
            by_slot: std::iter::repeat_with(|| None).take(slots.count()).collect(),
            others: NameMap::default(),
            order: Vec::with_capacity(slots.count()),
        }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&Value> {
        self.slot(key).map_or_else(|| self.others.get(key.text), |slot| self.in_slot(slot))
    }

    #[inline]
    pub fn in_slot(&self, slot: usize) -> Option<&Value> {
        self.by_slot.get(slot)?.as_ref()
    }

    /// Whether it is one of the parameters of the scope's class or defined type, with a value or not.
    pub fn is_parameter(&self, key: Key) -> bool {
        self.slots.as_ref().is_some_and(|slots| slots.find(key).is_some_and(|slot| slots.is_parameter(slot)))
    }

    /// Returns the old value, as do the two below.
    pub fn set(&mut self, name: &Str, value: Value) -> Option<Value> {
        self.set_at(self.slot(Key::new(name)), name, value)
    }

    #[inline]
    pub fn set_at(&mut self, slot: Option<usize>, name: &Str, value: Value) -> Option<Value> {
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
            _ => Some((&**self.slots.as_ref()?.name(slot as usize)?, self.in_slot(slot as usize)?)),
        })
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.by_slot.iter_mut().flatten().chain(self.others.values_mut())
    }

    #[inline]
    fn slot(&self, key: Key) -> Option<usize> {
        self.slots.as_ref()?.find(key)
    }
}

impl Extend<(Str, Value)> for Bindings {
    fn extend<I: IntoIterator<Item = (Str, Value)>>(&mut self, variables: I) {
        for (name, value) in variables {
            self.set(&name, value);
        }
    }
}
