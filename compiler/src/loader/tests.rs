use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kukla_model::Value;
use kukla_model::settings::Role;

use crate::node::Node;

use super::*;

const PRODUCTION: &str = "code/environments/production";

struct Confdir(tempfile::TempDir);

impl Confdir {
    fn new(files: &[(&str, &str)]) -> Self {
        let confdir = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            confdir.write(name, text);
        }
        confdir
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name.replace("ENV", PRODUCTION))
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn site(&self) -> Site {
        Site::new(Arc::new(
            kukla_system::load_settings(Role::Server, [("confdir", self.0.path().to_str().unwrap())]).unwrap(),
        ))
    }

    fn production(&self) -> Arc<Environment> {
        self.site().environment("production").unwrap()
    }
}

fn has_class(site: &Site, name: &str) -> bool {
    site.environment("production").unwrap().class(name).unwrap().is_some()
}

#[test]
fn edits_new_files_and_new_modules_are_seen_at_once() {
    let confdir = Confdir::new(&[("ENV/modules/a/manifests/init.pp", "class a { }")]);
    let site = confdir.site();
    for (name, file, text) in [
        ("a::b", "ENV/modules/a/manifests/init.pp", "class a::b { }"),
        ("a::c::d", "ENV/modules/a/manifests/c/d.pp", "class a::c::d { }"),
        ("e", "ENV/modules/e/manifests/init.pp", "class e { }"),
        ("f", "ENV/manifests/site.pp", "class f { }"),
        ("g", "ENV/manifests/more/g.pp", "class g { }"),
    ] {
        assert!(!has_class(&site, name));
        confdir.write(file, text);
        assert!(has_class(&site, name), "{name}");
    }
    fs::remove_dir_all(confdir.path("ENV/modules/e")).unwrap();
    assert!(!has_class(&site, "e"));
}

#[test]
fn an_environment_outlives_changes_to_what_it_did_not_read() {
    let confdir = Confdir::new(&[("ENV/modules/a/manifests/init.pp", "class a { }")]);
    let site = confdir.site();
    let before = site.environment("production").unwrap();
    before.class("a").unwrap();
    confdir.write("ENV/modules/a/README", "text");
    confdir.write("notes", "text");
    assert!(Arc::ptr_eq(&before, &site.environment("production").unwrap()));
}

#[test]
fn work_never_sees_half_of_a_deployment() {
    let confdir = Confdir::new(&[("v1/a", "1"), ("v1/b", "1"), ("v2/a", "2"), ("v2/b", "2")]);
    fs::create_dir_all(confdir.path("code/environments")).unwrap();
    symlink("../../current", confdir.path("ENV")).unwrap();
    symlink("v1", confdir.path("current")).unwrap();
    symlink("v2", confdir.path("next")).unwrap();
    let seen = confdir.site().with_environment("production", Duration::MAX, |environment| {
        let read = |name| environment.read(environment.root().join(name)).unwrap().unwrap().text.clone();
        let first = read("a");
        if first == "1" {
            fs::rename(confdir.path("next"), confdir.path("current")).unwrap();
        }
        first + &read("b")
    });
    assert_eq!(seen.unwrap(), "22");
}

#[test]
fn an_unlimited_timeout_holds_code_until_a_flush() {
    let confdir = Confdir::new(&[("ENV/environment.conf", "environment_timeout = unlimited")]);
    let site = confdir.site();
    assert!(!has_class(&site, "a"));
    confdir.write("ENV/manifests/site.pp", "class a { }");
    site.flush(Some("other"));
    assert!(!has_class(&site, "a"));
    site.flush(Some("production"));
    assert!(has_class(&site, "a"));
}

#[test]
fn keys_that_facts_choose_cannot_grow_an_environment_for_ever() {
    let confdir = Confdir::new(&[]);
    let site = confdir.site();
    let before = site.environment("production").unwrap();
    crate::memo_table!(Chosen: String => ());
    for number in 0..30 {
        before.memo::<Chosen>(&format!("{number}{}", "x".repeat(1 << 20)), || Ok(())).unwrap();
    }
    assert!(!Arc::ptr_eq(&before, &site.environment("production").unwrap()));
}

#[test]
fn earlier_lookups_do_not_change_an_answer() {
    let environment = Confdir::new(&[("ENV/modules/a/manifests/b.pp", "class a::b { } class a::bc { }")]);
    let environment = environment.production();
    assert!(environment.class("::A::B").unwrap().is_some());
    assert!(environment.class("a::bc").unwrap().is_none());
}

