//! Runs facts on a `ruby` that need have neither Facter nor Puppet.

use std::time::Duration;

use anyhow::Result;

use super::{Answer, FACTER, Request};
use crate::plugins::Ruby;

const PARTS: [(&str, &str); 2] = [
    ("data", include_str!("../../../helper/data.rb")),
    ("facter/plain", include_str!("../../../helper/facter/plain.rb")),
];

pub(super) fn resolve(request: Request, limit: Duration) -> Result<Answer> {
    Ruby::start(&[&FACTER[..], &PARTS].concat(), limit)?.ask(("resolve", request), &mut Vec::new())
}
