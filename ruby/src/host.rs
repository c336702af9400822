//! How Ruby code, interpreted or in a worker, calls back into the compile that runs it.

use std::sync::Arc;

use kukla_model::Value;

use crate::interpreter::{Patch, Script};
use crate::question::Question;

/// The host's own error. It travels through Ruby unchanged, and the host downcasts it.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

pub trait Host {
    /// A variable as the calling scope sees it. The name may be qualified.
    fn variable(&mut self, name: &str) -> Option<Value>;

    /// What a template has as `@name`, unless that is unset.
    fn template_variable(&mut self, name: &str) -> Option<Value>;

    /// Where the variable holds the facts, and reading them all would cost more: a hash that is right about one.
    fn facts_for_key(&mut self, _variable: &str, _key: &str) -> Option<Value> {
        None
    }

    /// An answer may run more Ruby before it returns.
    fn answer(&mut self, question: Question) -> Result<Value, HostError>;

    /// The name of the Ruby exception class that one of this host's errors is raised as.
    fn exception_for(&self, _error: &HostError) -> &'static str {
        "Puppet::PreformattedError"
    }

    /// A file that interpreted code loads, by its absolute path or its path under a `lib` folder.
    fn find_script(&mut self, _file: &str) -> Option<Arc<Script>> {
        None
    }

    /// What the modules' files that have been loaded, here or in a worker, redefine.
    fn patches(&self) -> Option<Arc<Vec<Patch>>> {
        None
    }

    /// Answers a whole program's `kukla_ask`. The error names what only Ruby can do.
    fn tell_program(&mut self, question: &str, _subject: &Value) -> Result<Value, String> {
        Err(format!("the question `{question}`"))
    }

    /// What an earlier call of the interpreted function has left.
    fn kept(&mut self, _store: Store, _key: &Value) -> Kept {
        Kept::InWorker
    }

    fn keep(&mut self, _store: Store, _key: Value, _value: Kept) {}
}

/// Where a function keeps things from call to call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    /// Its instance variables, for one compile.
    Function,
    /// The cache of its lookup context, for one compile.
    Cache,
    /// What it has made of files, by their paths and all else that went in, for as long as the environment.
    Files,
}

#[derive(Clone)]
pub enum Kept {
    Nothing,
    Value(Value),
    /// Something that has no form as a value, and so is lost.
    Object,
    /// A worker has run the function, so only that knows.
    InWorker,
}
