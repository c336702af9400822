//! The dashboard.

use std::os::unix::fs::PermissionsExt;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::redirect::Policy;
use serde_json::json;

use super::browser::Browser;
use super::{report, send, site};
use crate::support::{Applicant, Master, Postgres, Reply, Run, Site, isolated, require};

const MARKUP: &str = "<img src=x onerror=alert(1)>\"'&";
const MANIFEST: &str = r#"
    notify { "titled ${facts['motto']}": message => 'from-hiera' }
    user { 'app': ensure => present, password => 'hunter2' }
    notify { 'whole': message => Sensitive('hunter2') }
    notify { 'inside': message => { 'key' => [Sensitive('hunter2')] } }"#;

/// A client of a master's dashboard.
pub struct Pages {
    url: String,
    token: String,
    client: Client,
}

impl Pages {
    pub fn of(master: &mut Master, site: &Site) -> Self {
        let url = master.process.wait_for("the dashboard is at ").split(';').next().unwrap().to_owned();
        let authority = reqwest::Certificate::from_pem(site.read("ssl/certs/ca.pem").as_bytes()).unwrap();
        let client = Client::builder().no_proxy().timeout(None).redirect(Policy::none()).tls_certs_only([authority]);
        Self { url, token: site.read("var/dashboard.token").trim().into(), client: client.build().unwrap() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.get_with(path, &self.token).is(200)
    }

    pub fn last_run(&self, node: &str) -> String {
        let runs = self.get(&format!("/nodes/{node}")).body;
        format!("/runs/{}", runs.split("/runs/").nth(1).unwrap().split('"').next().unwrap())
    }

    fn get_with(&self, path: &str, token: &str) -> Reply {
        Reply::to(self.request(path).bearer_auth(token))
    }

    fn request(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url.replace("0.0.0.0", "localhost") + path)
    }

    /// Returns the cookie.
    fn sign_in(&self) -> String {
        let form = format!("token={}&target=%2Ffacts", self.token);
        let reply = Reply::to(self.client.post(format!("{}/sign-in", self.url)).body(form)).is(303);
        assert_eq!(reply.headers["location"], "/facts");
        reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
    }

    fn paths(&self) -> Vec<String> {
        let fixed = "/ /failures /runs /facts /facts/motto /nodes/web1 /nodes/web1/why /nodes/web1/facts \
            /nodes/web1/catalog /certificates";
        fixed.split(' ').map(String::from).chain([self.last_run("web1")]).collect()
    }

    fn all(&self) -> String {
        self.paths().iter().map(|path| self.get(path).body).collect()
    }
}

struct Dashboard {
    pages: Pages,
    master: Master,
    site: Site,
}

impl Dashboard {
    fn start(settings: &str) -> Self {
        let site = site(settings, MANIFEST);
        let mut master = Master::start(&site);
        for (name, status) in [("db1", "changed"), ("lb1", "unchanged"), ("web1", "failed"), ("web2", "failed")] {
            let message = format!("{name} refused hunter2 and from-hiera {} at last", "at length ".repeat(300));
            let (node, mut report) = (master.enrol(name), report(name, status, &message));
            let family = if name.starts_with("web") { "Debian" } else { "Red Hat" };
            node.catalog_in("production", name, json!({"motto": MARKUP, "os": {"family": family}})).is(200);
            report["noop_pending"] = (name == "lb1").into();
            report["corrective_change"] = (name == "db1").into();
            let event = &mut report["resource_statuses"]["File[/etc/motd]"]["events"][0];
            event["previous_value"] = "0600".into();
            event["desired_value"] = "0644".into();
            if status == "failed" {
                report["metrics"]["resources"] = json!({"values": [["failed", "", 1], ["failed_to_restart", "", 1]]});
            }
            send(&node, &report);
        }
        Applicant::new("new1").with_alt_name("puppet").with_extension([1, 13], "cache").apply(&master).is(200);
        Self { pages: Pages::of(&mut master, &site), master, site }
    }
}

