//! `notify`, which logs a message, and stdlib's `anchor`, which only passes events on.

use anyhow::Result;
use kukla_model::report::{Level, Log};
use kukla_model::schema::stand_in;
use kukla_model::value::REDACTED;
use kukla_model::{Str, Value};
use kukla_ruby::format::to_s;

use super::{Attributes, Prepared, Type, behaviour_of};
use crate::transaction::{Property, Provider, Refreshes, System};

pub static TYPE: Type = Type {
    name: "Notify",
    summary: "Logs a message, which counts as a change on every run.",
    attributes: "message withpath",
    providers: &[],
    prepare,
    instances: None,
};

pub static ANCHOR: Type = Type {
    name: "Anchor",
    summary: "Does nothing but keep order and pass events on. From stdlib.",
    attributes: "",
    providers: &[],
    prepare: |_, system| Ok(Box::new(Anchor(behaviour_of(&stand_in::ANCHOR, system)?))),
    instances: None,
};

struct Notify {
    message: Str,
    level: Level,
    with_path: bool,
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    let message = match attributes.get("message") {
        Some(_) if attributes.0.sensitive_parameters.iter().any(|name| name == "message") => REDACTED.into(),
        Some(Value::Array(items)) => items.first().map(|first| to_s(first).as_str().into()).unwrap_or_default(),
        Some(message) => to_s(message).as_str().into(),
        None => attributes.name("name"),
    };
    Ok(Box::new(Notify {
        message,
        level: attributes.log_level(),
        with_path: attributes.strict_flag("withpath")?.unwrap_or(false),
    }))
}

impl Provider for Notify {
    fn read(&mut self, _: &System) -> Result<Vec<Property>> {
        Ok(vec![Property { always_differs: true, ..Property::new("message", Value::Undef, self.message.clone()) }])
    }

    fn write(&mut self, _: &Property, system: &System) -> Result<()> {
        if self.with_path {
            system.log(self.level, self.message.as_str());
        } else {
            system.publish(Log::new(self.level, self.message.as_str()));
        }
        Ok(())
    }
}

struct Anchor(stand_in::Anchor);

impl Provider for Anchor {
    fn refreshes(&self) -> Refreshes {
        if self.0 == stand_in::Anchor::Inert { Refreshes::Never } else { Refreshes::OnEvents }
    }
}
