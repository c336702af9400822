//! The rule for secrets, applied to what a node says. Its catalog tells which of its texts are secret.
//!
//! What is known to be secret is taken out before a report is stored. What only may be, because the compile decrypted
//! something, is hidden each time that a person is shown it.

use std::sync::Arc;

use kukla_compiler::hiera;
use kukla_compiler::loader::Environment;
use kukla_compiler::redaction::{HIDDEN, Redactor, Twins};
use kukla_compiler::values;
use kukla_compiler::values::secrets::{SecretTexts, is_named_secret};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::report::{Event, Level, Log, Report};
use kukla_model::value::REDACTED;
use kukla_model::{Map, Set, Str, Value};

use super::{Cause, Store, index, packed};
use crate::db::{self, Sql};
use crate::params;

pub struct KnownSecrets {
    catalog: Catalog,
    redactor: Redactor,
    /// Those of an earlier catalog, which a file may still have had in it.
    earlier: Redactor,
}

/// Decides what a person is shown of one node's catalog and runs.
pub struct Redaction {
    pub catalog: Catalog,
    places: Map<Str, usize>,
    redactor: Redactor,
    /// The words that a compile with stand-ins lacks.
    decrypted_words: SecretTexts,
    /// The resources that such a compile has too.
    compared: Set<Str>,
}

/// What to hide in the messages about some resources.
#[derive(Default)]
struct Doubts {
    anywhere: SecretTexts,
    /// By resource whose messages may have a secret in any encoding.
    by_resource: Map<Str, SecretTexts>,
}

impl Store {
    /// Most reports tell of nothing, and need no catalog to be read.
    pub(super) fn secrets_for(&self, report: &Report, loaded: &[Arc<Environment>]) -> KnownSecrets {
        let catalog = if is_quiet(report) { Catalog::default() } else { self.catalog_with_secrets(&report.host) };
        let mut secrets = KnownSecrets::new(catalog, loaded);
        if report.logs.iter().any(is_diff)
            && let Ok(Some(good)) = self.good_run(&report.host)
        {
            secrets.earlier = Redactor::new(&good.catalog.resources);
            secrets.catalog.holds_secrets |= good.catalog.holds_secrets;
        }
        secrets
    }

    /// A node's last catalog, or an empty one. One that cannot be read may hold any secret.
    pub(crate) fn catalog_with_secrets(&self, node: &str) -> Catalog {
        let read = || {
            self.flush()?;
            let mut catalog: Catalog =
                self.catalog_json(node)?.map(|json| packed::parse(&json)).transpose()?.unwrap_or_default();
            catalog.holds_secrets |= self.database.read(|sql| has_unseen_catalog(sql, node))?;
            anyhow::Ok(catalog)
        };
        read().unwrap_or_else(|_| Catalog { holds_secrets: true, ..Catalog::default() })
    }
}

/// Whether a node's runs may be of a catalog that the store lacks: a named configuration, or one that was retired.
pub(super) fn has_unseen_catalog(sql: &mut dyn Sql, node: &str) -> anyhow::Result<bool> {
    let query = "SELECT 1 FROM holders WHERE name = $1 AND configurations <> '[]'
        UNION SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM nodes WHERE name = $1 AND retired < last_heard)
            AND EXISTS (SELECT 1 FROM reports WHERE node = $1)";
    Ok(sql.row(query, params![node])?.is_some())
}

/// Database 3 stored reports with their secrets, and no producer. The catalog that knew those secrets may be gone.
pub(super) fn is_unredacted(sql: &mut dyn Sql, report: &str) -> anyhow::Result<bool> {
    let query = "SELECT 1 FROM reports WHERE id = $1 AND producer IS NULL";
    Ok(db::version(sql)? < index::SINCE || sql.row(query, params![report])?.is_some())
}

pub(super) fn is_quiet(report: &Report) -> bool {
    let is_routine = |log: &Log| log.source == "Puppet" && matches!(log.level, Level::Info | Level::Notice);
    report.resource_statuses.is_empty() && report.logs.iter().all(is_routine)
}

impl KnownSecrets {
    /// The environments that are loaded remember what they have decrypted.
    pub fn new(catalog: Catalog, loaded: &[Arc<Environment>]) -> Self {
        let own = loaded.iter().filter(|it| catalog.holds_secrets && it.name() == catalog.environment.as_str());
        let plain: Vec<Str> = own.flat_map(|environment| hiera::decrypted(environment)).collect();
        Self {
            redactor: Redactor::new(&catalog.resources).searching_for(&plain),
            catalog,
            earlier: Redactor::default(),
        }
    }

    pub fn may_be_more(&self) -> bool {
        self.catalog.holds_secrets
    }

