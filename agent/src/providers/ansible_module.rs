//! `ansible_module`, which runs a module in any language.

use anyhow::{Context, Result, anyhow, bail};
use kukla_model::Str;
use kukla_model::report::Level;
use kukla_system::command::Output;

use super::{Attributes, Prepared, Type};
use crate::modules::{Answer, Arguments, Call};
use crate::transaction::{Property, Provider, Step, System, Verdict};

pub static TYPE: Type = Type {
    name: "Ansible_module",
    summary: "Runs a module that speaks Ansible's protocol, in any language.",
    attributes: "module args logoutput",
    providers: &[],
    prepare,
    instances: None,
};

/// An error shows this many characters of a module's output.
const MAX_SHOWN: usize = 8192;

struct AnsibleModule {
    module: Str,
    arguments: Arguments,
    /// A module may repeat a secret in any encoding, so nothing that it says is then shown.
    is_secret: bool,
    answer_level: Level,
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    Ok(Box::new(AnsibleModule {
        module: attributes.name("module"),
        arguments: attributes.get("args").map(Arguments::of).transpose()?.unwrap_or_default(),
        is_secret: attributes.is_sensitive("args"),
        answer_level: if attributes.is_on("logoutput")? { attributes.log_level() } else { Level::Debug },
    }))
}

impl Provider for AnsibleModule {
    fn converges(&self) -> bool {
        true
    }

    fn converge(&mut self, step: Step, system: &System) -> Result<Option<Verdict>> {
        let (name, call) = (&self.module, Call { arguments: &self.arguments, step, is_secret: self.is_secret });
        let Some(output) = system.context.library.module(name)?.run(&call)? else {
            return Ok(Some(Verdict::Skipped(format!("the module `{name}` has no check mode"))));
        };
        let answer = Answer::parse(&output).map_err(|error| {
            anyhow!(
                "the module `{name}` gave no answer ({error}); it returned {} and printed: {}",
                output.code,
                self.raw(&output)
            )
        })?;
        self.log(&answer, system)?;
        let message = answer.message.as_deref().map(|message| self.shown(message));
        if answer.failed {
            bail!("the module `{name}` failed with {}: {}", answer.code, message.unwrap_or_else(|| self.raw(&output)));
        }
        Ok(Some(match (answer.skipped, answer.changed) {
            (true, _) => Verdict::Skipped(message.unwrap_or_else(|| format!("the module `{name}` had nothing to do"))),
            (_, true) => {
                let change = Property { always_differs: true, ..Property::new("result", "out of sync", "in sync") };
                Verdict::Changed(change.with_message(message.unwrap_or_else(|| "changed".into())))
            }
            _ => Verdict::Unchanged,
        }))
    }
}

impl AnsibleModule {
    fn log(&self, answer: &Answer, system: &System) -> Result<()> {
        for warning in answer.warnings() {
            system.log(Level::Warning, self.shown(&warning));
        }
        let fields = serde_json::to_string(&answer.fields).context("the answer cannot be shown")?;
        system.log(self.answer_level, self.shown(&fields));
        Ok(())
    }

    fn raw(&self, output: &Output) -> String {
        self.shown(&output.complaint())
    }

    fn shown(&self, text: &str) -> String {
        match text.char_indices().nth(MAX_SHOWN) {
            _ if self.is_secret => "[output redacted]".into(),
            Some((end, _)) => format!("{}... ({} bytes in all)", &text[..end], text.len()),
            None => text.into(),
        }
    }
}
