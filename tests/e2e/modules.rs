//! Modules in any language, as resources and under `kukla module test`.

use std::process::Command;

use crate::support::{Run, Site, require};

pub const ENV_VAR: &str = include_str!("../../fixtures/library/env_var");

fn apply(site: &Site, code: &str) -> Command {
    site.write("site.pp", code);
    site.kukla(&["apply", "--detailed-exitcodes", "site.pp"])
}

#[test]
fn a_shell_module_is_ordered_refreshes_others_and_converges() {
    let site = Site::new(&[("modules/tools/library/env_var", ENV_VAR)]);
    let code = r#"
        exec { '/bin/cp $ROOT/env $ROOT/copy': refreshonly => true, subscribe => Ansible_module['editor'] }
        ansible_module { 'editor':
          module => 'env_var',
          args   => { path => '$ROOT/env', name => 'EDITOR', value => 'it\'s $(vi)' },
        }"#;
    apply(&site, code).arg("--noop").run().exits(0).says("(noop)").says("Would have triggered");
    assert!(!site.path("env").exists());
    apply(&site, code).run().exits(2).says("Ansible_module[editor]/result: EDITOR is present");
    assert_eq!(site.read("copy"), "EDITOR='it'\\''s $(vi)'\n");
    apply(&site, code).run().exits(0);
}

#[test]
fn a_module_without_check_mode_does_not_run_under_noop() {
    let site = Site::new(&[("library/mark.sh", "#!/bin/sh\r\ntouch $ROOT/ran\r\necho changed=true\r\n")]);
    let code = "ansible_module { 'mark': }";
    apply(&site, code).arg("--noop").run().exits(0).says("the module `mark` has no check mode");
    assert!(!site.path("ran").exists());
    apply(&site, code).run().exits(2);
    assert!(site.path("ran").exists());
}

#[test]
fn the_argument_file_is_private_and_then_removed() {
    let script = "#!/bin/sh\n# WANT_JSON\ncp \"$1\" $ROOT/seen\necho \"$1\" >$ROOT/name\n\
                  echo msg=$#-$(stat -c %a \"$1\")-$(stat -c %a \"${1%/*}\") changed=1";
    let site = Site::new(&[("library/look", script)]);
    apply(&site, "ansible_module { 'look': args => { a => [1, Sensitive('b')] } }").run().exits(2);
    assert_eq!(site.read("seen"), r#"{"a":[1,"b"],"_ansible_no_log":true}"#);
    site.kukla(&["module", "test", "look"]).run().exits(0).says("msg=1-600-700");
    assert!(!std::path::Path::new(site.read("name").trim()).exists());
}

#[test]
fn a_failure_shows_the_output_unless_an_argument_is_secret() {
    let site = Site::new(&[
        ("library/babble", "#!/bin/sh\necho got; cat \"$1\""),
        ("library/refuse", "#!/bin/sh\necho '{\"rc\": 7, \"msg\": \"no way\"}'"),
    ]);
    apply(&site, "ansible_module { 'babble': args => { a => 'b' } }").run().exits(4).says("got\na='b'");
    let secret = apply(&site, r#"ansible_module { 'babble': args => { a => Sensitive("hunter'2") } }"#).arg("-d").run();
    secret.exits(4).says("[output redacted]").never_says("hunter");
    let chain = "ansible_module { 'refuse': } -> file { '$ROOT/after': content => '' }";
    apply(&site, chain).run().exits(4).says("failed with 7: no way");
    assert!(!site.path("after").exists());
    apply(&site, "ansible_module { '../refuse': }").run().exits(4).says("cannot be the name of a module");
}

#[test]
fn the_search_goes_in_order() {
    let places = ["flag", "variable", "setting", "library", "modules/m/library"];
    let site = Site::new(&[("ansible.cfg", "[defaults]\nlibrary = cfg\n"), ("flag/which.md", "")]);
    for place in places.iter().chain(&["cfg"]) {
        site.write(&format!("{place}/which.sh"), &format!("#!/bin/sh\necho from={place}"));
    }
    site.kukla(&["module", "test", "which"]).run().exits(0).says("from=cfg");
    let test = || {
        let mut command = site.kukla(&["module", "test", "which", "--module-path", "flag", "--library", "setting"]);
        command.env("ANSIBLE_LIBRARY", site.path("variable")).run()
    };
    for place in places {
        test().exits(0).says(&format!("from={place}"));
        std::fs::remove_file(site.path(place).join("which.sh")).unwrap();
    }
    test().exits(1).says("the module `which` was not found in");
}

#[test]
fn an_agent_does_not_search_its_working_folder() {
    let site = Site::new(&[("library/here", "#!/bin/sh\necho changed=false")]);
    apply(&site, "ansible_module { 'here': }").arg("--enforce").run().exits(0);
    site.kukla(&["agent", "--test", "--refresh_mode=push"]).run().exits(4).says("`here` was not found");
}

#[test]
fn module_test_shows_raw_and_parsed_output() {
    let site = Site::new(&[("library/env_var", ENV_VAR), ("library/babble", "#!/bin/sh\necho hello")]);
    let test = |name, arguments| site.kukla(&["module", "test", name, "-a", arguments]).run();
    let set = "path=env name=A value='b c'";
    test("env_var", set).exits(0).says("changed=true msg='A is present'").says("\"changed\": true");
    assert_eq!(site.read("env"), "A='b c'\n");
    test("library/env_var", set).exits(0).says("\"changed\": false");
    test("env_var", "name=A").exits(1).says("\"failed\": true");
    test("env_var", "A").exits(1).says("word 1 is not `key=value`");
    test("babble", "").exits(1).says("hello").says("neither a JSON object nor");
}

#[test]
fn the_modules_of_ansible_core_run_as_resources() {
    require("ansible");
    let own = "from ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}).exit_json(mine=True)";
    let site = Site::new(&[("conf", "a=1\n"), ("library/own.py", own), ("json.py", "raise SystemExit(9)")]);
    let code = "ansible_module { 'ansible.builtin.ping': logoutput => true }
        ansible_module { 'a': module => 'lineinfile', args => { path => '$ROOT/conf', regexp => '^a=', line => 'a=2' } }";
    apply(&site, code).arg("--noop").run().exits(0).says(r#""ping":"pong""#).says("(noop)");
    assert_eq!(site.read("conf"), "a=1\n");
    apply(&site, code).run().exits(2).says("line replaced");
    assert_eq!(site.read("conf"), "a=2\n");
    apply(&site, code).run().exits(0);
    site.kukla(&["module", "test", "own"]).run().exits(0).says("\"mine\": true");
    site.kukla(&["module", "test", "command", "-a", "cmd='echo a b'"]).run().exits(0).says("\"stdout\": \"a b\"");
    site.kukla(&["module", "test", "template"]).run().exits(1).says("part of Ansible's controller");
}

#[test]
fn a_module_may_take_its_arguments_in_its_text_and_print_noise() {
    let module = "#!/bin/sh\necho Welcome\nprintf '%s\\n' '<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>'\necho bye";
    let site = Site::new(&[("library/mirror", module), ("tmp/.keep", "")]);
    let mut test = site.kukla(&["module", "test", "mirror", "-a", r#"{"msg": "it's $(touch here)"}"#]);
    test.env("TMPDIR", site.path("tmp")).env("ANSIBLE_KEEP_REMOTE_FILES", "1");
    test.run().exits(0).says(r#""msg": "it's $(touch here)""#).says("are kept in");
    assert!(!site.path("here").exists());
    assert_eq!(std::fs::read_dir(site.path("tmp")).unwrap().count(), 2);
}
