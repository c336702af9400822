//! Definitions, references, hover and completion.

use super::client::{Client, text};
use super::{ROLE, WEB, repository};
use crate::support::Site;

const VHOST: &str = "site/web/manifests/vhost.pp";

#[test]
fn a_name_leads_to_its_definition() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let cases: [(_, _, &[_]); 17] = [
        ("manifests/site.pp", "role::fr^ont", &["site/role/manifests/front.pp:1"]),
        (ROLE, "'w^eb'", &["site/web/manifests/init.pp:5"]),
        (ROLE, "^port", &["site/web/manifests/init.pp:6"]),
        (ROLE, "web::vhost^", &["site/web/manifests/vhost.pp:1"]),
        (ROLE, "web::^join", &["site/web/functions/join.pp:1"]),
        (ROLE, "'ad^min'", &["data/common.yaml:2"]),
        (WEB, "Web::^Port", &["site/web/types/port.pp:2"]),
        (WEB, "$po^rt = 80", &["data/common.yaml:1", "data/nodes/one.yaml:2"]),
        (WEB, "web/ma^in", &["site/web/templates/main.epp:1"]),
        (WEB, "web/o^ld", &["site/web/templates/old.erb:1"]),
        (WEB, "web/lo^go", &["site/web/files/logo:1"]),
        (WEB, "fi^le", &[]),
        (VHOST, "sh^out", &["modules/tools/lib/puppet/functions/shout.rb:2"]),
        (VHOST, "si^ze", &["modules/tools/lib/puppet/type/gadget.rb:3"]),
        (VHOST, "$web::u^ser", &["site/web/manifests/init.pp:8"]),
        ("site/web/templates/old.erb", "@u^ser", &["site/web/manifests/init.pp:8"]),
        ("data/common.yaml", "web::p^ort", &["site/web/manifests/init.pp:6"]),
    ];
    for (file, piece, expected) in cases {
        assert_eq!(client.places("definition", file, piece), expected, "{piece}");
    }
}

#[test]
fn references_are_found_in_code_templates_and_data() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let port = [
        "data/common.yaml:1",
        "data/nodes/one.yaml:2",
        "site/role/manifests/front.pp:2",
        "site/web/manifests/init.pp:10",
    ];
    assert_eq!(client.places("references", WEB, "$po^rt = 80"), port);
    assert_eq!(
        client.places("references", WEB, "$u^ser"),
        ["site/web/manifests/vhost.pp:2", "site/web/templates/old.erb:1"]
    );
    let admin = ["data/common.yaml:2", "data/nodes/one.yaml:3", "site/role/manifests/front.pp:3"];
    assert_eq!(client.places("references", ROLE, "'ad^min'"), admin);
    client.write("site/role/manifests/new.pp", "class role::new {\n  # web\n  Class['Web'] -> notify { 'web':");
    let web = ["site/role/manifests/front.pp:2", "site/role/manifests/new.pp:3"];
    assert_eq!(client.places("references", WEB, "class w^eb"), web);
}

#[test]
fn hover_shows_parameters_and_their_documentation_but_no_data() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let cases: [(_, _, &[_]); 8] = [
        (ROLE, "'w^eb'", &["class web (\n  Web::Port $port = 80,\n)", "Serves pages.", "- `port`: Where it listens."]),
        (ROLE, "^port", &["Web::Port $port = 80", "Where it listens.", "`data/nodes/one.yaml:2`"]),
        (ROLE, "web::^join", &["function web::join (\n  String $a,\n  $b,\n) >> String"]),
        (ROLE, "'ad^min'", &["`data/common.yaml:2`"]),
        (ROLE, "look^up", &["lookup(", "Example"]),
        (WEB, "Web::^Port", &["type Web::Port = Integer[1, 65535]", "A port of TCP."]),
        (VHOST, "sh^out", &["shout(String $text)", "Makes text loud."]),
        (VHOST, "si^ze", &["How large it is."]),
    ];
    for (file, piece, parts) in cases {
        let hover = client.at("hover", file, piece);
        let shown = text(&hover["contents"]["value"]);
        assert!(parts.iter().all(|part| shown.contains(part)) && !shown.contains("hunter2"), "{piece}: {shown}");
    }
}

