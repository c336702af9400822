//! `diff` compiles one side only for a node that reads nothing that differs, and its report is the same for that.

use serde_json::{Value, json};

use crate::support::{Run, Site, require};

/// Both sides have these. The nodes `a1` and `a2` come first, and then `b1` and `b2`, which run a case's code.
const SITE: [(&str, &str); 7] = [
    ("environment.conf", "modulepath = modules"),
    (
        "hiera.yaml",
        "{version: 5, hierarchy: [{name: all, paths: ['%{facts.role}.yaml', common.yaml, ../../beside.yaml]},
        {name: more, glob: '%{facts.role}/**/*.yaml'}]}",
    ),
    ("data/common.yaml", "{m::a::text: a, key: 1}"),
    ("manifests/site.pp", "include \"m::${facts['role']}\""),
    ("modules/m/manifests/a.pp", "class m::a ($text) { notify { 'a': message => $text } }"),
    ("modules/m/manifests/c.pp", "class m::c ($first = 0, $second = 0) { notify { 'c': message => $second } }"),
    ("modules/m/files/other", ""),
];
const NONE: &str = "(no such file)";
const ROOT: &str = "regsubst($settings::modulepath, '/modules(:.*)?$', '')";

/// What `b` nodes run, more files for both sides, and a file with its two versions.
struct Case<'a>(&'a str, &'a [(&'a str, &'a str)], &'a str, [&'a str; 2]);

impl Case<'_> {
    fn site(&self) -> Site {
        let Self(code, more, file, versions) = *self;
        let site = Site::new(&[("puppet.conf", "compile_threads = 1\ncompatibility = 7")]);
        let code = format!("class m::b {{ notify {{ 'b': message => with(0) |$it| {{ {code} }} }} }}");
        for (side, version) in ["one/code", "two/code"].into_iter().zip(versions) {
            let files = SITE.iter().chain(more).copied().chain([("modules/m/manifests/b.pp", &*code), (file, version)]);
            for (name, text) in files.filter(|(_, text)| *text != NONE) {
                site.write(&format!("{side}/{name}"), text);
            }
        }
        for node in ["a1", "a2", "b1", "b2"] {
            site.write(&format!("facts/{node}.json"), &json!({"role": node[..1]}).to_string());
        }
        site
    }

    /// In both directions, these nodes differ, and so many have one compile.
    #[track_caller]
    fn check_with(&self, flags: &[&str], differing: &[&str], skipped: usize) {
        let site = self.site();
        for sides in [["one/code", "two/code"], ["two/code", "one/code"]] {
            let diff = |more: &[&str]| {
                site.kukla(&["diff", "--facts=facts", "--format=json"])
                    .args(sides)
                    .args(flags)
                    .args(more)
                    .run()
                    .exits(0)
            };
            let (quick, whole) = (diff(&[]), diff(&["--no-skip"]).never_says("one compile").json());
            let context = format!("{} in {}, from {}\n{}", self.2, self.0, sides[0], quick.stderr);
            assert_eq!(quick.json(), whole, "{context}");
            let groups = whole["groups"].as_array().unwrap().iter().filter(|group| group["outcome"] != "unknown");
            let mut nodes: Vec<&Value> = groups.flat_map(|group| group["nodes"].as_array().unwrap()).collect();
            nodes.sort_by_key(|node| node.as_str());
            assert_eq!(json!(nodes), json!(differing), "{context}{whole}");
            let said = quick.stderr.split_once(" read nothing").and_then(|(before, _)| before.rsplit(' ').nth(1));
            assert_eq!(said.map_or(0, |number| number.parse().unwrap()), skipped, "{context}");
        }
    }

    #[track_caller]
    fn changes_b(&self) {
        self.check_with(&[], &["b1", "b2"], 2);
    }

    #[track_caller]
    fn changes_nothing(&self) {
        self.check_with(&[], &[], 4);
    }
}

