//! `kukla validate` in a module's clone.

use std::process::Command;

use super::{findings, marks};
use crate::support::{Run, Site};

const FOR_8: &str =
    r#"{"name": "us-web", "requirements": [{"name": "puppet", "version_requirement": ">= 7.0.0 < 9.0.0"}]}"#;

/// A clone of these files, in a folder `puppet-web`.
fn clone(files: &[(&str, &str)]) -> Site {
    let site = Site::new(&[]);
    for (name, text) in files {
        site.write(&format!("puppet-web/{name}"), text);
    }
    site
}

fn validate(site: &Site) -> Command {
    let mut command = site.kukla(&["validate"]);
    command.current_dir(site.path("puppet-web"));
    command
}

#[track_caller]
fn assert_has_marked_faults(site: &Site) {
    let root = site.path("puppet-web");
    assert_eq!(findings(&mut validate(site)), marks(&root, &root));
}

#[test]
fn a_clone_finds_its_dependencies_in_three_places() {
    let code = "class web {
      near::a { 'a': bad => 1 } # error: unknown-parameter
      fixed::a { 'a': bad => 1 } # error: unknown-parameter
      far::a { 'a': bad => 1 } # error: unknown-parameter
    }";
    let site =
        clone(&[("manifests/init.pp", code), ("spec/fixtures/modules/fixed/manifests/a.pp", "define fixed::a { }")]);
    site.write("them-near/manifests/a.pp", "define near::a { }");
    site.write("elsewhere/all/far/manifests/a.pp", "define far::a { }");
    let root = site.path("puppet-web");
    assert_eq!(findings(validate(&site).arg("--modulepath=../elsewhere/all")), marks(&root, &root));
    validate(&site).current_dir(root.join("manifests")).run().exits(1).says("checked 1 file: 2 errors, 1 warning");
}

#[test]
fn ruby_is_checked_where_puppet_would_look_for_it() {
    let function = |name: &str, mark: &str| format!("Puppet::Functions.create_function({name}) {{}}{mark}");
    let fault = " # error: ruby-plugin";
    assert_has_marked_faults(&clone(&[
        ("manifests/init.pp", "class web { notice(web::good(), web::lost(), web::other()) }"),
        ("lib/puppet/functions/web/good.rb", &function(":'web::good'", "")),
        ("lib/puppet/functions/web/named.rb", &function(":'web::other'", fault)),
        ("lib/puppet/functions/lost.rb", &function(":'web::lost'", fault)),
        ("lib/puppet/functions/db/a.rb", &function(":'db::a'", fault)),
        ("lib/puppet/parser/functions/new.rb", &function(":new", fault)),
        ("lib/puppet/functions/old.rb", "Puppet::Parser::Functions.newfunction(:old) {} # error: ruby-plugin"),
        ("lib/puppet/type/site.rb", "Puppet::Type.newtype(:web_site) {} # error: ruby-plugin"),
        ("lib/puppet/types/pool.rb", "Puppet::Type.newtype(:pool) {} # error: ruby-plugin"),
        ("lib/puppet/type/broken.rb", "Puppet::Type.newtype(:broken) { ) } # error: ruby-plugin"),
        ("lib/facter/any_name.rb", "require_relative 'util/more'\nFacter.add(:web) {}"),
        ("lib/facter/util/more.rb", "Facter.add(:more) {}"),
        ("lib/facter/broken.rb", "Facter.add(:broken) { ) } # error: ruby-plugin"),
        ("lib/facter/bare", "Facter.add(:bare) {} # warning: ruby-plugin"),
        ("lib/facts/lost.rb", "Facter.add(:lost) {} # error: ruby-plugin"),
    ]));
}

#[test]
fn a_module_for_puppet_8_is_held_to_it() {
    let site = clone(&[
        ("metadata.json", FOR_8),
        ("manifests/params.pp", "class web::params { $port = 80 }"),
        ("manifests/base.pp", "class web::base inherits web::params { }"),
        (
            "manifests/init.pp",
            "class web ($domain = '') {
               notice($web::base::port, $web::params::name, $settings::confdir, $absent::dependency)
               notice($web::base::prot) # error: unknown-variable
               notice($web::ghost::port) # error: unknown-variable
               if $domain { notice($facts['os']['family'], $::kernel) }
               notice($::osfamily) # warning: legacy-fact
               notice($facts['ipaddress_eth0']) # warning: legacy-fact
               notice(\"on $fqdn\") # warning: legacy-fact
             }",
        ),
        ("templates/a.erb", "a@fqdn <%= @domain %>\n<%= @hostname %> <%# warning: legacy-fact %>"),
        ("hiera.yaml", "version: 5\nhierarchy: [{ name: A, path: '%{::osfamily}.yaml' }] # warning: legacy-fact"),
    ]);
    assert_has_marked_faults(&site);
    validate(&site).run().says("write `$facts['os']['family']`").says("did you mean `port`?");
}

#[test]
fn literals_are_judged_wherever_they_stand() {
    assert_has_marked_faults(&clone(&[
        (
            "manifests/init.pp",
            "class web (
               $good = 'web/good.erb',
               $page = 'web/gone.erb', # warning: missing-file
               $plain = 'web/plain', # warning: missing-file
               $source = 'puppet:///modules/web/gone', # warning: missing-file
               $mode = '0888', # warning: impossible-value
             ) {
               file { '/a': mode => '999' } # error: impossible-value
               file { '/b': mode => 'u=rw,go=r', force => yes, content => template($plain) }
               file { '/c': mode => $mode, path => 'C:/c' }
               service { 'a': ensure => present, enable => manual } # error: impossible-value
               Exec { refreshonly => 'yes' } # warning: impossible-value
             }",
        ),
        ("templates/good.erb", ""),
        ("hiera.yaml", "version: 5\nhierarchy: [{ name: A, paths: [a.yaml, b.yaml] }]"),
        ("data/a.yaml", "web::one: 1\nweb::two: {a: 2}\nweb::idle: 3 # warning: hiera-data"),
        ("data/b.yaml", "web::mode: \"%{lookup('web::one')}\"\nweb::good: \"%{alias(\\\"web::two.a\\\")}\""),
    ]));
}

#[test]
fn bolt_plans_are_passed_over() {
    let site = clone(&[("plans/deploy.pp", "plan web::deploy (TargetSpec $targets) { }")]);
    validate(&site).run().exits(0).says("only Bolt reads");
    validate(&site).args(["--syntax-only", "plans/deploy.pp"]).run().exits(0);
}

#[test]
fn a_renamed_main_manifest_is_one_fault() {
    for name in ["manifests/web.pp", "manifests/Init.pp", "init.pp"] {
        let site = clone(&[
            ("metadata.json", FOR_8),
            ("manifests/config.pp", "class web::config inherits web { include web notice($web::port) }"),
            (name, "class web ($port = 80) { }"),
        ]);
        validate(&site).run().exits(1).says("1 error, 0 warnings").says("manifests/init.pp");
    }
}

#[test]
fn help_offers_only_what_would_work() {
    let site = clone(&[
        ("manifests/init.pp", "class web { include web::vhosts }"),
        ("manifests/my-thing.pp", "class web::my_thing { }"),
        ("manifests/vhost.pp", "define web::vhost { }"),
    ]);
    let outcome = validate(&site).run().exits(1).says("move it to web/manifests/my_thing.pp");
    outcome.never_says("rename it").never_says("did you mean");
}
