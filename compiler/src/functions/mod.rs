//! The built-in functions. Each is a typed Rust function inside the `builtins!` of its topic's file.

#[macro_use]
mod arguments;
#[macro_use]
mod builtin;
mod declaring;
mod epp;
mod erb;
mod flow;
mod iteration;
mod library;
mod logging;
mod lookup;
mod parameters;
mod stdlib;
mod three;
mod value;

use std::sync::LazyLock;

use kukla_model::Map;
use kukla_model::settings::Dialect;

pub use builtin::Builtin;
pub use flow::resolve_deferred;
pub use library::{builtin, find, ruby_source};
use stdlib::StandIn;
pub use stdlib::stdlib;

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
fn modern() -> impl Iterator<Item = &'static Builtin> {
    let topics = [declaring::ALL, epp::ALL, erb::ALL, flow::ALL, iteration::ALL, logging::ALL, lookup::ALL];
    topics.into_iter().chain(value::TOPICS).flatten()
}

/// The functions that Puppet itself has.
pub fn builtins(dialect: Dialect) -> &'static Map<&'static str, &'static Builtin> {
    type Table = LazyLock<Map<&'static str, &'static Builtin>>;
    static THREE: Table = LazyLock::new(|| three::all().map(|builtin| (builtin.name, builtin)).collect());
    static MODERN: Table = LazyLock::new(|| modern().map(|builtin| (builtin.name, builtin)).collect());
    if dialect == Dialect::Three { &THREE } else { &MODERN }
}