    pub fn hide_in(&self, report: &mut Report) {
        let mut replaced = SecretTexts::default();
        for event in report.resource_statuses.values_mut().flat_map(|status| &mut status.events) {
            // What a secret replaces is an older one.
            let has_secret = self.redactor.value(&event.desired_value) != event.desired_value;
            if has_secret || is_named_secret(event.property.as_deref().unwrap_or_default(), &event.desired_value) {
                hide_values(event, &mut replaced);
            }
            for value in values_of(event) {
                *value = self.redactor.value(value);
            }
        }
        let hide = |text: &str| self.earlier.text(&self.redactor.text(&replaced.hide(text)));
        for event in report.resource_statuses.values_mut().flat_map(|status| &mut status.events) {
            event.message = hide(&event.message);
        }
        for log in &mut report.logs {
            log.message = hide(&log.message);
            if is_diff(log) && log.message.contains(HIDDEN) {
                log.message = without_old_lines(&log.message);
            }
        }
    }

    /// Hides these and the possible ones, and returns the rule that it used.
    pub fn hide_all_in(self, report: &mut Report, twin: Option<&Catalog>) -> Redaction {
        self.hide_in(report);
        let redaction = self.and_possible(twin);
        redaction.hide_in(report);
        redaction
    }

    /// `twin` is the node's catalog with stand-ins. Without it, any value of a catalog that holds secrets may be one.
    pub fn and_possible(self, twin: Option<&Catalog>) -> Redaction {
        let Self { catalog, mut redactor, .. } = self;
        let places: Map<Str, usize> = catalog.resources.iter().map(Resource::reference).zip(0..).collect();
        let (mut decrypted_words, mut compared) = (SecretTexts::default(), Set::default());
        if catalog.holds_secrets {
            let with_stand_ins: Vec<_> = twin.iter().flat_map(|twin| &twin.resources).collect();
            for &other in &with_stand_ins {
                if let Some((reference, &place)) = places.get_key_value(&other.reference()) {
                    add_differing_words(&catalog.resources[place], other, &mut decrypted_words);
                    compared.insert(reference.clone());
                }
            }
            let resources = Vec::from_iter(&catalog.resources);
            redactor =
                redactor.after_decryption(&resources, &[], &[Twins { decrypted: resources.clone(), with_stand_ins }]);
        }
        Redaction { catalog, places, redactor, decrypted_words, compared }
    }
}

impl Redaction {
    pub fn resource(&self, reference: &str) -> Option<&Resource> {
        self.places.get(reference).map(|&place| &self.catalog.resources[place])
    }

    pub fn text(&self, text: &str) -> String {
        self.redactor.text(text)
    }

    pub fn value(&self, value: &Value) -> Value {
        self.redactor.value(value)
    }

    /// The value, or what to show in its place.
    pub fn parameter(&self, resource: &Resource, name: &str) -> Result<Value, &'static str> {
        self.redactor.parameter(resource, name)
    }

    pub fn cause(&self, mut cause: Cause) -> Cause {
        let doubts = self.doubts(cause.resource.iter());
        cause.message = self.message(&doubts, cause.resource.as_deref(), &cause.message);
        cause.resource = cause.resource.map(|reference| self.text(&reference).into());
        cause
    }

    /// The keys of `resource_statuses` stay as they are, and are not to be shown.
    pub fn hide_in(&self, report: &mut Report) {
        let mut doubts = self.doubts(report.resource_statuses.keys());
        for (reference, status) in &mut report.resource_statuses {
            for event in &mut status.events {
                if !self.shows(reference, event.property.as_deref().unwrap_or_default()) {
                    hide_values(event, &mut doubts.anywhere);
                }
                for value in values_of(event) {
                    *value = self.redactor.value(value);
                }
                event.message = self.message(&doubts, Some(reference), &event.message);
            }
            status.resource = self.text(&status.resource).into();
            for text in status.containment_path.iter_mut().chain(&mut status.tags).chain([&mut status.title]) {
                *text = self.text(text).into();
            }
        }
        for log in &mut report.logs {
            let owner = references_in(&log.source).find(|it| report.resource_statuses.contains_key(*it));
            if is_diff(log) && self.catalog.holds_secrets {
                log.message = without_old_lines(&log.message);
            }
            log.message = match owner {
                Some(reference) if is_diff(log) && !self.shows(reference, "content") => HIDDEN.into(),
                _ => self.message(&doubts, owner, &log.message),
            };
            for text in log.tags.iter_mut().chain([&mut log.source]) {
                *text = self.text(text).into();
            }
        }
    }

    fn shows(&self, reference: &str, property: &str) -> bool {
        match self.resource(reference) {
            Some(resource) => self.parameter(resource, property).is_ok(),
            None => !self.redactor.may_be_decrypted(&Resource::default(), property),
        }
    }

    fn doubts<'a>(&self, references: impl Iterator<Item = &'a Str>) -> Doubts {
        let mut doubts = Doubts::default();
        for reference in references.filter(|_| self.catalog.holds_secrets) {
            let mut own = SecretTexts::default();
            let mut is_doubtful = !self.compared.contains(reference);
            if let Some(resource) = self.resource(reference) {
                for (name, value) in &resource.parameters {
                    if value.as_bool().is_some() || !self.redactor.may_be_decrypted(resource, name) {
                        continue;
                    }
                    is_doubtful = true;
                    doubts.anywhere.add_secret(value);
                    if !self.compared.contains(reference) {
                        own.add_decrypted(&values::text(value));
                    }
                }
            }
            if is_doubtful {
                doubts.by_resource.insert(reference.clone(), own);
            }
        }
        doubts
    }

    fn message(&self, doubts: &Doubts, reference: Option<&str>, text: &str) -> String {
        let text = self.decrypted_words.hide(&doubts.anywhere.hide(&self.text(text)));
        match reference.and_then(|reference| doubts.by_resource.get(reference)) {
            Some(own) => text.split(HIDDEN).map(|part| own.leave_words(part)).collect::<Vec<_>>().join(HIDDEN),
            None => text,
        }
    }
}