#[test]
fn manifests_and_what_is_kept_of_them() {
    let define = |text| format!("define m::d {{ notify {{ 'd': message => {text} }} }}");
    Case("m::d { 'x': }", &[], "modules/m/manifests/d.pp", [&define(1), &define(2)]).changes_b();
    Case("1", &[], "modules/m/manifests/d.pp", [&define(1), &define(2)]).changes_nothing();
    Case("defined('m::d')", &[], "modules/m/manifests/d.pp", [NONE, &define(1)]).changes_b();
    Case("M::D", &[], "modules/m/manifests/d.pp", [NONE, &define(1)]).changes_b();
    Case("m::f()", &[], "modules/m/functions/f.pp", ["function m::f { 1 }", "function m::f { 2 }"]).changes_b();
    let aliases = ["type M::T = Integer", "type M::T = String"];
    Case("1 =~ M::T", &[], "modules/m/types/t.pp", aliases).changes_b();
    Case("1 =~ M::U", &[("modules/m/types/u.pp", "type M::U = Optional[M::T]")], "modules/m/types/t.pp", aliases)
        .changes_b();
    let typed = [("modules/m/manifests/e.pp", "class m::e (M::T $it = 1) {}")];
    Case("include m::e; 1", &typed, "modules/m/types/t.pp", aliases).changes_b();
}

#[test]
fn what_every_compile_starts_with() {
    let all = ["a1", "a2", "b1", "b2"];
    Case("1", &[], "manifests/more.pp", [NONE, "notify { 'more': }"]).check_with(&[], &all, 0);
    Case("defined('n')", &[], "modules/n/manifests/init.pp", [NONE, "class n {}"]).check_with(&[], &all[2..], 0);
    let site = [("site/n/manifests/init.pp", "class n {}")];
    Case("defined('n')", &site, "environment.conf", ["", "modulepath = modules:site"]).check_with(&[], &all[2..], 0);
    Case("1", &[], "README", ["one", "two"]).changes_nothing();
}

#[test]
fn templates_files_and_sources() {
    Case("template('m/t')", &[], "modules/m/templates/t", ["1", "2"]).changes_b();
    Case("epp('m/t.epp')", &[], "modules/m/templates/t.epp", ["1", "2"]).changes_b();
    Case("file('m/f', 'm/other')", &[], "modules/m/files/f", [NONE, "2"]).changes_b();
    // One catalog serves for both sides, and the files behind it are still compared.
    let served = "file { '/f': source => ['puppet:///modules/m/f', 'puppet:///modules/m/other'], recurse => true } 1";
    Case(served, &[], "modules/m/files/f", ["1", "2"]).check_with(&[], &["b1", "b2"], 4);
    Case(served, &[("modules/m/files/f/a", "")], "modules/m/files/f/b", [NONE, "2"]).check_with(&[], &["b1", "b2"], 4);
}

#[test]
fn hiera_is_followed_by_key() {
    let common = |rest| format!("m::a::text: a\n{rest}");
    let versions = |code, texts: [_; 2]| {
        let [one, two] = texts.map(common);
        Case(code, &[], "data/common.yaml", [&one, &two]).changes_b();
    };
    versions("lookup('key')", ["key: 1", "key: 2"]);
    versions("lookup('key.inner')", ["key: {inner: 1}", "key: {inner: 1.5}"]);
    versions("lookup('key').keys", ["key: {x: 1, y: 1}", "key: {y: 1, x: 1}"]);
    versions("lookup('key', default_value => 0)", ["", "key: 2"]);
    versions("lookup('key')", ["key: \"%{lookup('far')}\"\nfar: x", "key: \"%{lookup('far')}\"\nfar: y"]);
    versions("include m::c; 1", ["", "m::c::second: 2"]);
    Case("lookup('key')", &[], "data/common.yaml", [&common("key: 1"), &common("# New\nunread: 2\nkey: 0x1")])
        .changes_nothing();
    Case("lookup('key')", &[("data/b.yaml", "key: 0")], "data/common.yaml", [&common("key: 1"), &common("key: 2")])
        .changes_nothing();
    Case("include m::c; 1", &[], "data/b.yaml", [NONE, "m::c::second: 2"]).changes_b();
    Case("lookup('key')", &[], "data/b.yaml", [NONE, "unread: 2"]).changes_nothing();
    Case("lookup('key')", &[], "data/b.yaml", ["{}", "{"]).changes_b();
    Case("lookup('far', default_value => 0)", &[("data/b/x.yaml", "{}")], "data/b/y/z.yaml", [NONE, "far: 2"])
        .changes_b();
    Case("lookup('far', default_value => 0)", &[], "../beside.yaml", [NONE, "far: 2"]).changes_b();
    let merged = ["key: [1]", "key: [1]\nlookup_options: {key: {merge: unique}}"].map(common);
    let merged = merged.each_ref().map(String::as_str);
    Case("lookup('key')", &[("data/b.yaml", "key: [0]")], "data/common.yaml", merged).check_with(&[], &["b1", "b2"], 0);
}

