//! The results of calls that read nothing but their arguments and watched files. They last as long as the environment.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::RandomState;
use kukla_model::Value;
use kukla_ruby::interpreter::Returned;

/// Facts may choose the arguments, so a function keeps no more once its kept calls have done this much work. A unit
/// stands for at most about 16 bytes.
const MOST_WORK: usize = 1 << 18;

/// Those of one function.
#[derive(Default)]
pub struct Results {
    known: papaya::HashMap<Vec<Value>, Value, RandomState>,
    work: AtomicUsize,
}

impl Results {
    /// Each call gives a new object, as it does in Ruby.
    pub fn get(&self, arguments: &[Value]) -> Option<Value> {
        if self.work.load(Relaxed) == 0 || !are_simple(arguments) {
            return None;
        }
        self.known.pin().get(arguments).map(Value::duplicate)
    }

    pub fn keep(&self, arguments: &[Value], returned: &Returned) {
        if let Returned { value: Some(value), changed: None, is_pure: true, work } = returned
            && are_simple(arguments)
            && self.work.load(Relaxed) < MOST_WORK
        {
            let bytes: usize = arguments.iter().filter_map(Value::as_str).map(str::len).sum();
            self.work.fetch_add(work + bytes / 16, Relaxed);
            self.known.pin().insert(arguments.to_vec(), value.duplicate());
        }
    }
}

/// A result may share an array or a hash with the arguments, and a secret is not kept.
fn are_simple(arguments: &[Value]) -> bool {
    arguments
        .iter()
        .all(|argument| matches!(argument, Value::String(_) | Value::Int(_) | Value::Bool(_) | Value::Undef))
}
