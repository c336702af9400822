//! The secrets that one compile has been given.

use kukla_model::{Set, Str, Value};

use crate::values::secrets::is_named_secret;

#[derive(Default)]
pub struct Secrets {
    /// Nothing is decrypted: each encrypted value becomes a stand-in.
    pub wants_stand_ins: bool,
    pub has_stand_ins: bool,
    pub decrypted: Set<Str>,
    /// What was looked up that is `Sensitive`, or has a name such as `password`.
    pub found: Vec<Value>,
}

impl Secrets {
    pub(super) fn note_found(&mut self, key: &str, value: &Value) {
        if matches!(value, Value::Sensitive(_)) || is_named_secret(key, value) {
            self.found.push(value.clone());
        }
    }
}
