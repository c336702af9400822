//! The keys that a file of Hiera's data sets and reads, and the classes that it lists.

use kukla_model::yaml;

use super::{Outline, Role};

pub fn scan(outline: &mut Outline, text: &str) {
    let names = |pattern: &'static regex::Regex| pattern.captures_iter(text).filter_map(|found| found.get(1));
    match yaml::load_with_symbols(text).ok().filter(|document| !document.keys.is_empty()) {
        Some(document) => {
            for (key, range) in document.keys {
                let start = range.start + text.get(range.clone()).and_then(|it| it.find(&*key)).unwrap_or_default();
                outline.add(Role::Key, &key, start..range.end.min(start + key.len()).max(start), true);
            }
        }
        None => {
            for key in names(pattern!(r#"(?m)^['"]?(\w[\w.-]*(?:::[\w.-]+)*)"#)) {
                outline.add(Role::Key, key.as_str(), key.range(), true);
            }
        }
    }
    for key in names(pattern!(r#"%\{(?:lookup|hiera|alias)\(\\?['"]+([\w:-]+)"#)) {
        outline.add(Role::Key, key.as_str(), key.range(), false);
    }
    for class in names(pattern!(r#"(?mR)^ *- +['"]?([a-z]\w*(?:::\w+)+)['"]? *(?:#.*)?$"#)) {
        outline.add(Role::Class, class.as_str(), class.range(), false);
    }
}
