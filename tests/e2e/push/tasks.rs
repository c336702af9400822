//! `kukla push -t`.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{Fleet, with_fleet};
use crate::support::{Outcome, Run, Site, real_modules, require};

/// Answers with its standard input, if it has any, and says its variables on standard error.
const MIRROR: &str = "#!/bin/sh\ncat; env | grep ^PT_ | LC_ALL=C sort >&2";

fn add_task(site: &Site, name: &str, metadata: &Value, script: &str) {
    site.write(&format!("modules/app/tasks/{name}.json"), &metadata.to_string());
    site.write(&format!("modules/app/tasks/{name}.sh"), script);
}

fn task(fleet: &Fleet, name: &str, more: &[&str]) -> Outcome {
    fleet.pushing(&["web1", "--format=json", "-t", name]).args(more).run()
}

fn row(outcome: Outcome, code: i32) -> Value {
    outcome.exits(code).json()[0].take()
}

#[test]
fn parameters_arrive_typed_and_with_defaults_by_each_input_method() {
    with_fleet(|fleet| {
        fleet.site.write("modules/app/types/port.pp", "type App::Port = Integer[1, 65535]");
        let parameters = json!({
            "version": {"type": "String"}, "port": {"type": "App::Port", "default": 80},
            "list": {"type": "Optional[Array]"}, "text": {}, "unset": {"type": "Optional[String]"},
        });
        add_task(&fleet.site, "init", &json!({"parameters": parameters, "supports_noop": true}), MIRROR);
        let both = row(task(fleet, "app", &["--noop", "-a", r#"version=1.10 list='[1, "a"]' text="it's \$(x)""#]), 0);
        let expected = json!({"version": "1.10", "list": [1, "a"], "text": "it's $(x)", "port": 80, "_task": "app", "_noop": true});
        assert_eq!(both["value"], expected);
        let variables =
            "PT__noop=true\nPT__task=app\nPT_list=[1,\"a\"]\nPT_port=80\nPT_text=it's $(x)\nPT_version=1.10\n";
        assert_eq!(both["stderr"], variables);

        add_task(&fleet.site, "piped", &json!({"input_method": "stdin"}), MIRROR);
        let long = "é\n\0".repeat(100_000);
        fleet.site.write("arguments", &format!("\u{feff}{}\r\n", json!({"a b": long, "n": "1"})));
        let piped = row(task(fleet, "app::piped", &["-a", "@arguments"]), 0);
        assert!(piped["value"] == json!({"a b": long, "n": "1", "_task": "app::piped"}) && piped["stderr"] == "");

        let saved_on_windows = format!("\u{feff}{}\r\n", MIRROR.replace('\n', "\r\n"));
        add_task(&fleet.site, "set", &json!({"input_method": "environment"}), &saved_on_windows);
        let set = row(task(fleet, "app::set", &["-a", "n=1"]), 0);
        assert_eq!([&set["value"], &set["stderr"]], [&json!({"_output": ""}), &json!("PT__task=app::set\nPT_n=1\n")]);
    });
}

#[test]
fn the_first_fit_implementation_runs_with_its_files_and_leaves_none() {
    with_fleet(|fleet| {
        let implementations = json!([
            {"name": "pick.ps1", "requirements": ["powershell"]},
            {"name": "agent.rb", "requirements": ["puppet-agent"], "files": ["absent/files/x"]},
            {"name": "other.x", "requirements": ["shell", "x"]},
            {"name": "pick.sh", "requirements": ["shell"], "files": ["helper/lib/", "app/files/empty"]},
        ]);
        let script = "#!/bin/sh\ncd \"$PT__installdir\" && stat -c %a . && find * -type f | sort && \
                      helper/lib/deep/tool && cat \"app/files/it's\" app/files/empty";
        add_task(
            &fleet.site,
            "pick",
            &json!({"implementations": implementations, "files": ["app/files/it's"]}),
            script,
        );
        for (name, text) in [
            ("app/tasks/other.x", "#!/absent\necho other"),
            ("app/files/it's", "a\0b"),
            ("app/files/empty", ""),
            ("app/files/unlisted", "no"),
            ("helper/lib/deep/tool", "#!/bin/sh\necho tool"),
        ] {
            fleet.site.write(&format!("modules/{name}"), text);
        }
        let listing = "700\napp/files/empty\napp/files/it's\napp/tasks/pick.sh\nhelper/lib/deep/tool\ntool\na\0b";
        assert_eq!(row(task(fleet, "app::pick", &[]), 0)["value"]["_output"], listing);
        task(fleet, "app::pick", &["--feature=x"]).exits(4).says("/absent");
        let other = task(fleet, "app::pick", &["--feature=x", "--interpreter=.x=/bin/sh"]);
        assert_eq!(row(other, 0)["value"]["_output"], "other\n");
        assert_eq!((fleet.count("tmp"), fleet.count("cache")), (0, 0));

        std::fs::remove_dir(fleet.host.path("tmp")).unwrap();
        task(fleet, "app::pick", &[]).exits(4).says("could not write the task's files");
    });
}

#[test]
fn a_task_fails_by_its_exit_code_or_its_error() {
    with_fleet(|fleet| {
        fleet.site.write("modules/app/tasks/say", "printf \"$PT_text\"; exit $PT_code");
        let say = |text: &str, code: u8| {
            let arguments = json!({"text": text, "code": code}).to_string();
            row(task(fleet, "app::say", &["-a", &arguments]), 4)
        };
        let own = say(r#"{"_error": {"msg": "no good", "kind": "app/bad"}, "a": 1}"#, 0);
        assert_eq!(own["error"], "no good");
        assert_eq!(own["value"], json!({"_error": {"msg": "no good", "kind": "app/bad", "details": {}}, "a": 1}));
        let plain = say("[1]", 3)["value"].take();
        assert!(plain["_output"] == "[1]" && plain["_error"]["details"]["exit_code"] == 3, "{plain}");
        assert_eq!(say(r#"{"_error": "text"}"#, 0)["value"]["_error"]["kind"], "bolt/invalid-task-error");
        assert_eq!(say(r"\377", 0)["error"], "the task's output is not UTF-8 text");
        let shown = fleet.push(&["web1", "-t", "app::say", "-a", r#"{"text": "{\"a\": 1}", "code": 2}"#]).exits(4);
        shown.says("web1:\n  {\n    \"a\": 1\n  }\n  error: the task exited with 2\n");
    });
}

#[test]
fn a_sensitive_parameter_is_in_no_output_command_line_or_file() {
    with_fleet(|fleet| {
        let script = "#!/bin/sh\n{ cat /proc/[0-9]*/cmdline 2>&-; find $TMPDIR -type f -exec cat {} +; } >$ROOT/seen\n\
                      cat >&2; echo \"$PT_key\" >&2; echo '{\"_sensitive\": \"token\"}'";
        let metadata = json!({"parameters": {"key": {"type": "String[8]", "sensitive": true}}});
        add_task(&fleet.site, "init", &metadata, script);
        fleet.site.write("arguments", r#"key='hun"ter2!'"#);
        let hidden = task(fleet, "app", &["-a", "@arguments", "--debug"]).never_says("ter2").never_says("token");
        assert_eq!(row(hidden, 0)["stderr"], "{\"key\":\"[hidden]\",\"_task\":\"app\"}[hidden]\n");
        let seen = fleet.site.read("seen");
        assert!(seen.contains("ssh_config") && !seen.contains("ter2!"));
        task(fleet, "app", &["-a", "@arguments", "--show-secrets"]).exits(0).says("ter2").says("token");
        task(fleet, "app", &["-a", "key=ter2"]).exits(1).says("expects String[8]").never_says("ter2");
    });
}

#[test]
fn a_task_that_cannot_run_is_refused_before_any_connection() {
    let site = Site::new(&[("puppet.conf", "modulepath = $ROOT/modules")]);
    let refused = |name: &str, more: &[&str], reason: &str| {
        let outcome = site.kukla(&["push", "web1", "-t", name]).env("PATH", "").args(more).run();
        assert_eq!(outcome.exits(1).says(reason).stdout, "");
    };
    add_task(&site, "typed", &json!({"parameters": {"action": {"type": "Enum[start, stop]"}}}), MIRROR);
    refused("app::typed", &[], "needs the parameter `action`");
    refused("app::typed", &["-a", "action=jump"], "the parameter `action` expects Enum['start', 'stop']");
    refused("app::typed", &["-a", "action=stop other=1"], "no parameter `other`; it has action");
    refused("app::typed", &["-a", "action=stop _noop=true"], "reserved");
    refused("app::typed", &["-a", "action=stop", "--noop"], "does not support noop");
    refused("app::typd", &[], "did you mean `app::typed`");
    refused("app::../tasks/typed", &[], "there is no task");
    refused("apps", &[], "there is no module `apps`");
    for (metadata, reason) in [
        (json!({"parameters": {"a": {"type": "Nonsense["}}}), "the type of its parameter `a` is wrong"),
        (json!({"parameters": []}), "odd.json"),
        (json!({"remote": true}), "remote task"),
        (json!({"input_method": "powershell"}), "PowerShell"),
        (json!({"implementations": [{"name": "odd.sh", "requirements": ["puppet-agent"]}]}), "needs puppet-agent"),
        (json!({"implementations": [{"name": "../tasks/odd.sh"}]}), "has no ../tasks/odd.sh"),
        (json!({"files": ["app/files/../../../puppet.conf"]}), "is not in a module's"),
        (json!({"files": ["app/files/absent"]}), "it needs `app/files/absent`"),
        (json!({"files": ["app/tasks"]}), "must end with a slash"),
    ] {
        add_task(&site, "odd", &metadata, MIRROR);
        refused("app::odd", &[], reason);
    }
    add_task(&site, "odd", &json!({}), MIRROR);
    refused("app::odd", &["-a", r#"{"a;b": 1}"#], "cannot be the name of an environment variable");
    site.write("modules/app/tasks/odd.rb", "");
    refused("app::odd", &[], "to choose from odd.rb and odd.sh");
}

#[test]
fn a_task_of_a_real_module_runs() {
    require("puppet");
    let modules = real_modules();
    with_fleet(|fleet| {
        std::fs::create_dir(fleet.site.path("modules")).unwrap();
        symlink(modules.join("postgresql"), fleet.site.path("modules/postgresql")).unwrap();
        fleet.host.write("bin/psql", "#!/bin/sh\necho \"$PGPASSWORD\" >$ROOT/password; echo \"$@\"");
        let more = ["-a", "sql='SELECT 1' database=shop password=hunter2 port=5433"];
        let status = row(task(fleet, "postgresql::sql", &more), 0)["value"]["status"].to_string();
        assert!(["SELECT 1", "shop", "5433"].iter().all(|word| status.contains(word)), "{status}");
        assert_eq!(fleet.host.read("password"), "hunter2\n");
    });
}
