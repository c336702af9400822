//! How Ruby code, interpreted or in a worker, calls back into the compile that runs it.

use kukla_model::Value;

/// The host's own error. It travels through Ruby unchanged, and the host downcasts it.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Any of these may run more Ruby before it returns.
pub trait Host {
    /// A variable as the calling scope sees it. The name may be qualified.
    fn variable(&mut self, name: &str) -> Option<Value>;

    /// Like `variable`, but an unknown name warns or fails as `strict_variables` says.
    fn require_variable(&mut self, name: &str) -> Result<Value, HostError>;

    /// Makes a new variable in the calling scope.
    fn set_variable(&mut self, name: &str, value: Value) -> Result<(), HostError>;

    /// Writes a value that Ruby changed in place back to the variable that it was read from.
    fn replace_variable(&mut self, name: &str, value: Value);

    fn call_function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value, HostError>;

    /// Answers the rarer questions that the shim in a worker asks, about the catalog, types, settings and files.
    fn answer(&mut self, question: &str, _arguments: &[Value]) -> Result<Value, HostError> {
        Err(format!("Ruby code asked for `{question}`, which is not available here").into())
    }

    /// The name of the Ruby exception class that one of this host's errors is raised as.
    fn exception_for(&self, _error: &HostError) -> &'static str {
        "Puppet::PreformattedError"
    }
}
