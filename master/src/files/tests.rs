use std::io::Read;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use kukla_compiler::loader::Site;
use kukla_model::checksum::Kind;
use kukla_model::settings::Role;
use kukla_system::disk;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::refusal::Refusal;

struct Fixture(TempDir);

impl Fixture {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path();
        let files = "secret modules/a/files/one modules/a/files/tree/x modules/a/files/tree/.hidden \
            modules/a/files/tree/sub/y.bak modules/a/lib/same.rb modules/b/lib/same.rb modules/b/lib/own.rb \
            modules/b/files/two hosts/web/key";
        for name in files.split(' ') {
            disk::write(&root.join(name), name, disk::PUBLIC).unwrap();
        }
        let mounts = format!("[private] # note\r\n  path {}/hosts/%h\r\n  allow *", root.display());
        disk::write(&root.join("fileserver.conf"), mounts, disk::PUBLIC).unwrap();
        symlink("../../b/files/two", root.join("modules/a/files/inside")).unwrap();
        symlink(root.join("secret"), root.join("modules/b/files/outside")).unwrap();
        symlink(root, root.join("modules/a/files/door")).unwrap();
        symlink(root, root.join("modules/a/facts.d")).unwrap();
        Self(folder)
    }

    fn target(&self, key: &str) -> Result<Target> {
        let root = self.0.path().to_str().unwrap();
        let flags = [("confdir", root), ("modulepath", "$confdir/modules"), ("vendormoduledir", "")];
        let site = Site::once(Arc::new(kukla_system::load_settings(Role::Server, flags)?));
        resolve(&*site.environment("production")?, key, Some("web.example.com"))
    }

    fn content(&self, key: &str) -> Result<String, u16> {
        let mut text = String::new();
        self.target(key).and_then(|target| target.open()).map_err(status)?.read_to_string(&mut text).unwrap();
        Ok(text)
    }

    fn search(&self, key: &str, links: Links, recursion: &Recursion) -> Result<Value, u16> {
        let checksums = &Checksums::default();
        let inspector = Inspector { checksums, checksum: Kind::Md5, links, shows_permissions: false, copy: None };
        Ok(json!(self.target(key).and_then(|target| inspector.search(&target, recursion)).map_err(status)?))
    }

    fn names(&self, key: &str, recursion: &Recursion) -> Result<String, u16> {
        let found = self.search(key, Links::Follow, recursion)?;
        let names: Vec<_> = found.as_array().unwrap().iter().map(|it| it["relative_path"].as_str().unwrap()).collect();
        Ok(names.join(" "))
    }
}

fn status(error: anyhow::Error) -> u16 {
    error.downcast_ref::<Refusal>().unwrap().status.as_u16()
}

const ALL: Recursion = Recursion { depth: usize::MAX, max_files: None, ignore: Vec::new() };

#[test]
fn each_mount_leads_to_its_folders() {
    let site = Fixture::new();
    for (key, expected) in [
        ("modules/a/one", Ok("modules/a/files/one")),
        ("modules//a/./inside", Ok("modules/b/files/two")),
        ("plugins/same.rb", Ok("modules/a/lib/same.rb")),
        ("plugins/own.rb", Ok("modules/b/lib/own.rb")),
        ("private/key", Ok("hosts/web/key")),
        ("modules/a/none", Err(404)),
        ("modules/none/one", Err(404)),
        ("a/one", Err(404)),
        ("modules/a/tree", Err(400)),
    ] {
        assert_eq!(site.content(key), expected.map(String::from), "{key}");
    }
}

#[test]
fn nothing_leads_out_of_a_mount() {
    let site = Fixture::new();
    assert_eq!(site.content("modules/a/../../../secret"), Err(400));
    for key in ["modules/b/outside", "modules/a/door/secret", "pluginfacts/secret"] {
        assert_eq!(site.content(key), Err(403), "{key}");
        assert_eq!(site.names(key, &ALL), Err(403), "{key}");
    }
    assert_eq!(site.names("modules/a", &ALL), Err(403));
    assert_eq!(site.search("modules/a/door/secret", Links::Manage, &ALL), Err(403));
    let link = &site.search("modules/b/outside", Links::Manage, &ALL).unwrap()[0];
    assert_eq!((&link["type"], &link["checksum"]["value"]), (&json!("link"), &Value::Null));
}

#[test]
fn a_listing_merges_limits_and_ignores() {
    let site = Fixture::new();
    let ignoring = |pattern: &str| Recursion { ignore: vec![pattern.into()], ..ALL };
    assert_eq!(site.names("plugins", &ALL).unwrap(), ". same.rb own.rb");
    assert_eq!(site.names("locales", &ALL).unwrap(), ".");
    assert_eq!(site.names("modules/a/tree", &Recursion { depth: 1, ..ALL }).unwrap(), ". .hidden sub x");
    assert_eq!(site.names("modules/a/tree", &ignoring("*.bak")).unwrap(), ". .hidden sub x");
    assert_eq!(site.names("modules/a/tree", &ignoring("*")).unwrap(), ". .hidden");
    assert_eq!(site.names("modules/a/tree", &Recursion { max_files: Some(3), ..ALL }), Err(400));
    assert_eq!(site.names("modules/a/none", &ALL), Err(404));
}
