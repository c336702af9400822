//! `selboolean`: a switch of the SELinux policy.

use anyhow::{Context, Result};
use kukla_model::Str;
use kukla_system::command::Command;

use super::attributes::not_an_option;
use super::{Attributes, Prepared, Type, require_tool};
use crate::transaction::{Property, Provider, System};

pub static TYPE: Type = Type {
    name: "Selboolean",
    summary: "Turns a boolean of the SELinux policy on or off.",
    attributes: "value persistent",
    providers: &["getsetsebool"],
    prepare,
    instances: None,
};

struct Boolean {
    name: Str,
    value: Option<&'static str>,
    is_persistent: bool,
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    let value = attributes.choice("value", &["on", "off", "true", "false"])?;
    Ok(Box::new(Boolean {
        name: not_an_option(attributes.name("name"))?,
        value: value.map(|word| if matches!(word, "on" | "true") { "on" } else { "off" }),
        is_persistent: attributes.strict_flag("persistent")?.unwrap_or(false),
    }))
}

impl Provider for Boolean {
    /// The answer is `NAME --> on`, followed by `pending: off` if a change waits. As in Puppet, the last word counts.
    fn read(&mut self, _: &System) -> Result<Vec<Property>> {
        let answer = Command::new(["getsebool", &self.name]).run()?;
        let current = answer.split_whitespace().last().filter(|word| matches!(*word, "on" | "off"));
        let current = current.with_context(|| format!("`getsebool` answered `{}`", answer.trim()))?;
        Ok(vec![Property::new("value", current, self.value)])
    }

    fn write(&mut self, _: &Property, _: &System) -> Result<()> {
        let command = Command::new(["setsebool"]).args(self.is_persistent.then_some("-P"));
        command.args([&self.name]).args(self.value).run()?;
        Ok(())
    }

    fn name(&self) -> Option<Str> {
        Some("getsetsebool".into())
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        require_tool("getsebool", system).and(require_tool("setsebool", system))
    }
}
