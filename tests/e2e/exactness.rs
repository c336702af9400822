//! Where kukla cannot give Puppet's catalog it fails, and values that Puppet's language barely holds stay exact.

use serde_json::{Value, json};

use crate::support::{Outcome, Run, Site, require};

const JSON_DATA: &str = "{version: 5, hierarchy: [{name: a, path: a.json, data_hash: json_data}]}";
const HOCON_DATA: &str = "{version: 5, hierarchy: [{name: a, path: a.conf, data_hash: hocon_data}]}";

fn compile(code: &str, files: &[(&str, &str)]) -> Outcome {
    let site = Site::new(&[("facts.json", r#"{"shmmax": 18446744073692774399}"#)]);
    for (path, text) in [("manifests/site.pp", code)].iter().chain(files) {
        site.write(&format!("code/environments/production/{path}"), text);
    }
    let raw = site.path("raw");
    std::fs::write(&raw, b"a\xffb").unwrap();
    site.write("code/environments/production/manifests/a.pp", &format!("$raw = '{}'", raw.display()));
    site.kukla(&["compile", "web1", "--facts=facts.json", "--format=json"]).run()
}

fn message(value: &str) -> Value {
    let catalog = compile(&format!("notify {{ 'a': message => {value} }}"), &[]).exits(0).json();
    catalog["resources"].as_array().unwrap().last().unwrap()["parameters"]["message"].clone()
}

#[test]
fn data_that_would_be_read_otherwise_is_refused() {
    let json = [("hiera.yaml", JSON_DATA), ("data/a.json", r#"{"a": [123456789012345678901234], "b": 1e30}"#)];
    compile("lookup('a')", &json).exits(1).says("does not fit in 64 bits");
    compile("assert_type(Float, lookup('b'))", &json).exits(0);
    let hocon = [("hiera.yaml", HOCON_DATA), ("data/a.conf", "a = 123456789012345678901234")];
    compile("lookup('a')", &hocon).exits(1).says("does not fit in 64 bits");
    let yaml = |text| compile("lookup('a')", &[("hiera.yaml", "version: 5"), ("data/common.yaml", text)]);
    yaml("a: [?b]").exits(1).says("starts with `?`").says("common.yaml:1");
    yaml("z: []\na: ?b").exits(0);
}

#[test]
fn a_fact_of_64_bits_keeps_its_digits() {
    let uses = r#"[$shmmax, "${shmmax}", $shmmax =~ Integer, $facts =~ Data, $shmmax > 1]"#;
    assert_eq!(message(uses), json!([18_446_744_073_692_774_399_u64, "18446744073692774399", true, true, true]));
    compile("$a = $shmmax / 2", &[]).exits(1);
    require("ruby");
    let template = "inline_template('<%= @shmmax.is_a?(Integer) %> <%= @shmmax / 2 %>')";
    assert_eq!(message(template), "true 9223372036846387199");
}

#[test]
fn a_file_that_is_not_text_is_a_string_that_cannot_be_printed() {
    let uses = "[file($raw), file($raw) =~ String, file($raw).length, file($raw).empty, md5(file($raw))]";
    let binary = json!({ "__ptype": "Binary", "__pvalue": "Yf9i" });
    assert_eq!(message(uses), json!([binary, true, 3, false, "45b560b6678f428bcc2226dbdf5f23dd"]));
    for misuse in [r#""x${text}""#, "[$text].join", "strip($text)", "String([$text])"] {
        compile(&format!("$text = file($raw)\n$a = {misuse}"), &[]).exits(1).says("not UTF-8").says("site.pp:1");
    }
    compile("upcase(file($raw))", &[]).exits(1).says("cannot take a string that is not UTF-8");
    require("ruby");
    assert_eq!(message("file($raw).then |$text| { inline_template('<%= @text.bytes %>') }"), "[97, 255, 98]");
}

#[test]
fn bytes_that_ruby_makes_are_such_a_string_too() {
    require("ruby");
    let function = "Puppet::Functions.create_function(:bytes) { def bytes(list); list ? [255.chr] : 255.chr; end }";
    let files = [("lib/puppet/functions/bytes.rb", function)];
    compile("assert_type(Array[String], bytes(true))\n$a = Binary(bytes(false), '%r')", &files).exits(0);
    compile(r#"$a = "x${bytes(false)}""#, &files).exits(1).says("not UTF-8").says("site.pp:1");
    compile("$a = bytes(true).join", &files).exits(1).says("not UTF-8");
}

#[test]
fn an_iterator_cannot_be_used_twice() {
    let once = "$items = [1, 2].reverse_each\n$items.each |$item| { }";
    compile(once, &[]).exits(0);
    compile(&format!("{once}\n$items.each |$item| {{ }}"), &[]).exits(1).says("Iterator twice").says("site.pp:1");
}

#[test]
fn what_puppet_would_find_elsewhere_is_not_taken_for_missing() {
    let classes = [("modules/web/manifests/site.pp", "class web::site { }\nclass web::sites { }")];
    compile("defined('web::sites')", &classes).exits(1).says("does not map to").says("web/manifests/sites.pp");
    compile("if defined('web::sited') { fail() }", &classes).exits(0);
    require("ruby");
    let probe = "inline_template('<%= scope.respond_to?(:inherited_scope) %>')";
    compile(probe, &[]).exits(1).says("inherited_scope is not part of the Puppet API");
}

#[test]
fn a_module_never_gets_a_function_in_place_of_its_own() {
    let function = |text| format!("Puppet::Parser::Functions.newfunction(:pick_one, type: :rvalue) {{ |_| '{text}' }}");
    let with_own = |text| {
        let files = [
            ("environment.conf", "modulepath = first:modules"),
            ("first/tools/lib/puppet/parser/functions/pick_one.rb", &function("tools")),
            ("modules/web/lib/puppet/parser/functions/pick_one.rb", &function(text)),
            ("modules/web/manifests/init.pp", "class web { $a = pick_one() }"),
        ];
        compile("include web", &files)
    };
    with_own("tools").exits(0);
    with_own("web").exits(1).says("define the function `pick_one` differently").says("init.pp:1");
}
