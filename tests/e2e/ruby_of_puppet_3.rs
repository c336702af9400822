//! Puppet 3's Ruby: what needs no worker, and what is refused. `suites/classic` compares the results with Puppet's.

use crate::support::{Run, Site, require};

const GREET: &str = "modules/app/lib/puppet/parser/functions/greet.rb";
const CLASS: &str = "modules/app/manifests/init.rb";

fn greet(body: &str) -> String {
    format!("module Puppet::Parser::Functions\n  newfunction(:greet, :type => :rvalue) do |args|\n{body}\n  end\nend")
}

#[test]
fn legacy_functions_and_manifests_in_ruby_need_no_worker() {
    let site = Site::new(&[
        ("manifests/site.pp", "$mark = '!'\ninclude app"),
        (GREET, &greet("'hello ' + args[0] + lookupvar('mark')")),
        (CLASS, "hostclass :app do\n  %w[a b].each { |name| notify name, :message => greet([name]) }\nend"),
    ]);
    site.kukla(&["compile", "web"]).env("PATH", "").run().exits(0).says("hello a!").says("hello b!");
}

#[test]
fn a_function_that_needs_a_worker_after_an_effect_has_it_once() {
    require("ruby");
    let site = Site::new(&[
        ("manifests/site.pp", "notify { 'result': message => greet() }"),
        (GREET, &greet("function_create_resources(['notify', { 'once' => {} }])\nTime.at(0).utc.year")),
    ]);
    let outcome = site.kukla(&["compile", "web", "--profile"]).run().exits(0);
    outcome.says("Notify[once]").says("1970").says("line 4 has");
}

#[test]
fn what_a_manifest_in_ruby_cannot_do_is_named() {
    for (code, message) in [
        ("\nnode 'web' do\nend", "`node` at the top level"),
        ("\nhostclass 'ap' + 'p' do\nend", "whose name or parameters are computed"),
        ("hostclass :app do\n  create_resource :class, 'other'\nend", "cannot declare a class as a resource"),
    ] {
        let site = Site::new(&[("manifests/site.pp", "include app"), (CLASS, code)]);
        site.kukla(&["compile", "web"]).run().exits(1).says(message).says("init.rb:2");
    }
}

#[test]
fn a_template_keeps_its_bytes() {
    require("ruby");
    let manifest = "notify { 'm': message => [md5(template('app/latin')), md5(template('app/marked'))] }";
    let site = Site::new(&[("manifests/site.pp", manifest), ("modules/app/templates/marked", "\u{feff}<%= 1 %>")]);
    std::fs::write(site.root().join("modules/app/templates/latin"), b"caf\xe9 <%= 1 %>").unwrap();
    let outcome = site.kukla(&["compile", "web"]).run().exits(0);
    outcome.says("db202f45b00909b3ae0c9fe393a4d24f").says("4d853d9c7197ee7fa81c6535b1f7d655");
}
