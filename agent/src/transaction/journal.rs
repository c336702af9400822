//! How the log and the report speak of a resource.

use itertools::Itertools;
use jiff::Timestamp;
use kukla_model::catalog::Resource;
use kukla_model::report::{Level, Log, ResourceStatus};
use kukla_model::{Str, Value};

use super::Transaction;
use super::index::Id;

pub const REDACTED: &str = "[redacted]";

/// A path shows no more containers than this. It also ends the walk where classes contain each other.
const MAX_PATH: usize = 64;

impl Transaction<'_> {
    pub(super) fn log(&self, id: Id, property: Option<&str>, level: Level, message: String) {
        if level < self.system.context.options.log_level {
            return;
        }
        let resource = &self.index[id];
        let path = self.containment_path(id);
        let mut log = Log::new(level, redacted(resource, message));
        log.source = format!("/{}", path.iter().map(Str::as_str).chain(property).join("/")).into();
        log.tags.extend_from_slice(&resource.tags);
        (log.file, log.line) = (resource.file.clone(), resource.line);
        self.system.publish(log);
    }

    /// Logs what the resource's provider has said since the last call.
    pub(super) fn publish_messages(&self, id: Id, property: Option<&str>) {
        for (level, message) in self.system.take_messages() {
            self.log(id, property, level, message);
        }
    }

    pub(super) fn new_status(&self, id: Id) -> ResourceStatus {
        let resource = &self.index[id];
        ResourceStatus {
            title: resource.title.clone(),
            file: resource.file.clone(),
            line: resource.line,
            resource: resource.reference(),
            resource_type: resource.type_name.clone(),
            containment_path: self.containment_path(id),
            tags: resource.tags.clone(),
            time: Timestamp::now(),
            ..ResourceStatus::default()
        }
    }

    fn containment_path(&self, id: Id) -> Vec<Str> {
        let ids = std::iter::successors(Some(id), |&id| self.members[id].container).take(MAX_PATH);
        let name = |resource: &Resource| match resource.type_name.as_str() {
            "Class" => kukla_model::catalog::capitalize_segments(&resource.title),
            _ => resource.reference(),
        };
        let mut path: Vec<Str> = ids.map(|id| name(&self.index[id])).collect();
        path.reverse();
        path
    }
}

/// `File[/etc/motd] (site.pp:3)`.
pub fn located(resource: &Resource) -> String {
    match (&resource.file, resource.line) {
        (Some(file), Some(line)) => format!("{} ({file}:{line})", resource.reference()),
        _ => resource.reference().to_string(),
    }
}

/// The message without the resource's secrets, which a tool's error may have repeated.
pub fn redacted(resource: &Resource, mut message: String) -> String {
    for (name, value) in &resource.parameters {
        remove_secrets(&mut message, value, resource.sensitive_parameters.contains(name));
    }
    message
}

fn remove_secrets(message: &mut String, value: &Value, is_secret: bool) {
    match value {
        Value::Sensitive(inner) => remove_secrets(message, inner, true),
        Value::Deferred(call) => call.arguments.iter().for_each(|item| remove_secrets(message, item, is_secret)),
        Value::Array(items) => items.iter().for_each(|item| remove_secrets(message, item, is_secret)),
        Value::Hash(entries) => entries.values().for_each(|item| remove_secrets(message, item, is_secret)),
        Value::String(text) if is_secret && !text.trim().is_empty() => {
            *message = message.replace(text.trim(), REDACTED)
        }
        _ => {}
    }
}