#[test]
fn it_is_on_loopback_behind_a_token_and_shows_all_but_secrets() {
    let Dashboard { pages, master, site } = &Dashboard::start("");
    assert!(pages.url.starts_with("http://127.0.0.1:"));
    assert_eq!(site.path("var/dashboard.token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!master.process.log().contains(&pages.token));
    for path in pages.paths().iter().map(String::as_str).chain(["/absent"]) {
        for token in ["", &pages.token[1..]] {
            assert!(!pages.get_with(path, token).is(401).body.replace(path, "").contains("web1"));
        }
    }
    let all = pages.all();
    assert!(all.contains("Notify[titled &lt;img") && !all.contains("<img") && !all.contains("hunter2"));
    pages.get("/nodes/web1/catalog").says("<code>from-hiera").says("<code>present");
    let run = pages.get(&pages.last_run("web1")).says("<del><code>0600").says("<ins><code>0644");
    run.says("at length  at last").says("0 changed · 1 failed");
    pages.get("/nodes/web1/catalog?search=hunter2").says("No resources");
}

#[test]
fn beyond_loopback_it_speaks_tls_and_values_can_be_hidden() {
    isolated(|| {
        let dashboard = Dashboard::start("dashboard_address = 0.0.0.0\ndashboard_values = false\nsilent_after = 0\n");
        assert!(dashboard.pages.url.starts_with("https://"));
        let all = dashboard.pages.all();
        assert!(!all.contains("from-hiera") && !all.contains("0644") && !all.contains("hunter2"));
        assert!(all.contains("<strong>2</strong><span>failed") && all.contains("<strong>2</strong><span>silent"));
    });
}

fn check_pages(settings: &str) {
    let Dashboard { pages, site, .. } = &Dashboard::start(settings);
    let rows = |path: &str| {
        let page = pages.get(path).body;
        let names = page.split(r#"<th scope="row"><a href="/nodes/"#).skip(1);
        names.map(|rest| rest.split('"').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    for (path, expected) in [
        ("/", "web1 web2 lb1 db1"),
        ("/?sort=-node", "web2 web1 lb1 db1"),
        ("/?search=*1&state=failed", "web1"),
        ("/?search=os.family%3D%22Red+Hat%22", "lb1 db1"),
        ("/?search=User[app]+db", "db1"),
        ("/?search=nodes+{+certname+~+'2'+}", "web2"),
        ("/?state=pending&page=x", "lb1"),
        ("/?state=corrected&page=99999999999999", "db1"),
    ] {
        assert_eq!(rows(path), expected, "{path}");
    }
    pages.get("/?search=web1").says("<strong>1</strong><span>failed").says("<strong>0</strong><span>pending");
    pages.get("/?search=nodes+{+absent+%3D+1+}").says("class=\"complaint\"").says("absent");
    pages.get("/").says(&format!("href=\"{}\"><b>File[/etc/motd]</b> <span>web1 refused", pages.last_run("web1")));
    pages.get("/failures").says("2 nodes, 1 cause<");
    pages.get("/facts").says("/facts/os");
    pages.get("/facts/os").says("/facts/os.family");
    pages.get("/facts/os.family").says("os.family%3D%22Red+Hat%22\">2 nodes");
    pages.get("/certificates").says("pp_role=&quot;cache&quot;").says(">web2</th>").says("in 1,82");
    site.kukla(&["ca", "list"]).run().says("pp_role=\"cache\"");

    let run = pages.last_run("web2");
    site.kukla(&["node", "retire", "web2"]).run().exits(0);
    pages.get("/nodes/web2").says("is retired").says(&run);
    pages.get(&run);
    for path in ["/nodes/absent", "/nodes/%ff", "/nodes/%00/why", "/runs/absent"] {
        pages.get_with(path, &pages.token).is(404).says("Back to the fleet");
    }

    let cookie = pages.sign_in();
    Reply::to(pages.request("/").header("Cookie", &cookie)).is(200);
    Reply::to(pages.client.post(format!("{}/sign-out", pages.url)).header("Cookie", &cookie)).is(303);
    Reply::to(pages.request("/").header("Cookie", &cookie)).is(401);
}

#[test]
fn its_pages_find_group_and_sort_on_sqlite() {
    check_pages("");
}

#[test]
fn its_pages_find_group_and_sort_on_postgresql() {
    let postgres = Postgres::start();
    check_pages(&format!("database_url = {}\n", postgres.url));
}

#[test]
fn two_masters_on_one_host_have_a_cookie_each() {
    let names = [0, 1].map(|_| {
        let site = site("", "");
        site.write("var/dashboard.token", "the same token for both");
        let mut master = Master::start(&site);
        (Pages::of(&mut master, &site).sign_in().split('=').next().unwrap().to_owned(), master)
    });
    assert_ne!(names[0].0, names[1].0);
}

#[test]
fn a_weak_token_stops_the_master() {
    let site = site("dashboard_token_file = $ROOT/token\n", "");
    site.write("token", "secret\n");
    site.kukla(&["master", "--bindaddress=127.0.0.1", "--serverport=0"]).run().exits(1).says("shorter than 20");
}

#[test]
fn a_person_can_find_their_way_in_chromium() {
    require("chromedriver");
    isolated(|| {
        let (dashboard, browser) = (Dashboard::start(""), Browser::start());
        let pages = &dashboard.pages;
        browser.open(&format!("{}/?sort=node", pages.url));
        browser.enter("#token", "wrong");
        assert_eq!(browser.texts(".complaint"), json!(["That is not the token."]));
        browser.enter("#token", &pages.token);
        assert_eq!(browser.texts(".tile strong"), json!(["4", "2", "0", "1", "1", "0", "0"]));
        assert_eq!(browser.texts("tbody th a:first-child"), json!(["db1", "lb1", "web1", "web2"]));
        assert_eq!(
            browser.evaluate("getComputedStyle(document.querySelector('rect.failed')).fill"),
            "rgb(213, 54, 59)"
        );
        assert_eq!(browser.evaluate("document.cookie"), "");
        browser.click(".tile.pending");
        assert_eq!(browser.texts("main:has(.pending[aria-current]) tbody th"), json!(["lb1"]));
        browser.click("tbody a");
        browser.click(".tabs a[href$='/facts']");
        browser.enter("[type=search]", MARKUP);
        assert_eq!(browser.texts("main:has(input[value^='<img']) tbody td"), json!([MARKUP]));
        assert_eq!(browser.evaluate("document.images.length"), 0);
        browser.click("a[href='/certificates']");
        assert_eq!(browser.texts(".requests tbody th"), json!(["new1"]));

        browser.resize(360, 740);
        for path in pages.paths() {
            browser.open(&format!("{}{path}", pages.url));
            let cut = "[...document.querySelectorAll('main *')].filter(it => it.getBoundingClientRect().right > 360)";
            assert_eq!(browser.evaluate(&format!("{cut}.map(it => it.outerHTML)")), json!([]), "{path}");
        }
        browser.click("button.plain");
        assert_eq!(browser.texts("label"), json!(["Dashboard token"]));
    });
}
