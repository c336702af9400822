//! How Ruby code, interpreted or in a worker, calls back into the compile that runs it.

use kukla_model::Value;

use crate::question::Question;

/// The host's own error. It travels through Ruby unchanged, and the host downcasts it.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

pub trait Host {
    /// A variable as the calling scope sees it. The name may be qualified.
    fn variable(&mut self, name: &str) -> Option<Value>;

    /// What a template has as `@name`, unless that is unset.
    fn template_variable(&mut self, name: &str) -> Option<Value>;

    /// An answer may run more Ruby before it returns.
    fn answer(&mut self, question: Question) -> Result<Value, HostError>;

    /// The name of the Ruby exception class that one of this host's errors is raised as.
    fn exception_for(&self, _error: &HostError) -> &'static str {
        "Puppet::PreformattedError"
    }
}
