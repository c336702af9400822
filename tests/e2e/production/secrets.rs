//! Plants Sensitive values, and looks for them in all that kukla says, stores for others to read, or starts.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use reqwest::blocking::Client;

use crate::support::{Master, Outcome, Reply, Run, Site, isolated, require, wait_until};

/// Every secret starts with this.
const MARK: &str = "hunter2";
const NODE: &str = "web1";
const MANIFEST: &str = r#"
class vault(Sensitive[String] $code) {}
include vault
$typed = Sensitive(file('$ROOT/typed'))
$clear = $vault::code.unwrap
file { '$ROOT/out/plain': content => $vault::code }
file { '$ROOT/out/templated': content => inline_epp('a=<%= $it %>', { it => $typed }) }
file { '$ROOT/out/deferred': content => Sensitive(Deferred('unwrap', [$typed])) }
file { '$ROOT/out/refused': content => $typed, validate_cmd => '/bin/sh -c "cat %; exit 1"' }
notify { 'whole': message => $vault::code }
notify { 'inside': message => { list => [$typed] } }
@@notify { 'exported': message => $typed }
Notify <<| |>>
exec { 'fails': command => Sensitive("echo ${clear}; exit 3"), provider => shell, logoutput => true }
exec { 'guarded': command => 'true', unless => Sensitive("test ${clear} = x"), provider => shell }
exec { 'variable': command => 'echo $X; false', environment => Sensitive("X=${clear}"), provider => shell }
ansible_module { 'tell': args => { word => $typed } }
notice($vault::code, [$typed])
"#;
const HIERA: &str = "version: 5
hierarchy:
  - name: secrets
    lookup_key: eyaml_lookup_key
    path: common.yaml
    options: {pkcs7_private_key: $ROOT/keys/private_key.pkcs7.pem, pkcs7_public_key: $ROOT/keys/public_key.pkcs7.pem}
";
const MODULE: &str = "#!/bin/sh\n# WANT_JSON\necho \"{\\\"failed\\\": true, \\\"said\\\": $(cat \"$1\")}\"";

fn plant(site: &Site, edition: &str) {
    let mut eyaml = Command::new("eyaml");
    eyaml.args(["encrypt", "--output=string", &format!("--string={MARK}-eyaml-{edition}")]);
    let cipher = eyaml.current_dir(site.root()).run().exits(0).stdout;
    let options = "lookup_options: {'vault::code': {convert_to: Sensitive}}";
    site.write("data/common.yaml", &format!("{options}\nvault::code: {cipher}"));
    site.write("typed", &format!("{MARK}-typed-{edition}"));
}

/// Runs a command, and checks its output and the arguments of every program that it starts.
#[track_caller]
fn watched(site: &Site, line: &str) -> Outcome {
    let mut strace = Command::new("strace");
    strace.args(["-f", "-qq", "-s", "9999", "-e", "trace=execve", "-o", "started", env!("CARGO_BIN_EXE_kukla")]);
    strace.arg("--confdir").arg(site.root()).arg("--debug").args(line.split(' ')).current_dir(site.root());
    let outcome = strace.run().never_says(MARK);
    let started = site.read("started");
    assert!(started.contains("execve(") && !started.contains(MARK), "`{line}` started\n{started}");
    outcome
}

/// The files below `var` and `ssl` that hold a secret or a key, and that others could read.
fn exposed(site: &Site) -> Vec<String> {
    let is_public = |entry: &walkdir::DirEntry| entry.path().metadata().unwrap().permissions().mode() & 0o044 != 0;
    let entries = ["var", "ssl"].into_iter().flat_map(|folder| walkdir::WalkDir::new(site.path(folder))).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file() && is_public(entry));
    let tells = |entry: &walkdir::DirEntry| {
        let text = String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into_owned();
        text.contains(MARK) || text.contains("PRIVATE KEY") || entry.path().to_str().unwrap().contains(".sqlite3")
    };
    files.filter(tells).map(|entry| entry.path().display().to_string()).collect()
}

#[test]
fn no_command_page_log_or_argument_shows_a_sensitive_value() {
    require("eyaml");
    require("strace");
    require("git");
    isolated(|| {
        let settings = "certname = localhost\nkey_type = ec\nautosign = true\nstoreconfigs = true\n\
                        reports = store,log\nlog_level = debug";
        let site = Site::for_puppet_7(&[
            ("puppet.conf", settings),
            ("hiera.yaml", HIERA),
            ("manifests/site.pp", MANIFEST),
            ("modules/tools/library/tell", MODULE),
            ("out/.keep", ""),
            (".gitignore", "/var\n/ssl\n/out\n/started"),
        ]);
        let tool = |line: &str| Command::new("sh").args(["-c", line]).current_dir(site.root()).run().exits(0);
        tool("eyaml createkeys");
        plant(&site, "old");
        tool("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm old");
        let mut master = Master::start(&site);
        let port = master.port;
        let settings = format!("certname = {NODE}\nserver = localhost\nserverport = {port}\nkey_type = ec");
        let node = Site::new(&[("puppet.conf", &settings)]);

        watched(&node, "agent --test").exits(6).says("Exec[fails]").says("Ansible_module[tell]");
        plant(&site, "new");
        watched(&node, "agent --test --noop").says("/out/plain]");
        watched(&node, "agent --test").exits(6);
        assert_eq!(site.read("out/plain"), format!("{MARK}-eyaml-new"));
        assert_eq!(site.read("out/deferred"), format!("{MARK}-typed-new"));
        for line in ["document status", "document show pending", "document test", "facts", "config"] {
            watched(&node, line);
        }
        watched(&site, "apply --test --no-storeconfigs manifests/site.pp").exits(6);
        wait_until("stored facts", || site.kukla(&["compile", "--all"]).run().code.filter(|&code| code == 0));
        for line in [
            "validate",
            "compile web1",
            "compile web1 --profile",
            "compile --all",
            &format!("compile web1 --master localhost:{port}"),
            "explain web1 Notify[whole]",
            "explain web1 Class[Vault] --format json",
            "lookup vault::code --node web1 --explain",
            "lookup vault::code --node web1 --format json",
            "graph web1 --resources --format html",
            "node list",
            "node query resources{}",
            "publish web1",
        ] {
            watched(&site, line).exits(0);
        }
        for format in ["text", "markdown", "html", "json"] {
            watched(&site, &format!("diff --everything --format {format}")).exits(0).says("plain");
        }

        let address = master.process.wait_for("the dashboard is at ").split(';').next().unwrap().to_owned();
        let (client, token) = (Client::builder().no_proxy().build().unwrap(), site.read("var/dashboard.token"));
        let (mut seen, mut unseen) = (Vec::new(), vec!["/".to_owned()]);
        while let Some(path) = unseen.pop() {
            let page = Reply::to(client.get(format!("{address}{path}")).bearer_auth(token.trim())).body;
            assert!(!page.contains(MARK), "{path} shows\n{page}");
            seen.push(path);
            let links = page.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&"));
            unseen.extend(links.filter(|link| link.starts_with('/')));
            unseen.retain(|link| !seen.contains(link));
        }
        assert!(seen.iter().any(|path| path.ends_with("/catalog")) && seen.iter().any(|path| path.contains("/runs/")));

        let kept = ["var/state/last_run_report.yaml", "var/public/last_run_summary.yaml"].map(|it| node.read(it));
        for text in kept.into_iter().chain([master.process.log()]) {
            assert!(!text.contains(MARK), "{text}");
        }
        assert_eq!([exposed(&site), exposed(&node)].concat(), Vec::<String>::new());
    });
}
