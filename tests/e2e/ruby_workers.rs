//! Ruby workers: how they fail, how they are kept apart, and when they are not needed.

use std::sync::Arc;

use kukla_compiler::node::Node;
use kukla_compiler::{Options, STACK_SIZE, bridge, compile, loader};
use kukla_model::Value;
use kukla_model::settings::Role;

use crate::support::{Run, Site, real_modules, require, require_that};

const PRODUCTION: &str = "code/environments/production";

/// A site whose manifest shows the result of `run`, a function that evaluates the Ruby code in the fact `code`.
fn site() -> Site {
    let site = Site::new(&[]);
    for environment in ["production", "staging"] {
        let root = format!("code/environments/{environment}");
        site.write(&format!("{root}/manifests/site.pp"), "notify { 'm': message => run($facts['code']) }");
        site.write(&format!("{root}/modules/app/lib/puppet_x/app.rb"), &format!("WHERE = '{environment}'"));
        site.write(
            &format!("{root}/modules/app/lib/puppet/functions/run.rb"),
            "require 'puppet_x/app'\nPuppet::Functions.create_function(:run) { def run(code); eval(code); end }",
        );
    }
    site
}

/// Compiles in one process, as a master does.
pub struct Compiler(loader::Site);

impl Compiler {
    pub fn new(site: &Site, time_limit: &str) -> Self {
        let flags = [("confdir", site.root().to_str().unwrap()), ("ruby_timeout", time_limit)];
        let flags = flags.map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self(loader::Site::new(Arc::new(kukla_system::load_settings(Role::Server, flags).unwrap())))
    }

    pub fn run_in(&self, environment: &str, code: &str) -> Result<Value, String> {
        let node = Node::local("web1", Value::hash_of([("code", code)]));
        let work = || compile(&self.0.environment(environment)?, &node, Options::default());
        let compiled = std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).unwrap().join().unwrap()
        });
        let catalog = compiled.map_err(|error| error.to_string())?.catalog;
        Ok(catalog.resources.last().unwrap().parameters["message"].clone())
    }

    #[track_caller]
    pub fn run(&self, code: &str) -> Value {
        self.run_in("production", code).unwrap()
    }

    #[track_caller]
    fn fails(&self, code: &str, reason: &str) -> String {
        let error = self.run_in("production", code).unwrap_err();
        assert!(error.contains(reason) && error.contains("site.pp, line: 1"), "{error}");
        error
    }
}

#[test]
fn interpreted_code_sees_a_file_as_it_is_now() {
    let site = site();
    site.write(&format!("{PRODUCTION}/manifests/site.pp"), "notify { 'm': message => peek($facts['code']) }");
    let function = "Puppet::Functions.create_function(:peek) { def peek(at); File.exist?(at) && File.read(at); end }";
    site.write(&format!("{PRODUCTION}/lib/puppet/functions/peek.rb"), function);
    let compiler = Compiler::new(&site, "60s");
    for file in [&format!("{PRODUCTION}/modules/app/files/watched"), "elsewhere"] {
        let path = site.path(file).display().to_string();
        assert_eq!(compiler.run(&path), false.into());
        for text in ["one", "other"] {
            site.write(file, text);
            assert_eq!(compiler.run(&path), text.into());
        }
    }
}

#[test]
fn a_worker_is_reused_but_a_function_object_is_not() {
    require("ruby");
    let site = site();
    let compiler = Compiler::new(&site, "0");
    let code = "[Process.pid, @calls = (@calls || 0) + 1]";
    let first = compiler.run(code);
    compiler.fails("raise 'no'", "function `run`: no");
    compiler.fails("exit 3", "function `run`: exit");
    assert_eq!(compiler.run(code), first);
}

#[test]
fn a_crash_fails_one_compile() {
    require("ruby");
    let site = site();
    let compiler = Compiler::new(&site, "0");
    let nested = "begin; call_function('run', 'exit!(4)'); rescue Exception; 'hidden'; end";
    for crash in ["exit!(3)", "Process.kill(:KILL, Process.pid); sleep", nested] {
        compiler.fails(crash, "ended unexpectedly");
        assert_eq!(compiler.run("1 + 1"), 2.into());
    }
}

