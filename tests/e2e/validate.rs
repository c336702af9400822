//! `kukla validate`.

use crate::support::{Run, Site, real_modules};

fn broken_site() -> Site {
    Site::new(&[
        ("code/environments/production/manifests/site.pp", "$1 = 1\n$::a = { b => 1, b => 2 }\n"),
        ("code/environments/production/modules/a/manifests/init.pp", "class b { }\n"),
        ("code/environments/production/modules/a/templates/t.epp", "text\n<%= $a\n"),
        ("code/environments/production/modules/a/files/not code.pp", "{"),
    ])
}

#[test]
fn every_fault_of_a_site_is_reported_in_one_run() {
    let outcome = broken_site().kukla(&["validate"]).run().exits(1).says("checked 3 files: 4 errors, 1 warning");
    outcome.says("site.pp:1:1").says("site.pp:2:1").says("t.epp:2:1").says("`b` does not belong in this file");
}

#[test]
fn syntax_only_judges_each_file_by_itself() {
    let module = "code/environments/production/modules/a";
    let report = broken_site().kukla(&["validate", "--syntax-only", "--format", "json", module]).run().exits(1).json();
    assert_eq!(report["files"], 2);
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(finding["file"], format!("{module}/templates/t.epp"));
    assert_eq!(finding["line"], 2);
}

#[test]
fn a_missing_file_is_an_error() {
    Site::new(&[]).kukla(&["validate", "absent.pp"]).run().exits(1).says("there is no file absent.pp");
}

#[test]
fn the_real_modules_are_accepted() {
    let Some(modules) = real_modules() else { return };
    Site::new(&[]).kukla(&["validate", "--syntax-only", modules.to_str().unwrap()]).run().exits(0).says(" 0 errors");
}