fn is_diff(log: &Log) -> bool {
    log.message.contains("\n@@ ") || log.source.ends_with("/content") && log.message.trim().contains('\n')
}

/// They may have a secret that no catalog knows any longer.
fn without_old_lines(diff: &str) -> String {
    let is_old = |line: &str| line.starts_with(['-', '<']) && !line.starts_with("--- /");
    let lines = diff.split('\n').map(|line| if is_old(line) { format!("-{HIDDEN}") } else { line.to_owned() });
    lines.collect::<Vec<_>>().join("\n")
}

fn values_of(event: &mut Event) -> [&mut Value; 3] {
    [&mut event.previous_value, &mut event.desired_value, &mut event.historical_value]
}

fn hide_values(event: &mut Event, texts: &mut SecretTexts) {
    for value in values_of(event) {
        if !value.is_undef() && !matches!(value.as_str(), Some("absent" | "[redacted]" | HIDDEN | REDACTED)) {
            texts.add_secret(value);
            *value = HIDDEN.into();
        }
    }
}

fn add_differing_words(real: &Resource, twin: &Resource, texts: &mut SecretTexts) {
    for (name, value) in &real.parameters {
        if let Some(other) = twin.parameters.get(name).filter(|other| *other != value) {
            let [ours, theirs] = [value, other].map(values::text);
            let is_gap = |it: char| !it.is_alphanumeric();
            let public: Set<&str> = theirs.split(is_gap).collect();
            for word in ours.split(is_gap).filter(|word| !public.contains(word)) {
                texts.add_text(word);
            }
        }
    }
}

/// What may be the resource in `/Stage[main]/Ntp/File[/etc/ntp.conf]/mode`, whose title may hold anything.
fn references_in(source: &str) -> impl Iterator<Item = &str> {
    let path = &source[..source.rfind(']').map_or(0, |end| end + 1)];
    std::iter::once(path).chain(path.match_indices('/').map(move |(at, _)| &path[at + 1..]))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn what_a_secret_replaces_is_hidden_with_it() {
        let class = json!({"type": "Class", "title": "App", "parameters": {"db_password": "walrus"}});
        let catalog = json!({"name": "a", "environment": "e", "resources": [class], "edges": []});
        let message = "value changed 'u:narwhal' to 'u:walrus'";
        let event = json!({"property": "value", "previous_value": "u:narwhal", "desired_value": "u:walrus", "message": message});
        let diff = |new| json!({"source": "File[/a]/content", "message": format!("\n@@ -1 +1 @@\n-key = beluga\n+key = {new}")});
        let logs = json!([{"message": message}, diff("walrus")]);
        let mut report =
            from_value(json!({"resource_statuses": {"Setting[a]": {"events": [event]}}, "logs": logs})).unwrap();
        let secrets = KnownSecrets::new(from_value(catalog).unwrap(), &[]);
        secrets.hide_in(&mut report);
        let text = json!(report).to_string();
        assert!(["walrus", "narwhal", "beluga"].iter().all(|secret| !text.contains(secret)), "{text}");

        let mut open: Report = from_value(json!({"logs": [diff("none")]})).unwrap();
        secrets.hide_in(&mut open);
        assert!(open.logs[0].message.contains("beluga"));
    }
}