#[test]
fn puppet_3_s_hiera_is_too() {
    let site = Case("1", &[], "puppet.conf", [""; 2]).site();
    for (side, data) in [("one", "m::c::second: 1"), ("two", "m::c::second: 2")] {
        let hiera =
            ":backends: [yaml]\n:hierarchy: ['%{::role}', common]\n:yaml:\n  :datadir: '%{settings::confdir}/data'";
        site.write(&format!("{side}/code/hiera.yaml"), hiera);
        site.write(&format!("{side}/code/manifests/site.pp"), "import 'nodes.pp'");
        site.write(&format!("{side}/code/manifests/nodes.pp"), "node /a/ { include m::a } node /b/ { include m::c }");
        site.write(&format!("{side}/code/data/common.yaml"), &format!("m::a::text: a\n{data}"));
    }
    let diff = site.kukla(&["diff", "one/code", "two/code", "--facts=facts", "--compatibility=3"]).run();
    diff.exits(0).says("2 nodes would change: b1, b2").says("2 nodes read nothing that differs");
}

#[test]
fn ruby_and_commands_that_read_files() {
    require("ruby");
    let function = |body: &str| format!("Puppet::Functions.create_function(:'m::r') do\ndef r\n{body}\nend\nend");
    let file = "modules/m/lib/puppet/functions/m/r.rb";
    Case("m::r()", &[], file, [&function("1"), &function("2")]).changes_b();
    let helper = function("require_relative '../../../helper'\nHelper::VALUE");
    let helpers = ["module Helper\nVALUE = 1\nend", "module Helper\nVALUE = 2\nend"];
    Case("m::r()", &[(file, &helper)], "modules/m/lib/helper.rb", helpers).changes_b();
    let read = |path: &str| format!("File.read(File.expand_path('../../../../{path}', __dir__))");
    Case("m::r()", &[(file, &function(&read("f")))], "modules/m/f", ["1", "2"]).changes_b();
    Case("m::r()", &[(file, &function(&read("../../../f")))], "../f", ["1", "2"]).changes_b();
    let in_worker = function(&format!("Process.times\n{}", read("f")));
    Case("m::r()", &[(file, &in_worker)], "modules/m/f", ["1", "2"]).changes_b();
    Case(&format!("generate('/bin/cat', \"${{{ROOT}}}/f\")"), &[], "f", ["1", "2"]).changes_b();
    Case("generate('/bin/echo', 'f')", &[], "f", ["1", "2"]).changes_nothing();
    let custom = |name| format!("Puppet::Type.newtype(:t) do\nnewparam(:name)\nnewparam(:{name})\nend");
    Case("t { 'x': one => 1 } 1", &[], "modules/m/lib/puppet/type/t.rb", [&custom("one"), &custom("two")]).changes_b();
}

#[test]
fn a_changed_export_shows_where_it_is_made() {
    let collector = [("modules/m/manifests/a.pp", "class m::a { Notify <<| |>> }")];
    let case = Case("@@notify { 'e': message => lookup('far') } 1", &collector, "data/b.yaml", ["far: 1", "far: 2"]);
    let inventory = Site::new(&[("inventory.yaml", "exports: {b1: [{type: Notify, title: e}]}")]);
    case.check_with(&[&format!("--inventory={}", inventory.path("inventory.yaml").display())], &["b1", "b2"], 2);
}
