//! The dashboard.

use std::os::unix::fs::PermissionsExt;

use reqwest::blocking::Client;
use serde_json::json;

use super::browser::Browser;
use super::{report, send, site};
use crate::support::{Applicant, Master, Reply, Run, Site, isolated, require};

const MARKUP: &str = "<img src=x onerror=alert(1)>\"'&";
const MANIFEST: &str = r#"
    notify { "titled ${facts['motto']}": message => 'from-hiera' }
    notify { 'whole': message => Sensitive('hunter2') }
    notify { 'inside': message => { 'key' => [Sensitive('hunter2')] } }"#;

struct Dashboard {
    url: String,
    token: String,
    master: Master,
    site: Site,
}

impl Dashboard {
    fn start(settings: &str) -> Self {
        let site = site(settings, MANIFEST);
        let mut master = Master::start(&site);
        for (name, status) in [("db1", "unchanged"), ("lb1", "unchanged"), ("web1", "failed"), ("web2", "changed")] {
            let (node, mut report) = (master.enrol(name), report(name, status, "now from-hiera"));
            node.catalog_in("production", name, json!({"motto": MARKUP, "os": {"family": "Debian"}})).is(200);
            report["noop_pending"] = (name == "lb1").into();
            send(&node, &report);
        }
        Applicant::new("new1").with_alt_name("puppet").apply(&master).is(200);
        let url = master.process.wait_for("the dashboard is at ").split(';').next().unwrap().to_owned();
        Self { url, token: site.read("var/dashboard.token").trim().into(), master, site }
    }

    fn get_with(&self, path: &str, token: &str) -> Reply {
        let authority = reqwest::Certificate::from_pem(self.site.read("ssl/certs/ca.pem").as_bytes()).unwrap();
        let client = Client::builder().no_proxy().timeout(None).tls_certs_only([authority]).build().unwrap();
        Reply::to(client.get(self.url.replace("0.0.0.0", "localhost") + path).bearer_auth(token))
    }

    fn paths(&self) -> Vec<String> {
        let runs = self.get_with("/nodes/web1", &self.token).is(200).body;
        let run = format!("/runs/{}", runs.split("/runs/").nth(1).unwrap().split('"').next().unwrap());
        ["/", "/nodes/web1", "/nodes/web1/facts", "/nodes/web1/catalog", "/certificates", &run].map(String::from).into()
    }

    fn all_pages(&self) -> String {
        self.paths().iter().map(|path| self.get_with(path, &self.token).is(200).body).collect()
    }
}

#[test]
fn it_is_on_loopback_behind_a_token_with_values_hidden() {
    let dashboard = Dashboard::start("");
    assert!(dashboard.url.starts_with("http://127.0.0.1:"));
    assert_eq!(dashboard.site.path("var/dashboard.token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!dashboard.master.process.log().contains(&dashboard.token));
    for path in dashboard.paths().iter().map(String::as_str).chain(["/absent"]) {
        for token in ["", &dashboard.token[1..]] {
            assert!(!dashboard.get_with(path, token).is(401).body.contains("web1"));
        }
    }
    let pages = dashboard.all_pages();
    assert!(pages.contains("Notify[titled &lt;img") && !pages.contains("<img"));
    assert!(!pages.contains("from-hiera") && !pages.contains("hunter2"));
    dashboard.get_with("/nodes/web1/catalog?search=from-hiera", &dashboard.token).says("No resources");
    dashboard.get_with("/nodes/absent", &dashboard.token).is(404);
    dashboard.get_with("/?page=4294967295", &dashboard.token).is(200).says("ends before this page");
}

#[test]
fn beyond_loopback_it_speaks_tls_and_shown_values_still_exclude_secrets() {
    isolated(|| {
        let dashboard = Dashboard::start("dashboard_address = 0.0.0.0\ndashboard_values = true\nsilent_after = 0\n");
        assert!(dashboard.url.starts_with("https://"));
        let pages = dashboard.all_pages();
        assert!(pages.contains("<code>from-hiera") && pages.contains("now from-hiera") && !pages.contains("hunter2"));
        assert!(pages.contains("<strong>4</strong><span>silent"));
    });
}

#[test]
fn a_weak_token_stops_the_master() {
    let site = site("dashboard_token_file = $ROOT/token\n", "");
    site.write("token", "secret\n");
    site.kukla(&["master", "--bindaddress=127.0.0.1", "--serverport=0"]).run().exits(1).says("shorter than 20");
}

#[test]
fn a_person_can_find_their_way_in_chromium() {
    if !require("chromedriver") {
        return;
    }
    isolated(|| {
        let (dashboard, browser) = (Dashboard::start(""), Browser::start());
        browser.open(&dashboard.url);
        browser.enter("#token", "wrong");
        assert_eq!(browser.texts(".complaint"), json!(["That is not the token."]));
        browser.enter("#token", &dashboard.token);
        assert_eq!(browser.texts(".tile strong"), json!(["4", "1", "0", "1", "1", "1", "0"]));
        assert_eq!(browser.texts("tbody th"), json!(["web1", "lb1", "web2", "db1"]));
        assert_eq!(
            browser.evaluate("getComputedStyle(document.querySelector('rect.failed')).fill"),
            "rgb(213, 54, 59)"
        );
        assert_eq!(browser.evaluate("document.cookie"), "");
        browser.click(".tile.drifted");
        assert_eq!(browser.texts("main:has(.drifted[aria-current]) tbody th"), json!(["lb1"]));
        browser.click("tbody a");
        browser.click("a[href$='/facts']");
        browser.enter("[type=search]", MARKUP);
        assert_eq!(browser.texts("main:has(input[value^='<img']) tbody td"), json!([MARKUP]));
        assert_eq!(browser.evaluate("document.images.length"), 0);
        browser.click("a[href='/certificates']");
        assert_eq!(browser.texts("tr:has(td div) th"), json!(["new1"]));
        browser.click("button.plain");
        assert_eq!(browser.texts("label"), json!(["Dashboard token"]));
    });
}