#[test]
fn names_cannot_lead_out_of_a_site() {
    let confdir = Confdir::new(&[("ENV/modules/a/manifests/init.pp", ""), ("ENV/modules/a/outside.pp", "{")]);
    assert!(confdir.production().class("a::..::outside").unwrap().is_none());
    assert!(confdir.site().environment("../environments/production").is_err());
}

#[test]
fn a_miss_lists_the_paths_tried_and_the_nearest_name() {
    let confdir = Confdir::new(&[("ENV/modules/httpd/manifests/vhost.pp", "class httpd::vhost { }")]);
    assert_eq!(
        confdir.production().not_found(Kind::Class, "httpd::vhosts").to_string(),
        "class `httpd::vhosts` was not found; \
         looked in modules/httpd/manifests/vhosts.pp, modules/httpd/manifests/init.pp; did you mean `httpd::vhost`?"
    );
    assert_eq!(
        confdir.production().not_found(Kind::Class, "htpd::vhost").help.as_deref(),
        Some("did you mean `httpd::vhost`?")
    );
}

#[test]
fn functions_are_found_in_every_form() {
    let confdir = Confdir::new(&[
        ("ENV/modules/a/lib/puppet/functions/a/modern.rb", ""),
        ("ENV/modules/a/lib/puppet/parser/functions/legacy.rb", ""),
        ("ENV/modules/a/lib/puppet/parser/functions/both.rb", ""),
        ("ENV/modules/a/lib/puppet/functions/both.rb", ""),
        ("ENV/modules/a/functions/own.pp", "function a::own() { }"),
        ("ENV/modules/a/functions/wrong.pp", "function a::other() { }"),
        ("ENV/functions/environment/own.pp", "function environment::own() { }"),
    ]);
    let environment = confdir.production();
    let api = |name| match environment.function(name).unwrap().unwrap() {
        FunctionSource::Ruby { api, .. } => Some(api),
        FunctionSource::Puppet(_) => None,
    };
    assert_eq!(["a::modern", "both"].map(api), [Some(RubyApi::Modern); 2]);
    assert_eq!(api("legacy"), Some(RubyApi::Legacy));
    assert_eq!(["a::own", "environment::own"].map(api), [None; 2]);
    assert!(environment.function("a::wrong").unwrap_err().message.contains("must define `a::wrong`"));
}

#[test]
fn import_patterns_match_as_in_ruby() {
    let files = ["a1.pp", "a2.pp", "a3.pp", "b.pp", ".c.pp", "d/e.pp", "d/f/g.pp"];
    for (pattern, expected) in
        [("*", "a1 a2 a3 b"), ("a[12]", "a1 a2"), ("?.pp", "b"), ("{d/e,a{3,1}}", "a1 a3 e"), ("d/**/*.pp", "e g")]
    {
        let confdir = Confdir::new(&[("manifests/site.pp", &format!("import '{pattern}'"))]);
        for file in &files {
            confdir.write(&format!("manifests/{file}"), "");
        }
        let environment = confdir.production();
        let paths = environment.main().unwrap().programs.iter().map(|program| &program.source.path);
        let stems: Vec<_> = paths.map(|path| path.rsplit('/').next().unwrap().trim_end_matches(".pp")).collect();
        assert_eq!(stems.join(" "), format!("{expected} site"));
    }
}

#[test]
fn only_puppet_3_matches_shortened_certnames() {
    let nodes = "node web1 { } node 'web1.lon' { }";
    let classic = Confdir::new(&[("manifests/site.pp", nodes)]);
    assert_eq!(
        classic.production().match_node(&Node::local("WEB1.lon.example.com", Value::Undef)).unwrap().unwrap().name,
        "web1.lon"
    );
    let modern = Confdir::new(&[("ENV/manifests/site.pp", nodes)]);
    let error = modern.production().match_node(&Node::local("web1.example.com", Value::Undef)).unwrap_err();
    assert_eq!(error.notes, ["tried `web1.example.com`, `default`"]);
}

#[test]
fn a_byte_order_mark_is_skipped_and_other_encodings_are_located() {
    let confdir = Confdir::new(&[("manifests/site.pp", "\u{feff}class a { }\r\n")]);
    assert!(has_class(&confdir.site(), "a"));
    confdir.write("manifests/site.pp", b"# one\n# caf\xe9\n");
    let error = confdir.production().main().err().unwrap().to_string();
    assert!(error.contains("not UTF-8") && error.contains("site.pp, line: 2, column: 6"), "{error}");
}

#[test]
fn a_manifest_that_is_asked_for_by_name_must_exist() {
    let confdir = Confdir::new(&[]);
    let site = confdir.site().starting_at(Entry::Path(confdir.path("absent.pp")));
    assert!(site.environment("production").is_err_and(|error| error.message.contains("absent.pp")));
}