#[test]
fn a_hang_fails_one_compile_and_ends_the_worker() {
    require("ruby");
    let site = site();
    let compiler = Compiler::new(&site, "3s");
    for hang in ["sleep", "loop { closure_scope['code'] }"] {
        let process = format!("/proc/{:?}", compiler.run("Process.pid"));
        compiler.fails(hang, "did not finish within 3s");
        assert!(!std::path::Path::new(&process).exists());
    }
}

#[test]
fn printing_and_reading_standard_streams_disturb_nothing() {
    require("ruby");
    let site = site();
    let noisy = "puts 'x' * 200_000; warn 'y'; system('echo z; cat'); $stdin.read";
    assert_eq!(Compiler::new(&site, "0").run(noisy), "".into());
}

#[test]
fn environments_are_kept_apart_and_edits_are_served() {
    require("ruby");
    let site = site();
    let compiler = Compiler::new(&site, "0");
    assert_eq!(compiler.run("$mark = 1; WHERE"), "production".into());
    assert_eq!(compiler.run_in("staging", "[WHERE, $mark.inspect]").unwrap(), Value::array(["staging", "nil"]));
    site.write(&format!("{PRODUCTION}/modules/app/lib/puppet_x/app.rb"), "WHERE = 'edited'");
    assert_eq!(compiler.run("WHERE"), "edited".into());
}

#[test]
fn neither_puppet_nor_gems_are_loaded() {
    require("ruby");
    let site = site();
    let code = r"%w[puppet puppet/pops facter json].each { |name| require name }
                 $LOADED_FEATURES.grep(%r{/(puppet|pops|facter|rubygems)\.rb})";
    assert_eq!(Compiler::new(&site, "0").run(code), Vec::<Value>::new().into());
}

#[test]
fn missing_api_and_bad_values_are_clear_errors() {
    require("ruby");
    let site = site();
    let compiler = Compiler::new(&site, "0");
    compiler.fails("Puppet::Indirector rescue 'hidden'", "Puppet::Indirector is not part of the Puppet API");
    compiler.fails("closure_scope.catalog.add_edge rescue 'hidden'", "Catalog#add_edge is not part of");
    compiler.fails("require 'no_such_gem'", "cannot load such file -- no_such_gem");
    compiler.fails("[].tap { |list| list << list }", "holds itself");
    compiler.fails("2**64", "outside the range");
    compiler.fails("def again; again; end; again", "stack level too deep");
    compiler.fails("call_function('run', closure_scope['code'])", "deep");
    assert!(!compiler.fails("'hunter2'.absent", "undefined method `absent`").contains("hunter2"));
}

