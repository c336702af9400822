//! The built-in functions. Each is a typed Rust function inside the `builtins!` of its topic's file.

#[macro_use]
mod arguments;
#[macro_use]
mod builtin;
mod declaring;
mod epp;
mod erb;
mod extlookup;
mod flow;
mod iteration;
mod library;
mod logging;
mod lookup;
mod parameters;
mod stdlib;
mod value;

use std::sync::LazyLock;

use kukla_model::Map;

pub use builtin::Builtin;
pub use extlookup::EXTLOOKUP;
pub use library::find;
pub use stdlib::{StandIn, stdlib};

/// What the file of any topic is written with.
mod prelude {
    pub use kukla_model::{Hash, Value};

    pub use super::arguments::*;
    pub use super::parameters::{AnyLambda, Lambda, Rest, through};
    pub use crate::eval::{Block, Evaluator};
    pub use crate::loader::Environment;
    pub use crate::types::Type;
    pub use crate::{Error, Result, bail};
}

/// The functions of Puppet 7 and 8.
pub fn all_core() -> impl Iterator<Item = &'static Builtin> {
    let topics = [declaring::ALL, epp::ALL, erb::ALL, flow::ALL, iteration::ALL, logging::ALL, lookup::ALL];
    topics.into_iter().chain(value::TOPICS).flatten()
}

pub fn core(name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<Map<&str, &Builtin>> =
        LazyLock::new(|| all_core().map(|builtin| (builtin.name, builtin)).collect());
    BY_NAME.get(name).copied()
}
