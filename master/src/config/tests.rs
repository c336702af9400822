use kukla_model::settings::Role;
use tempfile::TempDir;

use super::rules::{Attempt, Verdict};
use super::*;
use crate::x509::{Extension, Subject};

pub(super) fn load(files: &[(&str, &str)], flags: &[(&str, &str)]) -> Result<Config> {
    let folder = TempDir::new().unwrap();
    let root = folder.path().to_str().unwrap();
    for (name, text) in files {
        disk::write(&folder.path().join(name), text.replace("$ROOT", root), disk::PUBLIC).unwrap();
    }
    Config::load(kukla_system::load_settings(Role::Server, [("confdir", root)].iter().chain(flags).copied())?)
}

fn with_rules(rules: &str) -> Result<Config> {
    load(&[("puppetserver/conf.d/auth.conf", &format!("authorization {{ version: 1\r\nrules: [{rules}] }}"))], &[])
}

pub(super) fn node(name: &str) -> Subject {
    Subject { name: name.into(), ..Subject::default() }
}

pub(super) fn allows(config: &Config, caller: Option<&Subject>, request: &str) -> bool {
    let (method, url) = request.split_once(' ').unwrap();
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    config.judge(&Attempt { method, path, query, caller, address: [10, 1, 2, 3].into() }).unwrap() == Verdict::Allowed
}

#[test]
fn by_default_a_node_reaches_only_what_is_its_own() {
    let config = load(&[], &[]).unwrap();
    let web = Subject { alt_names: vec![AltName::parse("db")], ..node("web") };
    let admin = Subject { extensions: vec![Extension::cli_auth()], ..node("admin") };
    for (request, expected) in [
        ("GET /puppet-ca/v1/certificate/ca", [true, true, true]),
        ("PUT /puppet-ca/v1/certificate_request/new", [true, true, true]),
        ("GET /status/v1/simple", [true, true, true]),
        ("GET /puppet/v3/file_content/modules/a/b", [false, true, true]),
        ("POST /puppet-ca/v1/certificate_renewal", [false, true, true]),
        ("POST /puppet/v3/catalog/web", [false, true, false]),
        ("PUT /puppet/v3/report/web", [false, true, false]),
        ("POST /puppet/v3/catalog/db", [false, false, false]),
        ("POST /puppet/v3/catalog/*", [false, false, false]),
        ("PUT /puppet/v3/facts/db", [false, false, false]),
        ("GET /puppet/v3/facts/web", [false, false, false]),
        ("DELETE /puppet-ca/v1/certificate_request/new", [false, false, true]),
        ("GET /puppet-ca/v1/certificate_status/web", [false, false, true]),
        ("POST /puppet/v4/catalog", [false, false, true]),
        ("GET /elsewhere", [false, false, false]),
    ] {
        assert_eq!([None, Some(&web), Some(&admin)].map(|it| allows(&config, it, request)), expected, "{request}");
    }
}

#[test]
fn the_first_rule_in_order_decides_and_deny_outranks_allow() {
    let config = with_rules(
        r#"{ name: b, sort-order: 500, match-request { type: path, path: "/" }, allow: "*" }
        { name: a, sort-order: 500, match-request { type: path, path: "/secret", method: [get, PUT] }
          allow: ["*.example.com", "/^ops-\\d+$/", { certname: Root }], deny: bad.example.com }
        { name: z, sort-order: 10, allow: "$1.$2"
          match-request { type: regex, path: "^/(?!x)(\\w+)/(\\w+)$", query-params { environment: [dev, test] } } }
        { name: roles, sort-order: 1, match-request { type: path, path: "/role" }
          allow { extensions { pp_role: [db, web], subject-alt-name { dns-name: lb } } } }"#,
    )
    .unwrap();
    for (name, request, expected) in [
        ("a.b.example.com", "GET /secret/x", true),
        ("badexample.com", "GET /secret/x", false),
        ("bad.example.com", "PUT /secret/x", false),
        ("bad.example.com", "POST /secret/x", true),
        ("ops-12", "GET /secret", true),
        ("root", "GET /secret", true),
        ("web.lan", "GET /web/lan?environment=dev", true),
        ("db.lan", "GET /web/lan?x=1&environment=test", false),
        ("db.lan", "GET /web/lan?environment=production", true),
    ] {
        assert_eq!(allows(&config, Some(&node(name)), request), expected, "{name} {request}");
    }
    let role = Extension { oid: "1.3.6.1.4.1.34380.1.1.13".into(), der: b"\x0c\x02db".to_vec() };
    let half = Subject { extensions: vec![role], ..node("n") };
    let whole = Subject { alt_names: vec![AltName::parse("lb")], ..half.clone() };
    assert_eq!([half, whole].map(|it| allows(&config, Some(&it), "GET /role")), [false, true]);
}

