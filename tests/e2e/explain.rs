//! `kukla explain`.

use crate::support::{Outcome, Run, Site};

const WEB: &str = "class web ($port, $root = '/srv', $token = Sensitive('hunter2')) {
  $listen = \"${facts['networking']['ip']}:${port}\"
  File { owner => 'www' }
  file { '/etc/web.conf':
    content => \"${listen} ${root}\",
    mode    => '0644',
    source  => $token,
  } ~> service { 'web': }
  @user { 'www': }
}
";

fn explain(arguments: &[&str]) -> Outcome {
    let site = Site::for_puppet_7(&[
        ("manifests/site.pp", "node default {\n  include web\n  File <| |> { mode => '0600' }\n}\n"),
        ("modules/web/manifests/init.pp", WEB),
        ("hiera.yaml", "version: 5\nhierarchy:\n  - { name: Common, path: common.yaml }\n"),
        ("data/common.yaml", "base: 8080\nweb::port: \"%{alias('base')}\"\n"),
        ("facts.json", r#"{"networking": {"ip": "10.0.0.5"}}"#),
    ]);
    site.kukla(&["explain", "web1", "--facts=facts.json"]).args(arguments).run()
}

#[test]
fn each_value_is_traced_to_its_lines_facts_and_data() {
    let expected = "File[/etc/web.conf] is in the catalog

Class[main]
  Node[default]
    Class[Web]  manifests/site.pp:2
      File[/etc/web.conf]  modules/web/manifests/init.pp:4
collected at manifests/site.pp:3

content => '10.0.0.5:8080 /srv'
    declared at modules/web/manifests/init.pp:5
      $listen: assigned at modules/web/manifests/init.pp:2
        networking.ip: a fact
        Class[Web] port: looked up in Hiera
          web::port (Common): Hiera data at data/common.yaml:2
            base (Common): Hiera data at data/common.yaml:1
      Class[Web] root: the parameter's default at modules/web/manifests/init.pp:1

mode => '0600'
    set by a collector at manifests/site.pp:3

source => Sensitive [value redacted]
    declared at modules/web/manifests/init.pp:7
      Class[Web] token: the parameter's default at modules/web/manifests/init.pp:1

owner => 'www'
    a resource default at modules/web/manifests/init.pp:3

notify => ['Service[web]']
    added by an arrow
      notify: added by an arrow at modules/web/manifests/init.pp:8
";
    assert_eq!(explain(&["File['/etc/web.conf']"]).exits(0).stdout, expected);
}

#[test]
fn json_holds_the_same_account_and_no_secret() {
    let account = explain(&["file[/etc/web.conf]", "--format=json"]).exits(0).never_says("hunter2").json();
    assert_eq!(account["declarations"][2]["resource"], "Class[Web]");
    assert_eq!(account["parameters"][1]["origin"], "collector");
    assert_eq!(account["parameters"][0]["from"][0]["from"][1]["from"][0]["at"], "data/common.yaml:2");
}

#[test]
fn a_resource_that_is_not_there_says_why() {
    explain(&["User[www]"]).exits(0).says("is declared, but nothing realizes it");
    explain(&["File[/etc/web.cnof]"]).exits(1).says("did you mean `/etc/web.conf`?");
}
