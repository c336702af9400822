//! Brings one resource to its desired state: compares, decides noop, writes, refreshes, and records the events.

use anyhow::{Context, Result};
use jiff::Timestamp;
use kukla_model::report::{Event, EventStatus, Level, ResourceStatus};
use kukla_model::{Str, Value};
use kukla_ruby::format::to_s;

use super::graph::Node;
use super::index::Id;
use super::journal::{REDACTED, redacted};
use super::{Property, Provider, Refreshes, Step, Transaction, Verdict};
use crate::providers::Attributes;

/// The properties to write. A wrong `ensure` is the only one, because writing it makes or removes the whole thing.
fn changes(properties: &[Property]) -> Vec<&Property> {
    match properties.iter().find(|property| property.name == "ensure") {
        Some(ensure) if ensure.differs() => vec![ensure],
        Some(ensure) if ensure.current.as_str() == Some("absent") => Vec::new(),
        _ => properties.iter().filter(|property| property.differs()).collect(),
    }
}

impl Transaction<'_> {
    pub(super) fn converge(&mut self, node: Node, status: &mut ResourceStatus) {
        let is_left_alone = self.system.context.options.retry.as_ref().is_some_and(|retry| !retry.tests_the_rest);
        if is_left_alone && self.members[self.vertices[node].id].was_applied {
            return;
        }
        if let Err(error) = self.try_converge(node, status).and_then(|()| self.amend_others(node)) {
            self.fail(self.vertices[node].id, status, "Could not evaluate", &error);
        }
    }

    pub(super) fn amend_others(&mut self, node: Node) -> Result<()> {
        let provider = self.members[self.vertices[node].id].provider.as_mut();
        for amendment in provider.map(|provider| provider.take_amendments()).unwrap_or_default() {
            let id = self.find(&amendment.reference)?;
            let (mut resource, value) = (self.index[id].clone(), amendment.value.revived());
            if super::deferred::is_sensitive(&value) || self.repeats_secret(&value) {
                resource.sensitive_parameters.push(amendment.name.clone());
            }
            resource.parameters.insert(amendment.name, value.unwrapped().clone());
            self.redeclare(id, resource)?;
        }
        Ok(())
    }

    /// Ruby may have put the value together from other resources' secrets, as concat does.
    fn repeats_secret(&self, value: &Value) -> bool {
        let text = match value {
            Value::Binary(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            other => to_s(other).as_str().to_owned(),
        };
        self.index.catalog.resources.iter().fold(text.clone(), |rest, resource| redacted(resource, rest)) != text
    }

    fn try_converge(&mut self, node: Node, status: &mut ResourceStatus) -> Result<()> {
        let (id, system) = (self.vertices[node].id, self.system);
        let step = if self.is_noop(id) { Step::Test } else { Step::Set };
        if step == Step::Set && self.provider_of(id)?.converges() {
            self.expect_change(node);
        }
        let (properties, is_written) = match self.provider_of(id)?.converge(step, system)? {
            None => (self.provider_of(id)?.read(system)?, false),
            Some(verdict) => (self.accept(id, verdict, status), true),
        };
        self.publish_messages(id, None);
        if self.index[id].parameters.contains_key("schedule") {
            self.memory.check(&status.resource);
        }
        self.audit(id, status)?;
        let changes = changes(&properties);
        system.context.observer.tested(&status.resource, changes.is_empty());
        if step == Step::Set && !changes.is_empty() {
            self.expect_change(node);
            self.owed.sync(system);
        }
        for &property in &changes {
            let outcome = (!self.is_noop(id)).then(|| if is_written { Ok(()) } else { self.write(id, property) });
            self.record(id, property, outcome, status);
        }
        if status.changed {
            let flushed = self.provider_of(id)?.flush(system);
            system.forget_prefetched();
            self.publish_messages(id, None);
            flushed?;
        }
        if !status.failed && !self.members[id].was_applied {
            self.adjust_events(node, &changes);
        }
        if system.context.options.detect_drift {
            self.remember(id, &properties, status);
        }
        Ok(())
    }

    /// The properties that a resource has changed by itself.
    fn accept(&self, id: Id, verdict: Verdict, status: &mut ResourceStatus) -> Vec<Property> {
        match verdict {
            Verdict::Changed(property) => return vec![property],
            Verdict::Unchanged => {}
            Verdict::Skipped(reason) => {
                status.skipped = true;
                self.log(id, None, Level::Notice, format!("Skipped: {reason}"));
            }
        }
        Vec::new()
    }

    fn write(&mut self, id: Id, property: &Property) -> Result<()> {
        let system = self.system;
        let outcome = self.provider_of(id)?.write(property, system);
        system.forget_prefetched();
        outcome
    }

    /// A change may make a refresh needless, or call for one.
    fn adjust_events(&mut self, node: Node, changes: &[&Property]) {
        let vertex = &mut self.vertices[node];
        let refreshes = self.members[vertex.id].provider.as_ref().map(|provider| provider.refreshes());
        let removes = |property: &&Property| property.name == "ensure" && property.desired.as_str() == Some("absent");
        if changes.iter().any(|property| property.replaces_refresh) {
            (vertex.events, vertex.noop_events) = (0, 0);
        } else if refreshes == Some(Refreshes::OnEventsAndOwnChanges) && !changes.iter().any(removes) {
            vertex.events += changes.len();
        }
    }

    /// Logs a change and adds its event. `outcome` is `None` under noop.
    fn record(&mut self, id: Id, property: &Property, outcome: Option<Result<()>>, status: &mut ResourceStatus) {
        let (name, level) = (Some(property.name.as_str()), self.level(id));
        let is_sensitive = self.is_sensitive(id, property);
        self.publish_messages(id, name);
        if let Some(diff) = &property.diff {
            self.log(id, name, level, if is_sensitive { "[diff redacted]".into() } else { format!("\n{diff}") });
        }
        let shown = |value: &Value| Value::from(if is_sensitive { REDACTED.into() } else { shown(value) });
        let (previous_value, desired_value) = (shown(&property.current), shown(&property.desired));
        let (old, new) = (to_s(&previous_value), to_s(&desired_value));
        let (outcome, mut message) = match outcome {
            None => (EventStatus::Noop, format!("current_value '{old}', should be '{new}' (noop)")),
            Some(Err(error)) => (EventStatus::Failure, format!("change from '{old}' to '{new}' failed: {error:#}")),
            Some(Ok(())) if is_sensitive => (EventStatus::Success, format!("changed {REDACTED} to {REDACTED}")),
            Some(Ok(())) => {
                (EventStatus::Success, property.message.clone().unwrap_or_else(|| success(property, &old, &new)))
            }
        };
        let remembered = self.memory.enforced(&status.resource, &property.name);
        let corrective_change = remembered.is_some_and(|remembered| remembered != old.as_str());
        if corrective_change {
            message.push_str(" (corrective)");
        }
        let message = redacted(&self.index[id], message);
        self.log(id, name, if outcome == EventStatus::Failure { Level::Err } else { level }, message.clone());
        status.record(Event {
            property: Some(property.name.clone()),
            previous_value,
            desired_value,
            redacted: is_sensitive,
            corrective_change,
            ..event(&event_name(&status.resource_type, property), outcome, message)
        });
    }

    /// Notes the values that the system is left with, so that the next run can tell drift from a new catalog.
    fn remember(&mut self, id: Id, properties: &[Property], status: &ResourceStatus) {
        for property in properties {
            if property.desired.is_undef() || property.always_differs || self.is_sensitive(id, property) {
                continue;
            }
            if !property.differs() {
                self.memory.enforce(&status.resource, &property.name, shown(&property.current));
            } else if status.changed && !status.failed {
                self.memory.enforce(&status.resource, &property.name, shown(&property.desired));
            }
        }
    }

    /// Reports the properties named by `audit` that have changed since the last run.
    fn audit(&mut self, id: Id, status: &mut ResourceStatus) -> Result<()> {
        let (names, system) = (Attributes::of(&self.index[id]).list("audit"), self.system);
        if names.is_empty() {
            return Ok(());
        }
        for (name, value) in self.provider_of(id)?.inspect(system)? {
            let is_secret = name == "password" || self.index[id].sensitive_parameters.contains(&name);
            if is_secret || !names.iter().any(|wanted| wanted == "all" || *wanted == name) {
                continue;
            }
            let value = shown(&value);
            match self.memory.audit(&status.resource, &name, value.clone()) {
                None => self.log(id, Some(&name), Level::Notice, format!("audit change: newly-recorded value {value}")),
                Some(old) if old != value => {
                    let message =
                        format!("audit change: previously recorded value '{old}' has been changed to '{value}'");
                    self.log(id, Some(&name), self.level(id), message.clone());
                    let event = event(&format!("{name}_changed"), EventStatus::Audit, message);
                    let (previous_value, historical_value) = (value.into(), old.into());
                    status.record(Event {
                        audited: true,
                        property: Some(name),
                        previous_value,
                        historical_value,
                        ..event
                    });
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Answers the events that wait at the node. Returns whether noop held a refresh back.
    pub(super) fn refresh(&mut self, node: Node, status: &mut ResourceStatus) -> bool {
        let (vertex, system) = (&self.vertices[node], self.system);
        let (id, count) = (vertex.id, vertex.events + vertex.noop_events);
        let is_pretended = vertex.events == 0 || self.is_declared_noop(id);
        if count == 0 || self.members[id].provider.as_ref().is_none_or(|it| it.refreshes() == Refreshes::Never) {
            return false;
        }
        let cause = format!("'refresh' from {count} event{}", if count == 1 { "" } else { "s" });
        if is_pretended {
            self.log(id, None, Level::Notice, format!("Would have triggered {cause}"));
            return true;
        }
        self.expect_change(node);
        self.owed.sync(system);
        let outcome = self.provider_of(id).and_then(|provider| provider.refresh(system));
        system.forget_prefetched();
        self.publish_messages(id, None);
        (status.restarted, status.failed_to_restart) = (outcome.is_ok(), outcome.is_err());
        match outcome {
            Ok(()) => {
                self.log(id, None, Level::Notice, format!("Triggered {cause}"));
                status.record(event("refresh", EventStatus::Success, format!("Triggered {cause}")));
            }
            Err(error) => self.fail(id, status, "Failed to call refresh", &error),
        }
        false
    }

    pub(super) fn fail(&self, id: Id, status: &mut ResourceStatus, what: &str, error: &anyhow::Error) {
        let message = redacted(&self.index[id], format!("{what}: {error:#}"));
        self.publish_messages(id, None);
        self.log(id, None, Level::Err, message.clone());
        status.record(event("resource_error", EventStatus::Failure, message));
    }

    pub(super) fn provider_of(&mut self, id: Id) -> Result<&mut Box<dyn Provider>> {
        self.members[id].provider.as_mut().context("a container has no state of its own")
    }

    pub(super) fn is_noop(&self, id: Id) -> bool {
        self.members[id].was_applied || self.is_declared_noop(id)
    }

    pub(super) fn is_declared_noop(&self, id: Id) -> bool {
        Attributes::of(&self.index[id]).flag("noop").ok().flatten().unwrap_or(self.system.context.options.noop)
    }

    fn is_sensitive(&self, id: Id, property: &Property) -> bool {
        property.sensitive || Attributes::of(&self.index[id]).is_sensitive(&property.name)
    }

    fn level(&self, id: Id) -> Level {
        Attributes::of(&self.index[id]).log_level()
    }
}

fn event(name: &str, status: EventStatus, message: String) -> Event {
    Event { name: Some(name.into()), status, message, time: Timestamp::now(), ..Event::default() }
}

fn shown(value: &Value) -> Str {
    if value.is_undef() { "absent".into() } else { to_s(value).as_str().into() }
}

fn success(property: &Property, old: &str, new: &str) -> String {
    match (property.name.as_str(), old, new) {
        ("ensure", "absent" | "purged", _) => "created".into(),
        ("ensure", _, "absent") => "removed".into(),
        (name, "absent", _) => format!("defined '{name}' as '{new}'"),
        (name, _, "absent") => format!("undefined '{name}' from '{old}'"),
        (name, ..) => format!("{name} changed '{old}' to '{new}'"),
    }
}

fn event_name(type_name: &str, property: &Property) -> Str {
    let type_name = type_name.to_lowercase();
    property.event.clone().unwrap_or_else(|| match (property.name.as_str(), property.desired.as_str()) {
        ("ensure", Some("present")) => format!("{type_name}_created").into(),
        ("ensure", Some("absent")) => format!("{type_name}_removed").into(),
        ("ensure", _) => format!("{type_name}_changed").into(),
        (name, _) => format!("{name}_changed").into(),
    })
}
