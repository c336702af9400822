//! What the report says, for catalogs that no compiler is needed for.

use std::path::Path;

use anyhow::bail;
use kukla_model::Value;
use kukla_model::catalog::Resource;
use kukla_model::settings::{Host, Role, Settings};
use kukla_model::value::Deferred;
use serde_json::json;

use super::*;
use crate::files::ModuleFiles;

/// A machine without Ruby, whose run is stopped once the file `stop` exists.
struct Bare<'a>(&'a Path);

impl Fallback for Bare<'_> {
    fn prepare(&self, _: &Resource, _: &Catalog, _: &System) -> Result<Box<dyn Provider>, Refusal> {
        Err(Refusal::Unsupported("there is no Ruby".into()))
    }

    fn instances(&self, _: &str, _: &Catalog, _: &System) -> Result<Vec<Resource>> {
        bail!("there is no Ruby")
    }
}

impl Resolver for Bare<'_> {
    fn call(&self, call: &Deferred) -> Result<Value> {
        Ok(call.arguments[0].unwrapped().clone())
    }
}

impl Observer for Bare<'_> {
    fn log(&self, _: &Log) {}

    fn stop_requested(&self) -> bool {
        self.0.join("stop").exists()
    }
}

fn applied(folder: &Path, resources: serde_json::Value) -> Report {
    let catalog = json!({"name": "web1", "environment": "production", "resources": resources, "edges": []});
    let options = Options { statedir: Some(folder.into()), detect_drift: true, show_diff: true, ..Options::default() };
    let (bare, files) = (&Bare(folder), &ModuleFiles::new(Vec::new()));
    let (facts, library) = (&Value::Undef, &Default::default());
    let settings = &Settings::load(Host::default(), Role::User, [("confdir", folder.to_str().unwrap())]).unwrap();
    let context = Context { settings, options, facts, files, deferred: bare, fallback: bare, library, observer: bare };
    let mut report = Report::begin("web1", "production");
    apply(&serde_json::from_value(catalog).unwrap(), &context, &mut report);
    report
}

fn file(path: &Path, content: serde_json::Value) -> serde_json::Value {
    json!({"type": "File", "title": path, "parameters": {"content": content}})
}

#[test]
fn a_change_is_corrective_only_if_it_undoes_drift() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("motd");
    let is_corrective = |content: &str| applied(folder.path(), json!([file(&path, json!(content))])).corrective_change;
    assert!(!is_corrective("one"));
    std::fs::write(&path, "drift").unwrap();
    assert!(is_corrective("one"));
    assert!(!is_corrective("two"));
    std::fs::write(folder.path().join("resources.json"), "damaged").unwrap();
    assert!(!is_corrective("three"));
}

#[test]
fn what_is_not_native_fails_by_name_and_the_rest_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let resources = json!([
        {"type": "User", "title": "ann", "parameters": {"roles": "admin"}},
        {"type": "Package", "title": "vim", "parameters": {"provider": "pacman"}},
        {"type": "Notify", "title": "dependent", "parameters": {"require": "User[ann]"}},
        {"type": "Notify", "title": "free"},
    ]);
    let statuses = applied(folder.path(), resources).resource_statuses;
    assert!(statuses["User[ann]"].events[0].message.contains("the attribute `roles` of `user` is not native"));
    assert!(statuses["Package[vim]"].events[0].message.contains("the provider `pacman` of `package` is not native"));
    assert!(statuses["Notify[dependent]"].skipped && statuses["Notify[free]"].changed);
}

#[test]
fn what_is_made_from_a_secret_stays_out_of_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("key");
    std::fs::write(&path, "hunter1").unwrap();
    let secret = json!({"__ptype": "Sensitive", "__pvalue": "hunter2"});
    let report = applied(
        folder.path(),
        json!([file(&path, json!({"__ptype": "Deferred", "name": "f", "arguments": [secret]}))]),
    );
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "hunter2");
    let text = serde_json::to_string(&report).unwrap();
    assert!(report.resource_statuses[0].events[0].redacted && !text.contains("hunter") && !text.contains("sha256"));
}

#[test]
fn a_stopped_run_skips_what_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["stop", "later"].map(|name| file(&folder.path().join(name), json!("")));
    let report = applied(folder.path(), json!(files));
    assert_eq!((report.count("resources", "changed"), report.count("resources", "skipped")), (1, 1));
}

#[test]
fn an_edited_file_keeps_its_extended_attributes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("conf");
    std::fs::write(&path, "").unwrap();
    let is_supported = rustix::fs::setxattr(&path, "user.note", b"kept", rustix::fs::XattrFlags::empty()).is_ok();
    applied(folder.path(), json!([{"type": "File_line", "title": "x", "parameters": {"path": path, "line": "new"}}]));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "new\n");
    assert_eq!(rustix::fs::getxattr(&path, "user.note", &mut [0; 8][..]).is_ok(), is_supported);
}
