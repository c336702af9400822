//! Keeps the identity of arrays and hashes on their way through a worker.
//!
//! Each has a number on both sides until the outermost request ends. Ruby writes one in full, with its number. If it
//! is as it was, it is the very value that it was; if not, Ruby has changed it in place.

use kukla_model::{Map, Value};

#[derive(Default)]
pub struct Objects {
    /// Those from the compile count up from 0, and those that Ruby made down from -1.
    numbered: Map<i64, Value>,
    given: i64,
    /// Each an array of what an object was and what it is.
    changes: Vec<Value>,
}

impl Objects {
    /// Numbers the values in order, and returns the first number.
    pub fn give(&mut self, values: Vec<Value>) -> i64 {
        let first = self.given;
        self.given += values.len() as i64;
        self.numbered.extend((first..).zip(values));
        first
    }

    pub fn receive(&mut self, number: i64, value: Value) -> Value {
        match self.numbered.get(&number) {
            Some(known) if has_same_parts(known, &value) => return known.clone(),
            Some(known) => self.changes.push(Value::array([known.clone(), value.clone()])),
            None => {}
        }
        self.numbered.insert(number, value.clone());
        value
    }

    pub fn take_changes(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.changes)
    }
}

fn has_same_parts(old: &Value, new: &Value) -> bool {
    let has_same_places = match (old, new) {
        (Value::Array(old), Value::Array(new)) => old.len() == new.len(),
        (Value::Hash(old), Value::Hash(new)) => old.keys().eq(new.keys()),
        _ => false,
    };
    has_same_places && old.parts().zip(new.parts()).all(|(old, new)| old.is_same_object(new))
}
