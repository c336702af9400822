//! What an environment keeps of the Ruby that it has run in process, and when it lets go of it.

use crate::ruby_workers::Compiler;
use crate::support::{Run, Site, require};

const PRODUCTION: &str = "code/environments/production";

fn site(files: &[(&str, &str)]) -> Site {
    let site = Site::new(&[]);
    for (path, text) in files {
        site.write(&format!("{PRODUCTION}/{path}"), text);
    }
    site
}

#[test]
fn a_kept_result_ends_with_a_helper_or_a_file_that_it_read() {
    let function = "require_relative '../../puppet_x/mark'
        Puppet::Functions.create_function(:marked) do
          def marked(name); MARK + File.read(File.join(__dir__, name)); end
        end";
    let site = site(&[
        ("manifests/site.pp", "notify { 'm': message => marked($facts['code']) }"),
        ("modules/app/lib/puppet/functions/marked.rb", function),
        ("modules/app/lib/puppet/functions/word", "one"),
        ("modules/app/lib/puppet_x/mark.rb", "MARK = '>'"),
    ]);
    let compiler = Compiler::new(&site, "0");
    assert_eq!([compiler.run("word"), compiler.run("word")], [">one".into(), ">one".into()]);
    site.write(&format!("{PRODUCTION}/modules/app/lib/puppet/functions/word"), "other");
    assert_eq!(compiler.run("word"), ">other".into());
    site.write(&format!("{PRODUCTION}/modules/app/lib/puppet_x/mark.rb"), "MARK = '>>'");
    assert_eq!(compiler.run("word"), ">>other".into());
}

#[test]
fn a_result_or_a_miss_that_depends_on_the_node_is_not_kept() {
    let backend = "Puppet::Functions.create_function(:'app::by_node') do
          def by_node(key, options, context)
            context.not_found unless key == 'wanted' && closure_scope['facts']['code'] == 'b'
            'found'
          end
        end";
    let function = "Puppet::Parser::Functions.newfunction(:own, type: :rvalue) { |all| lookupvar(all.first) }";
    let site = site(&[
        (
            "manifests/site.pp",
            "notify { 'm': message => \"${own('code')} ${lookup('wanted', undef, undef, 'none')}\" }",
        ),
        ("hiera.yaml", "{ version: 5, hierarchy: [{ name: n, lookup_key: 'app::by_node' }] }"),
        ("modules/app/lib/puppet/functions/app/by_node.rb", backend),
        ("modules/app/lib/puppet/parser/functions/own.rb", function),
    ]);
    let compiler = Compiler::new(&site, "0");
    assert_eq!([compiler.run("a"), compiler.run("b")], ["a none".into(), "b found".into()]);
}

#[test]
fn a_backend_finds_a_file_that_it_has_missed_before() {
    let backend = "Puppet::Functions.create_function(:'app::by_file') do
          def by_file(key, options, context)
            path = File.join(options['path'], key)
            File.exist?(path) ? File.read(path) : context.not_found
          end
        end";
    let site = site(&[
        ("manifests/site.pp", "notify { 'm': message => lookup($facts['code'], undef, undef, 'none') }"),
        ("hiera.yaml", "{ version: 5, hierarchy: [{ name: n, lookup_key: 'app::by_file', path: keys }] }"),
        ("data/keys/first", "1"),
        ("modules/app/lib/puppet/functions/app/by_file.rb", backend),
    ]);
    let compiler = Compiler::new(&site, "0");
    assert_eq!([compiler.run("second"), compiler.run("first")], ["none".into(), "1".into()]);
    site.write(&format!("{PRODUCTION}/data/keys/second"), "2");
    assert_eq!(compiler.run("second"), "2".into());
}

fn function(name: &str, parameters: &str, body: &str) -> String {
    format!("Puppet::Functions.create_function(:{name}) do\n def {name}({parameters})\n {body}\n end\nend")
}

#[test]
fn a_files_data_that_depends_on_the_node_is_not_shared() {
    require("ruby");
    for block in ["context.interpolate('%{facts.code}')", "options['node']", "eval('options')['node']"] {
        let body = format!("context.cached_file_data(options['path']) {{ |_| {{ 'who' => {block} }} }}");
        let level = "{ name: n, data_hash: who, path: file, options: { node: '%{facts.code}' } }";
        let level = if block.contains("options") { level } else { "{ name: n, data_hash: who, path: file }" };
        let site = site(&[
            ("manifests/site.pp", "notify { 'm': message => lookup('who') }"),
            ("hiera.yaml", &format!("{{ version: 5, hierarchy: [{level}] }}")),
            ("data/file", ""),
            ("lib/puppet/functions/who.rb", &function("who", "options, context", &body)),
        ]);
        let compiler = Compiler::new(&site, "0");
        assert_eq!([compiler.run("a"), compiler.run("b")], ["a".into(), "b".into()], "{block}");
    }
}

#[test]
fn a_held_environment_does_not_hold_a_backends_other_files() {
    let body = "key == 'it' ? File.read(options['file']) : context.not_found";
    let site = site(&[
        ("environment.conf", "environment_timeout = unlimited"),
        ("manifests/site.pp", "notify { 'm': message => lookup('it') }"),
        (
            "hiera.yaml",
            "{ version: 5, hierarchy: [{ name: n, lookup_key: cmdb, options: { file: '%{facts.code}' } }] }",
        ),
        ("lib/puppet/functions/cmdb.rb", &function("cmdb", "key, options, context", body)),
    ]);
    let compiler = Compiler::new(&site, "0");
    for text in ["one", "other"] {
        site.write("cmdb", text);
        assert_eq!(compiler.run(&site.path("cmdb").display().to_string()), text.into());
    }
}

