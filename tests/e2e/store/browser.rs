//! Chromium, driven through the WebDriver protocol. It tries to reach other machines, so use it inside `isolated`.

use std::process::Command;

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::support::{Background, Reply, Run, Site};

const DRIVER: &str = "http://127.0.0.1:9515/session";

pub struct Browser {
    client: Client,
    session: String,
    _driver: Background,
    _home: Site,
}

impl Browser {
    pub fn start() -> Self {
        let home = Site::new(&[]);
        let mut command = Command::new("chromedriver");
        let mut driver = command.arg("--port=9515").env("HOME", home.root()).env("TMPDIR", home.root()).start();
        driver.wait_for("started successfully");
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --disable-dev-shm-usage";
        let flags: Vec<_> =
            flags.split(' ').chain(nix::unistd::geteuid().is_root().then_some("--no-sandbox")).collect();
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"implicit": 60_000}});
        let client = Client::builder().no_proxy().timeout(None).build().unwrap();
        let request = client.post(DRIVER).body(json!({"capabilities": {"alwaysMatch": wanted}}).to_string());
        let session = Reply::to(request).is(200).json()["value"]["sessionId"].as_str().unwrap().to_owned();
        Self { client, session, _driver: driver, _home: home }
    }

    pub fn open(&self, url: &str) {
        self.command("url", json!({"url": url}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.command("goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen}));
    }

    pub fn click(&self, selector: &str) {
        self.command(&format!("{}/click", self.find(selector)), json!({}));
    }

    /// Types into a field, and presses Enter.
    pub fn enter(&self, selector: &str, text: &str) {
        self.command(&format!("{}/value", self.find(selector)), json!({"text": format!("{text}\n")}));
    }

    /// The text of each element that matches, once one does.
    pub fn texts(&self, selector: &str) -> Value {
        self.find(selector);
        self.evaluate(&format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector)))
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    fn find(&self, selector: &str) -> String {
        let found = self.command("element", json!({"using": "css selector", "value": selector}));
        format!("element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    fn command(&self, path: &str, body: Value) -> Value {
        let request = self.client.post(format!("{DRIVER}/{}/{path}", self.session)).body(body.to_string());
        Reply::to(request).is(200).json()["value"].take()
    }
}
