//! The lookups for the parameters of one class.
//!
//! Most find nothing. The first that does has seen every file that the others would read, so after it only a key that
//! one of those files has is looked up.

use std::sync::Arc;

use kukla_model::Value;

use super::Host;
use super::backend::Data;
use crate::Result;

pub struct ClassData {
    /// The class's name and `::`, and then the name of the last parameter.
    key: String,
    class_length: usize,
    /// Once they are known: the only locations with keys of this class.
    holders: Option<Vec<Arc<Data>>>,
}

/// What a lookup has searched.
pub enum Searched {
    Data(Vec<Arc<Data>>),
    /// It asked a function, which may have any key, or it stopped early.
    Opaque,
}

impl ClassData {
    pub fn new(class: &str) -> Self {
        Self { key: [class, "::"].concat(), class_length: class.len(), holders: None }
    }

    /// Whether it is known by now that no parameter has a value.
    pub fn is_empty(&self) -> bool {
        self.holders.as_ref().is_some_and(Vec::is_empty)
    }

    /// False only if [`Self::look_up`] would find nothing.
    pub fn may_have(&mut self, parameter: &str) -> bool {
        self.name_key(parameter);
        let has_key = |data: &Arc<Data>| data.entry(&self.key).is_some();
        self.holders.as_ref().is_none_or(|holders| holders.iter().any(has_key))
    }

    /// The value that the data gives a parameter. A null is `Some(Value::Undef)`.
    pub fn look_up(&mut self, host: &mut impl Host, parameter: &str) -> Result<Option<Value>> {
        self.name_key(parameter);
        let class = self.key.get(..self.class_length).unwrap_or_default();
        let is_watched = self.holders.is_none() && host.hiera().tracer.is_none();
        let outer = std::mem::replace(&mut host.hiera_mut().searched, is_watched.then(|| Searched::Data(Vec::new())));
        let found = host.timed(class, |host| super::lookup(host, &self.key, None));
        if let (Some(Searched::Data(mut searched)), Ok(None)) =
            (std::mem::replace(&mut host.hiera_mut().searched, outer), &found)
            && host.hiera().options.are_sound()
        {
            searched.retain(|data| data.namespaces.contains(class));
            self.holders = Some(searched);
        }
        found
    }

    fn name_key(&mut self, parameter: &str) {
        self.key.truncate(self.class_length + "::".len());
        self.key.push_str(parameter);
    }
}
