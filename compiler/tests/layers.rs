//! The compiler's folders import each other in one direction only.

use std::path::Path;

/// Each may use only those before it. `types` is a part of `values`.
const LAYERS: [&str; 9] = ["syntax", "values", "resolve", "loader", "catalog", "hiera", "bridge", "eval", "functions"];

#[test]
fn no_folder_imports_one_above_it() {
    let paths = regex::Regex::new(r"\bcrate::(\{[^;]*\}|\w+)").unwrap();
    let words = regex::Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let mut faults = Vec::new();
    for (level, layer) in LAYERS.iter().enumerate() {
        let mut waiting = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)];
        while let Some(path) = waiting.pop() {
            if path.is_dir() {
                waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                continue;
            }
            let text = std::fs::read_to_string(&path).unwrap();
            for import in paths.captures_iter(&text) {
                let names = words.captures_iter(&import[1]).map(|word| word[1].replace("types", "values"));
                let above = names.filter(|name| LAYERS[level + 1..].contains(&name.as_str()));
                faults.extend(above.map(|name| format!("{} imports {name}", path.display())));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}
