//! Files as editors and people save them.

use serde_json::Value;

use crate::support::{Outcome, Run, Site};

const FILES: [(&str, &str); 9] = [
    (
        "puppet.conf",
        "[main]\n  # réglages\n  modulepath = $confdir/my modules\n  storeconfigs = false\n  compatibility = 7\n",
    ),
    ("hiera.yaml", "version: 5\nhierarchy:\n  - name: é\n    paths: ['%{facts.site}.yaml', common.yaml]\n"),
    ("data/São Paulo.yaml", "# café\nshop::owner: José\n"),
    ("facts.yaml", "# café\nsite: São Paulo\n"),
    ("manifests/site.pp", "# café\nimport 'more nodes/*.pp'\n"),
    ("manifests/more nodes/web.pp", "node 'web1' {\n  include shop # é\n}\n"),
    (
        "my modules/shop/manifests/init.pp",
        "class shop(\n  String $owner,\n) {\n  notify { 'é':\n  message => [epp('shop/a.epp'), template('shop/a.erb')] }\n}\n",
    ),
    ("my modules/shop/templates/a.epp", "<%# é -%>\nde <%= $shop::owner -%>\n"),
    ("my modules/shop/templates/a.erb", "<%# é -%>\nà <%= @owner -%>\n"),
];

fn compile(site: &Site) -> Outcome {
    site.kukla(&["compile", "web1", "--facts=facts.yaml", "--format=json"]).run()
}

fn message(site: &Site) -> Value {
    crate::store::resources(&compile(site).exits(0).json(), "Notify")[0]["parameters"]["message"].clone()
}

#[test]
fn line_ends_marks_and_tabs_change_nothing() {
    let savings: [fn(&str, &str) -> String; 5] = [
        |_, text| text.into(),
        |_, text| text.replace('\n', "\r\n"),
        |_, text| format!("\u{feff}{text}"),
        |_, text| text.trim_end().into(),
        // YAML forbids indenting with tabs.
        |name, text| if name.ends_with(".yaml") { text.into() } else { text.replace("  ", "\t") },
    ];
    for save in savings {
        let site = Site::new(&[]);
        for (name, text) in &FILES {
            site.write(name, &save(name, text));
        }
        assert_eq!(message(&site), serde_json::json!(["de José", "à José"]));
    }
}

#[test]
fn a_file_in_latin_1_is_named_with_its_line() {
    for (name, text) in FILES {
        let site = Site::new(&FILES);
        let (first, rest) = text.split_once('\n').unwrap();
        let bytes = [first.as_bytes(), b"\n# caf\xe9\n", rest.as_bytes()].concat();
        std::fs::write(site.path(name), bytes).unwrap();
        compile(&site).exits(1).says("UTF-8").says(&format!("{}:2", name.rsplit('/').next().unwrap()));
    }
}

#[test]
fn a_hosts_file_may_come_from_any_editor() {
    let ssh = "#!/bin/sh\necho no route >&2\nexit 255";
    let site =
        Site::new(&[("manifests/site.pp", ""), ("bin/ssh", ssh), ("my hosts", "\u{feff}web1\t# café\r\n\r\nweb2")]);
    let push = || site.kukla(&["push", "--hosts-file", "my hosts"]).env("PATH", site.path("bin")).run().exits(1);
    let table = push().stdout;
    let hosts: Vec<_> = table.lines().skip(1).map(|row| row.split_whitespace().take(2).collect::<Vec<_>>()).collect();
    assert_eq!(hosts, [["web1", "unreachable"], ["web2", "unreachable"]]);
    std::fs::write(site.path("my hosts"), b"web1\n# caf\xe9\n").unwrap();
    push().says("my hosts:2 is not UTF-8");
}

#[test]
fn a_comment_after_a_setting_is_named_as_the_cause() {
    let site = Site::new(&FILES);
    site.write("puppet.conf", "modulepath = $confdir/my modules # ours\n");
    compile(&site).exits(1).says("puppet.conf:1: the `#` and what follows are part of `modulepath`");
}
