//! The pages of the manual that are generated from the code.

use std::path::Path;

/// Checks that `docs/NAME` holds this text, or writes it there under `KUKLA_UPDATE_DOCS=1`.
#[track_caller]
pub fn assert_page_is_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name);
    if std::env::var_os("KUKLA_UPDATE_DOCS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|page| page == text);
    assert!(is_current, "docs/{name} is out of date; run `KUKLA_UPDATE_DOCS=1 cargo test page_is_current`");
}
