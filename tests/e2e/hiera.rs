//! `kukla lookup`, eyaml, and data that runs away. The rules of Hiera itself are conformance cases.

use std::process::Command;

use serde_json::json;

use crate::support::{Outcome, Run, Site, require};

const ENVIRONMENT: &str = "code/environments/production";

const HIERARCHY: &str = "
version: 5
hierarchy:
  - name: Roles
    paths: ['node/%{trusted.certname}.yaml', 'role/%{role}.yaml']
  - name: Common
    path: common.yaml
";

const EYAML: &str = "
version: 5
hierarchy:
  - name: Secrets
    lookup_key: eyaml_lookup_key
    path: common.yaml
    options: {pkcs7_private_key: $ROOT/keys/private_key.pkcs7.pem, pkcs7_public_key: $ROOT/keys/public_key.pkcs7.pem}
";

fn site(files: &[(&str, &str)]) -> Site {
    let site = Site::new(&[("facts.json", r#"{"kernel": "Linux"}"#)]);
    for (name, text) in files {
        site.write(&format!("{ENVIRONMENT}/{name}"), text);
    }
    site
}

fn with_data(data: &str) -> Site {
    site(&[("hiera.yaml", "version: 5"), ("data/common.yaml", data)])
}

fn lookup(site: &Site, arguments: &[&str]) -> Outcome {
    site.kukla(&["lookup", "--node=web1", "--facts=facts.json"]).args(arguments).run()
}

fn roles(manifest: &str) -> Site {
    site(&[
        ("manifests/site.pp", manifest),
        ("hiera.yaml", HIERARCHY),
        ("data/role/web.yaml", "# The web servers\npackages: [\"%{lookup('server')}\", '--ftp']"),
        ("data/common.yaml", "packages: [vim, ftp]\nserver: nginx"),
    ])
}

#[test]
fn lookup_sees_the_variables_of_the_node_definition() {
    let site = roles("node web1 { $role = 'web' }");
    assert_eq!(lookup(&site, &["packages.0"]).exits(0).stdout, "--- nginx\n");
    let merged = lookup(&site, &["packages", "--merge=deep", "--knock-out-prefix", "--", "--format=json"]);
    assert_eq!(merged.exits(0).json(), json!(["vim", "nginx"]));
    lookup(&site, &["packages", "--merge=hash", "--sort-merged-arrays"]).exits(1).says("takes no option");
    lookup(&site, &["pakages"]).exits(1).says("did you mean `packages`?");
}

#[test]
fn lookup_goes_on_where_the_compile_fails() {
    let site = roles("$role = 'web'\n$port = lookup('port')");
    lookup(&site, &["packages.0"]).exits(0).says("site.pp:2").says("--- nginx");
}

#[test]
fn explain_names_each_file_tried() {
    let site = roles("$role = 'web'");
    let text = lookup(&site, &["packages", "--explain"]).exits(0).stdout;
    let expected = "\
Looking up `packages` (merge: first)
  environment layer, level \"Roles\"
    data/node/web1.yaml (node/%{trusted.certname}.yaml): no such file
    data/role/web.yaml:2 (role/%{role}.yaml): found ['nginx', '--ftp']
      Looking up `server` (merge: first)
        environment layer, level \"Roles\"
          data/node/web1.yaml (node/%{trusted.certname}.yaml): no such file
          data/role/web.yaml (role/%{role}.yaml): no such key
        environment layer, level \"Common\"
          data/common.yaml:2: found 'nginx'
      Result: 'nginx'
Result: ['nginx', '--ftp']
";
    assert_eq!(text.replace(&format!("{}/", site.path(ENVIRONMENT).display()), ""), expected);
    let trace = lookup(&site, &["absent", "--explain", "--format=json"]).exits(1).json();
    let outcomes: Vec<_> = trace["steps"].as_array().unwrap().iter().map(|step| &step["outcome"]).collect();
    assert_eq!(outcomes, ["no_file", "no_key", "no_key"]);
}

#[test]
fn a_sensitive_value_is_hidden_at_every_step() {
    let site = with_data(
        "lookup_options: {password: {convert_to: Sensitive}}\npassword: \"%{lookup('raw')}\"\nraw: hunter2\n\
         account: {password: \"%{alias('password')}\"}",
    );
    for key in ["password", "account"] {
        for flags in [&[][..], &["--format=json"], &["--explain"], &["--explain", "--format=json"]] {
            lookup(&site, &[&[key], flags].concat()).exits(0).says("redacted").never_says("hunter2");
        }
    }
    assert_eq!(lookup(&site, &["account", "--show-secrets", "--format=json"]).json(), json!({"password": "hunter2"}));
}

#[test]
fn faults_in_data_name_the_line_and_do_not_quote_it() {
    lookup(&with_data("a: 1\nb: \"hunter2 %{nope('x')}\""), &["b"])
        .exits(1)
        .says("common.yaml:2")
        .never_says("hunter2");
    lookup(&with_data("a: 1\nb: hunter2: x"), &["a"]).exits(1).says("common.yaml:2").never_says("hunter2");
}

#[test]
fn runaway_data_meets_a_limit() {
    let chain = |length: usize, value: fn(usize) -> String| {
        let lines = (0..length).map(|n| format!("k{n}: {}\n", value(n + 1)));
        with_data(&(lines.collect::<String>() + &format!("k{length}: '{}'", "x".repeat(10_000))))
    };
    let doubling_text = chain(60, |n| format!("\"%{{lookup('k{n}')}}%{{lookup('k{n}')}}\""));
    lookup(&doubling_text, &["k0"]).exits(1).says("expand to more than");
    let doubling_aliases = chain(60, |n| format!("[\"%{{alias('k{n}')}}\", \"%{{alias('k{n}')}}\"]"));
    lookup(&doubling_aliases, &["k0"]).exits(1).says("expand to more than");
    lookup(&chain(1000, |n| format!("\"%{{alias('k{n}')}}\"")), &["k0"]).exits(1).says("nested more than");
    lookup(&with_data("a: \"%{alias('b')}\"\nb: \"%{alias('a')}\""), &["a"]).exits(1).says("a -> b -> a");
}

pub fn eyaml(site: &Site, arguments: &[&str]) -> String {
    Command::new("eyaml").args(arguments).current_dir(site.root()).run().exits(0).stdout
}

#[test]
fn values_that_eyaml_encrypted_are_decrypted() {
    require("eyaml");
    let site = site(&[("hiera.yaml", EYAML)]);
    eyaml(&site, &["createkeys"]);
    let block = eyaml(&site, &["encrypt", "--output=block", "--string=hünter2 %{facts.kernel}"]);
    let line: String = block.split_whitespace().collect();
    let data = format!(
        "block: >\n{block}\nmixed: {{list: ['<{line}|{line}>', 'ENC[not a token!]', 1]}}\ncut: {}]",
        &line[..98]
    );
    site.write(&format!("{ENVIRONMENT}/data/common.yaml"), &data);
    let reveal = |key| lookup(&site, &[key, "--show-secrets", "--format=json"]);
    assert_eq!(reveal("block").exits(0).json(), "hünter2 Linux");
    assert_eq!(reveal("mixed.list").json(), json!(["<hünter2 Linux|hünter2 Linux>", "ENC[not a token!]", 1]));
    reveal("cut").exits(1).says("not a PKCS#7 envelope");
    lookup(&site, &["mixed.list", "--explain"]).exits(0).says("redacted").never_says("nter2");

    std::fs::remove_dir_all(site.path("keys")).unwrap();
    reveal("block").exits(1).says("private_key.pkcs7.pem does not exist");
    eyaml(&site, &["createkeys"]);
    reveal("block").exits(1).says("another key").says("common.yaml:1");
}

fn hiera_1(backends: &str, files: &[(&str, &str)]) -> Site {
    let config = format!(
        ":backends: {backends}
:hierarchy: ['%{{role}}', common]
:yaml:
  :datadir: $ROOT/data
\
         :eyaml:
  :datadir: $ROOT/data
  :pkcs7_private_key: '%{{settings::confdir}}/keys/private_key.pkcs7.pem'"
    );
    let site = Site::new(files);
    site.write("hiera.yaml", &config);
    site.write("facts.json", "{}");
    site.write("manifests/site.pp", "node web1 { $role = 'web' }");
    site
}

#[test]
fn lookup_uses_hiera_1_in_a_puppet_3_site() {
    let data = [
        (
            "data/web.yaml",
            "a.b: [x]
n: 1",
        ),
        (
            "data/common.yaml",
            "a.b: y
loop: \"%{hiera('loop')}\"",
        ),
    ];
    let site = hiera_1("yaml", &data);
    let ask = |arguments: &[&str]| lookup(&site, &[arguments, &["--compatibility=3"]].concat());
    assert_eq!(ask(&["a.b", "--merge=unique", "--format=json"]).exits(0).json(), json!(["x", "y"]));
    ask(&["a.b", "--explain"]).exits(0).says("data/web.yaml:1 (%{role}): found ['x']");
    ask(&["n", "--merge=unique"]).exits(1).says("must be an Array or a String");
    ask(&["a.b", "--merge=hash"]).exits(1).says("must be a Hash");
    ask(&["loop"]).exits(1).says("nested more than");
    ask(&["absent"]).exits(1).says("no value for `absent`");
}

#[test]
fn hiera_1_runs_a_custom_backend_and_names_one_that_is_missing() {
    require("ruby");
    let backend = "require 'hiera/backend/yaml_backend'
        class Hiera::Backend::Shout_backend
          def lookup(key, scope, override, resolution)
            plain = key.delete_suffix(YAML.load('mark: a!', deserialize_symbols: true)['mark'][-1])
            Hiera::Backend::Yaml_backend.new.lookup(plain, scope, override, resolution)&.upcase
          end
        end";
    let files = [("modules/shout/lib/hiera/backend/shout_backend.rb", backend), ("data/web.yaml", "a: 'on %{role}'")];
    let site = hiera_1("[yaml, shout]", &files);
    lookup(&site, &["a!", "--compatibility=3"]).exits(0).says("ON WEB");
    lookup(&site, &["b!", "--compatibility=3"]).exits(1).says("no value for `b!`");
    let function = "require 'hiera_puppet'
        Puppet::Parser::Functions.newfunction(:ask, type: :rvalue) do |arguments|
          key, default, override = HieraPuppet.parse_args(arguments)
          HieraPuppet.lookup(key, default, self, override, :priority)
        end";
    site.write("modules/shout/lib/puppet/parser/functions/ask.rb", function);
    site.write("manifests/site.pp", "$role = 'web'\nnotice(ask('a!'), ask('b', 'none'))");
    site.kukla(&["compile", "web1", "--facts=facts.json", "--compatibility=3"]).run().exits(0).says("ON WEB none");
    lookup(&hiera_1("[yaml, gpg]", &[]), &["a", "--compatibility=3"]).exits(1).says("hiera/backend/gpg_backend");
}

#[test]
fn another_method_of_eyaml_runs_in_its_gem() {
    require("eyaml");
    let method = "class Hiera::Backend::Eyaml::Encryptors::Mirror < Hiera::Backend::Eyaml::Encryptor
          def self.decrypt(bytes)
            File.write('$ROOT/calls', '.', mode: 'a')
            option(:prefix) + bytes.reverse
          end
        end";
    let level = "{name: a, path: a.eyaml, lookup_key: eyaml_lookup_key, options: {mirror_prefix: 'my '}}";
    let site = site(&[
        ("manifests/site.pp", ""),
        ("hiera.yaml", &format!("{{version: 5, hierarchy: [{level}]}}")),
        ("data/a.eyaml", "a: ['ENC[MIRROR,dGVyY2Vz]', 'ENC[MIRROR,dGVyY2Vz]']\nb: ENC[ABSENT,YQ==]"),
    ]);
    let gem = "gems/gems/hiera-eyaml-mirror-1/lib/hiera/backend/eyaml/encryptors/mirror.rb";
    site.write(gem, &format!("module Hiera::Backend::Eyaml::Encryptors; end\n{method}"));
    let specification = "Gem::Specification.new { |it| it.name = 'hiera-eyaml-mirror'; it.version = '1' }";
    site.write("gems/specifications/hiera-eyaml-mirror-1.gemspec", specification);
    lookup(&site, &["a"]).exits(0).never_says("my secret");
    let shown = lookup(&site, &["a", "--show-secrets", "--format=json", "--ruby_gem_path=$confdir/gems"]);
    assert_eq!(shown.exits(0).json(), json!(["my secret", "my secret"]));
    assert_eq!(site.read("calls"), ".");
    lookup(&site, &["b", "--show-secrets"]).exits(1).says("the eyaml method `ABSENT`").says("encryptors/absent");
}

#[test]
fn hiera_1_decrypts_and_hides_eyaml() {
    require("eyaml");
    let site = hiera_1("[eyaml, yaml]", &[]);
    eyaml(&site, &["createkeys"]);
    let secret = eyaml(&site, &["encrypt", "--output=string", "--string=hunter2 %{role}"]);
    site.write("data/common.eyaml", &format!("password: {secret}"));
    site.write("data/web.yaml", "url: \"db:%{hiera('password')}\"");
    lookup(&site, &["url", "--compatibility=3", "--show-secrets"]).exits(0).says("db:hunter2 web");
    lookup(&site, &["url", "--compatibility=3"]).exits(0).never_says("hunter2");
    lookup(&site, &["url", "--compatibility=3", "--explain"]).exits(0).never_says("hunter2");
}