#[test]
fn a_function_sees_what_a_command_wrote_into_a_module() {
    let manifest = r#"$path = $facts['code']
        $before = peek($path)
        generate('/bin/sh', '-c', "printf x >> ${path}")
        notify { 'm': message => "${before} ${peek($path)}" }"#;
    let site = site(&[
        ("environment.conf", "environment_timeout = unlimited"),
        ("manifests/site.pp", manifest),
        ("modules/app/files/other", ""),
        ("lib/puppet/functions/peek.rb", &function("peek", "path", "File.exist?(path) && File.read(path)")),
    ]);
    site.write(&format!("{PRODUCTION}/modules/app/files/old"), "o");
    for (file, expected) in [("new", ["false x", "x xx"]), ("old", ["o ox", "ox oxx"])] {
        let compiler = Compiler::new(&site, "0");
        let path = site.path(&format!("{PRODUCTION}/modules/app/files/{file}")).display().to_string();
        assert_eq!([compiler.run(&path), compiler.run(&path)], expected.map(Into::into));
    }
}

fn site_with_registry(start: &str, manifest: &str) -> Site {
    let with_helper = |function: String| format!("require 'puppet_x/registry'\n{function}");
    site(&[
        ("manifests/site.pp", manifest),
        ("lib/puppet_x/registry.rb", &format!("module Registry; ALL = {start}; end")),
        ("lib/puppet/functions/fetch.rb", &with_helper(function("fetch", "key", "Registry::ALL[key]"))),
        ("lib/puppet/functions/put.rb", &with_helper(function("put", "key, value", "Registry::ALL[key] = value"))),
    ])
}

#[test]
fn a_change_to_a_helpers_constant_shows_in_other_functions() {
    require("ruby");
    for start in ["{}", "{ 'a' => 0 }"] {
        let site = site_with_registry(start, "fetch('a') put('a', 1) notify { 'm': message => fetch('a') }");
        assert_eq!(Compiler::new(&site, "0").run(""), 1.into(), "{start}");
    }
}

#[test]
fn a_restart_runs_no_command_again() {
    require("ruby");
    let manifest = r#"$counts = [1, 2].map |$_| { generate('/bin/sh', '-c', "printf x >> ${facts['code']}; cat ${facts['code']}") }
        fetch('a') put('a', 1)
        notify { 'm': message => $counts.join(' ') }"#;
    let site = site_with_registry("{}", manifest);
    assert_eq!(Compiler::new(&site, "0").run(&site.path("count").display().to_string()), "x xx".into());
}

#[test]
fn a_failed_compile_leaves_no_stand_in_for_later_nodes() {
    require("eyaml");
    let manifest = "$last = swap(lookup('token'))
        if $facts['code'] == 'bad' { fail('no') }
        notify { 'm': message => $last }";
    let body = "eval('last, $token = $token, value; last')";
    let site =
        site(&[("manifests/site.pp", manifest), ("lib/puppet/functions/swap.rb", &function("swap", "value", body))]);
    crate::hiera::eyaml(&site, &["createkeys"]);
    let secret = crate::hiera::eyaml(&site, &["encrypt", "--output=string", "--string=hunter2"]);
    let [private, public] = ["private", "public"].map(|kind| site.path(&format!("keys/{kind}_key.pkcs7.pem")));
    let options = format!("{{ pkcs7_private_key: {private:?}, pkcs7_public_key: {public:?} }}");
    let level = format!("{{ name: n, lookup_key: eyaml_lookup_key, path: common.yaml, options: {options} }}");
    site.write(&format!("{PRODUCTION}/hiera.yaml"), &format!("{{ version: 5, hierarchy: [{level}] }}"));
    site.write(&format!("{PRODUCTION}/data/common.yaml"), &format!("token: {secret}"));
    let compiler = Compiler::new(&site, "0");
    compiler.run_in("production", "bad").unwrap_err();
    assert_eq!(compiler.run("good"), "hunter2".into());
}

#[test]
fn a_plain_type_needs_no_ruby_and_follows_its_helper() {
    let classic = r"require 'puppet_x/app'
        Puppet::Type.newtype(:app_disk) do
          ensurable { defaultvalues }
          newparam(:host, namevar: true) { desc 'Where.'; munge(&:downcase) }
          newparam(:name) { validate { |value| raise ArgumentError if value.empty? } }
          newproperty(ATTRIBUTE, parent: Puppet::Property::List) { newvalues(/./) }
          def self.title_patterns; [[/^(.*):(.*)$/, [[:host, ->(it) { it.upcase }], [:name]]]]; end
        end";
    let modern =
        "Puppet::ResourceApi.register_type(name: 'app_pool', attributes: { id: { behaviour: :namevar }, size: {} })";
    let site = Site::for_puppet_7(&[
        ("manifests/site.pp", "app_disk { 'db:a': size => 1, ensure => present } app_pool { 'a': size => 2 }"),
        ("modules/app/lib/puppet/type/app_disk.rb", classic),
        ("modules/app/lib/puppet/type/app_pool.rb", modern),
        ("modules/app/lib/puppet_x/app.rb", "ATTRIBUTE = :size"),
        ("facts.json", "{}"),
    ]);
    let compile = || site.kukla(&["compile", "web1", "--facts=facts.json", "--format=json"]).env("PATH", "").run();
    compile().exits(0).says(r#""DB""#);
    site.write("modules/app/lib/puppet_x/app.rb", "ATTRIBUTE = :length");
    compile().exits(1).says("`size`");
}