#[test]
fn without_ruby_the_error_names_what_needs_it() {
    require_that(
        "a machine without Puppet's own Ruby",
        !std::path::Path::new("/opt/puppetlabs/puppet/bin/ruby").exists(),
    );
    let site = site();
    site.write("facts.json", r#"{"code": "1"}"#);
    let compile = || site.kukla(&["compile", "web1", "--facts=facts.json"]).env("PATH", "").run().exits(1);
    compile().says("function `run` needs Ruby").says("site.pp:1");
    site.write(&format!("{PRODUCTION}/manifests/site.pp"), "app_pool { 'a': }");
    site.write(&format!("{PRODUCTION}/modules/app/lib/puppet/type/app_pool.rb"), "");
    compile().says("resource type `app_pool` needs Ruby").says("site.pp:1");
}

#[test]
fn a_type_is_read_again_only_when_a_file_behind_it_changes() {
    require("ruby");
    let site = site();
    let helper = format!("{PRODUCTION}/modules/app/lib/puppet_x/app.rb");
    site.write("facts.json", "{}");
    site.write(&helper, "ATTRIBUTE = :size");
    site.write(&format!("{PRODUCTION}/manifests/site.pp"), "app_disk { 'a': size => 1 } app_pool { 'a': size => 1 }");
    for name in ["app_disk", "app_pool"] {
        let code = format!(
            "require 'puppet_x/app'\nFile.write('$ROOT/loads', '.', mode: 'a')
             Puppet::Type.newtype(:{name}) {{ newparam(:name); newparam(ATTRIBUTE) }}"
        );
        site.write(&format!("{PRODUCTION}/modules/app/lib/puppet/type/{name}.rb"), &code);
    }
    let compile = || site.kukla(&["compile", "web1", "--facts=facts.json"]).run();
    compile().exits(0);
    compile().exits(0);
    assert_eq!(site.read("loads"), "..");
    // This type found the helper already loaded, and still depends on it.
    site.write(&format!("{PRODUCTION}/manifests/site.pp"), "app_pool { 'a': size => 1 }");
    site.write(&helper, "ATTRIBUTE = :length");
    compile().exits(1).says("size");
}

#[test]
fn a_report_reaches_a_modules_processor() {
    require("ruby");
    let site = site();
    site.write(
        &format!("{PRODUCTION}/modules/app/lib/puppet/reports/note.rb"),
        "Puppet::Reports.register_report(:note) do
           desc 'Writes a line.'
           def process
             File.write('$ROOT/note', [host, status, metrics['changes']['total'], logs.first.level.inspect].join(' '))
           end
         end",
    );
    let report = r#"{"host": "web1", "status": "changed", "logs": [{"level": "notice"}],
                     "metrics": {"changes": {"values": [["total", "Total", 2]]}}}"#;
    let report = serde_json::from_str(report).unwrap();
    let environment = Compiler::new(&site, "0").0.environment("production").unwrap();
    let node = || Ok(Node::default());
    bridge::process_report(&environment, "note", &report, &node).unwrap();
    assert_eq!(site.read("note"), "web1 changed 2 :notice");
    let absent = bridge::process_report(&environment, "absent", &report, &node).unwrap_err();
    assert!(absent.message.contains("puppet/reports/absent.rb"), "{absent}");
}

#[test]
fn every_type_and_function_of_the_real_modules_loads() {
    require("ruby");
    let modules = real_modules();
    let site = site();
    site.write(&format!("{PRODUCTION}/environment.conf"), &format!("modulepath = modules:{}", modules.display()));
    let names = |folder: &str| {
        format!(
            "Dir['{}/*/lib/puppet/{folder}/**/*.rb'].map {{ |at| at[%r{{/puppet/{folder}/(.*).rb}}, 1] }}",
            modules.display()
        )
    };
    let compiler = Compiler::new(&site, "0");
    let count = |folder, load: &str| compiler.run(&format!("{}.count {{ |name| {load} }}", names(folder))).as_int();
    assert!(count("type", "call_function('defined', name) or raise name") > Some(200));
    // `redisget` needs a gem.
    let load_legacy = "name == 'redisget' or Puppet::Parser::Functions.function(name) or raise name";
    assert!(count("parser/functions", load_legacy) > Some(100));
    // No function takes a hundred regexps with a block, so each is loaded and its signatures are read, but it never runs.
    let load_modern = r"begin; call_function(name.gsub('/', '::'), *[/a/] * 100) {}; rescue ArgumentError, Puppet::Error => e
        e.message.match?(/usage: /) or raise; end";
    assert!(count("functions", load_modern) > Some(70));
}

#[test]
fn a_simple_function_goes_to_a_worker_only_for_what_the_interpreter_lacks() {
    require("ruby");
    let function =
        "Puppet::Functions.create_function(:half) { def half(n); n.even? ? n / 2 : Rational(n, 2).to_s; end }";
    let site = Site::for_puppet_7(&[("modules/app/lib/puppet/functions/half.rb", function), ("facts.json", "{}")]);
    let half = |number: u8| {
        site.write("manifests/site.pp", &format!("notify {{ \"is ${{half({number})}}\": }}"));
        site.kukla(&["compile", "web1", "--facts=facts.json", "--profile"]).run().exits(0)
    };
    half(8).says("is 4").never_says("Rational");
    half(7).says("is 7/2").says("line 1 has the name `Rational`").says("round trips)").says("Change half so that");
}