#[test]
fn code_that_does_not_parse_yet_is_completed() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let cases: [(_, &[_]); 14] = [
        ("include w", &["web"]),
        ("include fro", &["role::front"]),
        ("class { 'web': p", &["port"]),
        ("web::v", &["web::vhost"]),
        ("web::vhost { 'a': ", &["root", "tls", "alias"]),
        ("web::vhost { 'a':\n    root => '/',\n    ", &["tls", "alias"]),
        ("file { 'a': own", &["owner"]),
        ("gadget { 'a': si", &["size"]),
        ("$a = 1 $b = \"${web::u", &["web::user"]),
        ("notice($reg", &["region"]),
        ("$a = Web::P", &["Web::Port"]),
        ("$a = 'a'.sho", &["shout"]),
        ("$a = epp('web/", &["web/main.epp"]),
        ("$a = lookup('ad", &["admin"]),
    ];
    for (code, expected) in cases {
        client.write(ROLE, &format!("class role::front {{\n  {code}"));
        let list = client.at("completion", ROLE, &format!("{code}^"));
        let labels: Vec<_> = list["items"].as_array().expect(code).iter().map(|item| text(&item["label"])).collect();
        assert!(labels.starts_with(expected), "{code}: {labels:?}");
    }
    client.write("data/common.yaml", "web::p");
    let item = client.at("completion", "data/common.yaml", "web::p^")["items"][0].take();
    assert_eq!(
        (text(&item["label"]), super::client::range(&item["textEdit"]["range"]).as_str()),
        ("web::port", "0:0-0:6")
    );
    let item = client.ask("completionItem/resolve", item).unwrap();
    assert!(text(&item["documentation"]["value"]).contains("Where it listens."));
}

#[test]
fn a_clone_has_its_fixtures_and_its_neighbours() {
    let site = Site::new(&[
        ("src/puppet-web/metadata.json", r#"{"name": "acme-web", "version": "1.0.0", "dependencies": []}"#),
        ("src/puppet-web/manifests/init.pp", "class web { include web::tls, base, mail }"),
        ("src/puppet-web/manifests/tls.pp", "class web::tls { require web }"),
        ("src/puppet-web/spec/fixtures/modules/base/manifests/init.pp", "class base { }"),
        ("src/acme-mail/manifests/init.pp", "class mail { }"),
    ]);
    let mut client = Client::new(&site, "src");
    let file = "puppet-web/manifests/init.pp";
    assert!(client.open(file).is_empty());
    assert_eq!(
        client.places("definition", file, "^base"),
        ["puppet-web/spec/fixtures/modules/base/manifests/init.pp:1"]
    );
    assert_eq!(client.places("definition", file, "^mail"), ["acme-mail/manifests/init.pp:1"]);
    assert_eq!(client.places("references", file, "class ^web"), ["puppet-web/manifests/tls.pp:1"]);
}

#[test]
fn a_site_of_puppet_3_has_relative_names_and_imports() {
    let site = Site::new(&[
        ("manifests/site.pp", "import 'roles/*'\nnode default { include front }"),
        ("manifests/roles/all.pp", "class front { include web }"),
        ("modules/web/manifests/init.pp", "class web {\n  include tls\n}"),
        ("modules/web/manifests/tls.pp", "class web::tls { }"),
        ("modules/tls/manifests/init.pp", "class tls { }"),
    ]);
    let mut client = Client::new(&site, "");
    assert_eq!(client.places("definition", "manifests/site.pp", "^front"), ["manifests/roles/all.pp:1"]);
    assert_eq!(
        client.places("definition", "modules/web/manifests/init.pp", "^tls"),
        ["modules/web/manifests/tls.pp:1"]
    );
    assert!(client.write("manifests/roles/new.pp", "class back { }").is_empty());
    assert!(client.write("manifests/site.pp", "import 'roles/*'\nnode default { include back }").is_empty());
}
