//! The variables of the lambdas, functions and templates that are running in one scope, innermost last.

use std::rc::Rc;

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

#[derive(Default)]
pub struct Locals {
    stack: Vec<Option<(Str, Value)>>,
    frame: Frame,
    pub last_match: Option<Rc<Match>>,
}

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// Where the innermost one's variables start, if one is running.
    pub start: Option<usize>,
    /// Set once there are variables that the resolver did not see: those of Ruby code, or of an inline template's
    /// caller. Then its positions do not hold, and variables are found by name.
    pub is_unresolved: bool,
}

/// A successful match. Its groups are worked out only if `$0`, `$1`, ... are read.
pub struct Match {
    pub regex: Regex,
    pub text: Str,
}

impl Locals {
    #[inline]
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// Starts a frame that the resolver put at an offset. Returns what [`Self::close`] needs to end it.
    #[inline]
    pub fn open(&mut self, offset: usize) -> (usize, Frame) {
        let outer = (self.stack.len(), self.frame);
        self.frame.is_unresolved |= self.stack.len() > offset;
        self.stack.resize(self.stack.len().max(offset), None);
        self.frame.start = Some(self.stack.len());
        outer
    }

    #[inline]
    pub fn close(&mut self, (length, outer): (usize, Frame)) {
        self.stack.truncate(length);
        self.frame = outer;
    }

    #[inline]
    pub fn at(&self, position: usize) -> Option<&Value> {
        self.stack.get(position)?.as_ref().map(|(_, value)| value)
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.iter().rfind(|(local, _)| *local == name).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.stack.iter_mut().flatten().rfind(|(local, _)| local == name).map(|(_, value)| value)
    }

    /// The innermost frame's parameter in a position, if it has a value yet.
    pub fn parameter(&self, position: usize) -> Option<&Value> {
        self.at(self.frame.start? + position)
    }

    #[inline]
    pub fn bind_parameter(&mut self, position: usize, name: &Str, value: Value) {
        self.put(self.frame.start.unwrap_or_default() + position, name, value);
    }

    /// Makes a variable in the innermost frame, where the resolver put it if it did. False if it is there already.
    pub fn assign(&mut self, position: Option<usize>, name: &Str, value: Value) -> bool {
        self.frame.is_unresolved |= position.is_none();
        if let Some(position) = position.filter(|_| !self.frame.is_unresolved) {
            return self.put(position, name, value).is_none();
        }
        let mut own = self.stack.iter().skip(self.frame.start.unwrap_or_default()).flatten();
        !own.any(|(local, _)| local == name) && self.put(self.stack.len(), name, value).is_none()
    }

    /// Lets go of a value that nothing will read again.
    #[inline]
    pub fn release(&mut self, position: usize) {
        if let Some(Some((_, value))) = self.stack.get_mut(position).filter(|_| !self.frame.is_unresolved) {
            *value = Value::Undef;
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Str, &Value)> {
        self.stack.iter().flatten().map(|(name, value)| (name, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.stack.iter_mut().flatten().map(|(_, value)| value)
    }

    #[inline]
    fn put(&mut self, position: usize, name: &Str, value: Value) -> Option<(Str, Value)> {
        if let Some(entry) = self.stack.get_mut(position) {
            return entry.replace((name.clone(), value));
        }
        self.stack.resize(position, None);
        self.stack.push(Some((name.clone(), value)));
        None
    }
}
