//! The conformance cases that need no real module, against the answers recorded from Puppet.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Run, Site, kukla, require};

const SITE: &str = "manifests/site.pp";

#[test]
fn cases_without_ruby_match_puppet() {
    check(|case| !case.needs_ruby());
}

#[test]
fn cases_with_ruby_match_puppet() {
    require("ruby");
    check(Case::needs_ruby);
}

fn suite(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("suites").join(name)
}

fn check(is_wanted: fn(&Case) -> bool) {
    let files =
        ["conformance", "classic"].into_iter().flat_map(|name| fs::read_dir(suite(name).join("cases")).unwrap());
    let cases: Vec<_> = files
        .flat_map(|file| read_cases(&file.unwrap().path()))
        .filter(|case| !case.has("modules"))
        .filter(is_wanted)
        .collect();
    assert!(!cases.is_empty());
    let failures: Vec<_> =
        cases.par_iter().filter_map(|case| Some(format!("{}: {}", case.name, case.fault()?))).collect();
    assert!(failures.is_empty(), "{} of {} cases differ:\n{}", failures.len(), cases.len(), failures.join("\n"));
}

struct Case {
    name: String,
    options: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
    answer: Value,
}

fn read_cases(path: &Path) -> Vec<Case> {
    let stem = path.file_stem().unwrap().to_str().unwrap();
    let answers: Value =
        serde_json::from_slice(&fs::read(path.with_file_name(format!("../expected/{stem}.json"))).unwrap()).unwrap();
    let mut cases = Vec::new();
    let mut file = SITE;
    let text = fs::read_to_string(path).unwrap();
    for line in text.lines() {
        if let Some(header) = line.strip_prefix("=== ") {
            let mut words = header.split_whitespace();
            let name = words.next().unwrap();
            let options = words.map(|word| word.split_once('=').unwrap_or((word, "")));
            let options = options.map(|(name, value)| (name.into(), value.into())).collect();
            cases.push(Case {
                name: format!("{stem}/{name}"),
                options,
                files: BTreeMap::new(),
                answer: answers[name].clone(),
            });
            file = SITE;
        } else if let Some(case) = cases.last_mut() {
            let header = line.strip_prefix("--- ");
            file = header.map_or(file, str::trim);
            case.files.entry(file.into()).or_default().extend(header.is_none().then(|| format!("{line}\n")));
        }
    }
    cases.retain(|case| !case.answer.is_null());
    cases
}

impl Case {
    fn has(&self, option: &str) -> bool {
        self.options.contains_key(option)
    }

    fn option<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.options.get(name).map_or(default, String::as_str)
    }

    fn needs_ruby(&self) -> bool {
        let has_ruby = self.name.starts_with("ruby")
            || self.name.starts_with("templates/")
            || self.files.keys().any(|file| file.ends_with(".rb"));
        has_ruby && !self.stays_in_process()
    }

    fn stays_in_process(&self) -> bool {
        self.name.starts_with("ruby-in-process/")
    }

    /// Writes the files, and returns the folder of the code.
    fn lay_out(&self, root: &Path) -> PathBuf {
        let code = if self.has("confdir") { root.into() } else { root.join("environments/production") };
        for (name, text) in self.files.iter().filter(|(name, _)| *name != "oracle.pp") {
            let mark = if self.has("bom") { "\u{feff}" } else { "" };
            let text = text.replace('\n', if self.has("crlf") { "\r\n" } else { "\n" });
            fs::create_dir_all(code.join(name).parent().unwrap()).unwrap();
            fs::write(code.join(name), format!("{mark}{text}")).unwrap();
        }
        code
    }

    fn fault(&self) -> Option<String> {
        let site = Site::new(&[]);
        let (root, code) = (site.root().to_str().unwrap(), self.lay_out(site.root()));
        let code = code.to_str().unwrap();
        let mut command =
            kukla(&["compile", self.option("node", "foo.example.com"), "--format=json", "--confdir", root]);
        command
            .arg("--facts")
            .arg(suite("conformance").join(format!("facts/{}.json", self.option("facts", "debian-11"))));
        if !self.has("confdir") {
            command.args([format!("--environmentpath={root}/environments"), format!("--basemodulepath={root}/none")]);
        }
        let settings = self.options.iter().filter_map(|(name, value)| Some((name.strip_prefix("set:")?, value)));
        command.args(settings.map(|(name, value)| format!("--{name}={}", value.replace("$CASE", code))));
        if self.stays_in_process() {
            command.env("PATH", "");
        }
        let outcome = command.env("TZ", "UTC").run();
        if let Some(places) = self.answer["error_at"].as_array() {
            let places = self
                .options
                .get("at")
                .map_or_else(|| places.iter().filter_map(Value::as_str).collect(), |at| vec![&**at]);
            let is_named =
                |place: &&str| outcome.stderr.split(place).skip(1).any(|rest| !rest.starts_with(char::is_numeric));
            let is_right = outcome.code == Some(1) && (places.is_empty() || places.iter().any(is_named));
            return (!is_right)
                .then(|| format!("want an error at {places:?}, got {:?}: {}", outcome.code, outcome.stderr));
        }
        let Ok(catalog) = serde_json::from_str(&outcome.stdout.replace(code, "$CASE").replace(root, "$CASE")) else {
            return Some(format!("no catalog: {}", outcome.stderr));
        };
        // As text, since the order of a hash's keys matters.
        let (want, got) = (format!("{:#}", self.answer["catalog"]), format!("{:#}", normalised(&catalog)));
        want.lines()
            .zip(got.lines())
            .find(|(want, got)| want != got)
            .map(|(want, got)| format!("want {want}, got {got}"))
    }
}

/// What an agent acts on, in the form that the answers have.
fn normalised(catalog: &Value) -> Value {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let sorted = |list: &Value| items(list).map(|item| text(&item)).collect::<BTreeSet<_>>();
    let resources = items(&catalog["resources"]).map(|resource| {
        json!({
            "ref": format!("{}[{}]", text(&resource["type"]), text(&resource["title"])),
            "parameters": resource["parameters"].as_object().into_iter().flatten().collect::<BTreeMap<_, _>>(),
            "sensitive_parameters": sorted(&resource["sensitive_parameters"]),
            "exported": resource["exported"],
            "tags": sorted(&resource["tags"]),
        })
    });
    let edges = items(&catalog["edges"]).map(|edge| format!("{} > {}", text(&edge["source"]), text(&edge["target"])));
    json!({ "resources": resources.collect::<Vec<_>>(), "edges": edges.collect::<BTreeSet<_>>(), "classes": sorted(&catalog["classes"]) })
}
