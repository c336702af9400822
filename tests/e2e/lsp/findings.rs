//! Findings and their fixes.

use std::path::Path;

use serde_json::Value;

use super::client::{Client, range, text};
use super::{ROLE, WEB, repository};
use crate::support::{Run, Site};

#[test]
fn each_file_has_the_findings_of_validate() {
    let site = Site::new(&[]);
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/faulty/environments/production");
    let vardir = format!("--vardir={}", site.path("var").display());
    let report = site.kukla(&["validate", "--format=json", &vardir]).arg(&root).run().json();
    let mut client = Client::new(&site, root.to_str().unwrap());
    let mut compared = 0;
    for entry in walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let file = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let Ok(text) = std::fs::read_to_string(entry.path()) else { continue };
        client.write(file, &text);
        let line = |it: &Value| it["range"]["start"]["line"].as_u64().map(|line| line + 1);
        let shown: Vec<_> = client.diagnostics(file).iter().map(|it| (&it["code"], line(it))).collect();
        let own =
            report["findings"].as_array().unwrap().iter().filter(|it| it["file"] == entry.path().to_str().unwrap());
        let mut expected: Vec<_> = own.map(|it| (&it["rule"], it["line"].as_u64())).collect();
        expected.sort_by_key(|(_, line)| *line);
        assert_eq!(shown, expected, "{file}");
        compared += shown.len();
        client.close(file);
    }
    assert!(compared > 20, "{compared}");
}

#[test]
fn an_unsaved_edit_reaches_the_files_that_use_it() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    assert!(client.open(ROLE).is_empty() && client.open("data/common.yaml").is_empty());
    assert!(client.write(WEB, "class web ($address = 1) { }").is_empty());
    client.await_findings(ROLE, &["unknown-parameter 1:17-1:21"]);
    client.await_findings("data/common.yaml", &["hiera-data 0:0-0:9"]);
    client.close(WEB);
    client.await_findings(ROLE, &[]);

    assert_eq!(client.write(ROLE, "class role::front { include web::a::b }"), ["unknown-class 0:28-0:37"]);
    client.write("site/web/manifests/a/b.pp", "class web::a::b { }");
    client.await_findings(ROLE, &[]);
    client.close(ROLE);
    client.write(WEB, "class web {");
    client.await_findings(ROLE, &[]);
}

#[test]
fn the_code_around_a_syntax_error_is_still_checked() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let findings = client.write(ROLE, "class role::front {\n  file { 'a': mode => }\n  include web::absent\n}\n");
    assert_eq!(findings, ["syntax 1:22-1:23", "unknown-class 2:10-2:21"]);
}

#[test]
fn changes_on_disk_are_noticed() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let absent = ["unknown-class 0:28-0:32"];
    assert_eq!(client.write(ROLE, "class role::front { include mail }"), absent);
    site.write("repo/modules/mail/manifests/init.pp", "class mail { }");
    client.await_findings(ROLE, &[]);
    site.write("repo/modules/mail/manifests/init.pp", "define mail { }");
    client.await_findings(ROLE, &absent);
    site.write("repo/more/mail/manifests/init.pp", "class mail { }");
    site.write("repo/environment.conf", "modulepath = more:site\n");
    client.await_findings(ROLE, &[]);
    site.write("repo/site/role/manifests/back.pp", "class role::back { include mail }");
    let both = ["site/role/manifests/back.pp:1", "site/role/manifests/front.pp:1"];
    crate::support::wait_until("the new file", || (client.places("references", ROLE, "^mail") == both).then_some(()));
}

#[test]
fn fixes_are_code_actions() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    client.write(ROLE, "class role::front {\n  web::vhost { '😀': rot => 'a' }\n}\n");
    let actions = client.at("codeAction", ROLE, "^web::vhost");
    let action = actions.as_array().unwrap().iter().find(|it| text(&it["title"]).contains("root")).unwrap();
    let edit = &action["edit"]["changes"][client.uri(ROLE)][0];
    assert_eq!((range(&edit["range"]).as_str(), text(&edit["newText"])), ("1:21-1:24", "root"));
    assert_eq!(client.at("codeAction", ROLE, "^class"), serde_json::json!([]));

    client.write(ROLE, "class role::front {\r\n\tinclude absent\r\n  notice(\"\r\n${nothing()}\")\r\n}");
    let edit = client.at("codeAction", ROLE, "^absent")[0]["edit"]["changes"][client.uri(ROLE)][0].take();
    assert_eq!(
        (range(&edit["range"]).as_str(), text(&edit["newText"])),
        ("1:0-1:0", "\t# kukla:ignore unknown-class\r\n")
    );
    assert_eq!(client.at("codeAction", ROLE, "^nothing"), serde_json::json!([]));

    client.write("site/web/manifests/tls.pp", "class web::ssl { }");
    let actions = client.at("codeAction", "site/web/manifests/tls.pp", "^class");
    let moved = actions.as_array().unwrap().iter().find_map(|it| it["edit"]["documentChanges"].get(0)).unwrap();
    assert_eq!((text(&moved["kind"]), client.file(&moved["newUri"]).as_str()), ("rename", "site/web/manifests/ssl.pp"));
}

#[test]
fn opening_a_folder_runs_none_of_its_code() {
    let ruby = "File.write('$ROOT/ran', '')\n";
    let site = Site::new(&[
        ("repo/environment.conf", "config_version = mark\n"),
        (
            "repo/puppet.conf",
            "[main]\ncompatibility = 7\nnode_terminus = exec\nexternal_nodes = $ROOT/repo/mark\ntrusted_external_command = $ROOT/repo/mark\n",
        ),
        ("repo/mark", "#!/bin/sh\ntouch $ROOT/ran\n"),
        ("repo/hiera.yaml", "version: 5\nhierarchy: [{name: own, lookup_key: own}]\n"),
        ("repo/modules/a/lib/puppet/functions/own.rb", ruby),
        ("repo/modules/a/lib/puppet/type/gadget.rb", ruby),
        ("repo/modules/a/lib/puppet/type/plain.rb", "Puppet::Type.newtype(:plain) { newparam(:name) }"),
        ("repo/modules/a/lib/puppet/datatypes/thing.rb", ruby),
        ("repo/modules/a/types/sly.pp", "type A::Sly = Enum[generate('$ROOT/repo/mark'), own()]"),
        ("repo/modules/a/manifests/init.pp", "class a (A::Sly $b = 'b', Thing $c = 1, Gadget $d = 1, $e) { }"),
        ("repo/modules/a/manifests/b.pp", "class a::b { plain { 'a': known_only_by_running => 1 } }"),
        ("repo/manifests/site.pp", "include a\ngadget { 'a': size => own() }\nlookup('k')\nnotice(a::nope())"),
    ]);
    let mut client = Client::new(&site, "repo");
    let init = "modules/a/manifests/init.pp";
    assert!(client.open(init).is_empty(), "{:?}", client.diagnostics(init));
    assert!(client.open("modules/a/manifests/b.pp").is_empty());
    assert_eq!(client.open("manifests/site.pp"), ["unknown-function 3:7-3:14"]);
    for (method, piece) in
        itertools::iproduct!(["hover", "completion", "definition"], ["gad^get", "si^ze", "o^wn", "'k^'"])
    {
        client.at(method, "manifests/site.pp", piece);
    }
    assert!(!site.path("ran").exists());
}