#[test]
fn rules_that_predate_renewal_get_a_warning() {
    let old = with_rules(r#"{ name: all, sort-order: 999, match-request { type: path, path: "/" }, deny: "*" }"#);
    assert!(old.unwrap().warnings[0].contains("no node can renew"));
    assert!(load(&[], &[]).unwrap().warnings.is_empty());
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let rule = |rest| format!(r#"{{ name: mine, sort-order: 1, match-request {{ type: path, path: "/" }}, {rest} }}"#);
    let file = |text| load(&[("conf.d/any.conf", text)], &[]);
    for (outcome, expected) in [
        (with_rules(&rule("allow { rbac { permission: a } }")), "in the rule `mine`: `rbac` is not supported"),
        (with_rules(&rule("allow-ip: a")), "in the rule `mine`: `allow-ip` is not supported"),
        (with_rules(&rule(r#"deny: "web*""#)), "`web*` is not a name"),
        (with_rules(&rule("deny: a, allow-unauthenticated: true")), "cannot stand beside"),
        (file("authorization { version: 1, allow-header-cert-info: true }"), "`allow-header-cert-info`"),
        (file("authorization { include \"more.conf\" }"), "any.conf: `include` is not supported"),
        (file("authorization { rules: ["), "any.conf: this is not HOCON"),
        (file("puppet-admin.client-whitelist: [a]"), "`puppet-admin.client-whitelist` is not supported"),
        (file("webserver.port: 8080"), "`port` is not supported"),
    ] {
        let error = format!("{:#}", outcome.err().expect(expected));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn puppet_servers_files_decide_where_it_listens_and_whether_it_signs() {
    let files = [
        ("puppet.conf", "[server]\nserverport = 1\n"),
        ("puppetserver/conf.d/webserver.conf", "\u{feff}webserver: {\r\n ssl-host: 127.0.0.2\r\n ssl-port: 8141\r\n}"),
        ("puppetserver/conf.d/ca.conf", "certificate-authority { allow-subject-alt-names: true # note\n}"),
        (
            "puppetserver/conf.d/server.conf",
            "a: $ROOT\njruby-puppet { server-conf-dir: ${a}, server-code-dir: /srv/a }",
        ),
        (
            "puppetserver/services.d/ca.cfg",
            "#x/certificate-authority-service\nx/certificate-authority-disabled-service",
        ),
    ];
    let config = load(&files, &[]).unwrap();
    assert_eq!((config.listener.host.as_str(), config.listener.port), ("127.0.0.2", 8141));
    assert!(config.ca.permissions.alt_names && !config.ca.is_enabled);
    assert_eq!(config.settings.environmentpath, [Path::new("/srv/a/environments")]);
    assert_eq!(load(&files, &[("serverport", "9")]).unwrap().listener.port, 9);
}

#[test]
fn only_a_rule_that_names_the_query_api_opens_it() {
    for (path, expected) in [("/", false), ("/pdb", true)] {
        let rule =
            format!(r#"{{ name: a, sort-order: 1, allow: "*", match-request {{ type: path, path: "{path}" }} }}"#);
        assert_eq!(allows(&with_rules(&rule).unwrap(), Some(&node("web")), "GET /pdb/query/v4/nodes"), expected);
    }
}
