//! The built-in functions. Each is one [`Builtin`] in its topic's file, and one line in a list.

mod call;
mod declaring;
mod epp;
mod erb;
mod extlookup;
mod flow;
mod iteration;
mod logging;
mod lookup;
mod signature;
mod stdlib;
mod value;

use std::sync::LazyLock;

use kukla_model::{Map, Value};

pub use call::Call;
pub use extlookup::EXTLOOKUP;
pub use signature::{Signatures, usage};
pub use stdlib::{StandIn, stdlib};
pub(crate) use value::compare_versions;

use crate::Result;

pub struct Builtin {
    pub name: &'static str,
    pub signatures: Signatures,
    /// One sentence for the reference.
    pub summary: &'static str,
    /// Puppet code, and a literal for the value of its last line. A test compiles both and compares them.
    /// Both are empty for Hiera's backends, which only Hiera can give their arguments.
    pub example: (&'static str, &'static str),
    /// Runs only with arguments that fit one of the signatures.
    pub run: fn(&mut Call) -> Result<Value>,
}

impl Builtin {
    pub fn invoke(&self, call: &mut Call) -> Result<Value> {
        self.signatures.check(self.name, call)?;
        (self.run)(call)
    }
}

/// The functions of Puppet that work on the compile in progress.
static CORE: &[&Builtin] = &[
    &declaring::INCLUDE,
    &declaring::REQUIRE,
    &declaring::CONTAIN,
    &declaring::REALIZE,
    &declaring::CREATE_RESOURCES,
    &declaring::TAG,
    &declaring::TAGGED,
    &declaring::DEFINED,
    &declaring::PUPPETDB_QUERY,
    &epp::EPP,
    &epp::INLINE_EPP,
    &erb::TEMPLATE,
    &erb::INLINE_TEMPLATE,
    &flow::BREAK,
    &flow::NEXT,
    &flow::RETURN,
    &flow::WITH,
    &flow::THEN,
    &flow::LEST,
    &flow::CALL,
    &flow::GETVAR,
    &iteration::EACH,
    &iteration::MAP,
    &iteration::FILTER,
    &iteration::ANY,
    &iteration::ALL,
    &iteration::REDUCE,
    &logging::DEBUG,
    &logging::INFO,
    &logging::NOTICE,
    &logging::WARNING,
    &logging::ERR,
    &logging::ALERT,
    &logging::EMERG,
    &logging::CRIT,
    &logging::FAIL,
    &lookup::LOOKUP,
    &lookup::HIERA,
    &lookup::HIERA_ARRAY,
    &lookup::HIERA_HASH,
    &lookup::HIERA_INCLUDE,
    &lookup::YAML_DATA,
    &lookup::JSON_DATA,
    &lookup::HOCON_DATA,
    &lookup::EYAML_LOOKUP_KEY,
];

/// The functions of Puppet itself.
pub fn all_core() -> impl Iterator<Item = &'static Builtin> {
    CORE.iter().chain(value::ALL).copied()
}

pub fn core(name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<Map<&str, &Builtin>> =
        LazyLock::new(|| all_core().map(|builtin| (builtin.name, builtin)).collect());
    BY_NAME.get(name).copied()
}
