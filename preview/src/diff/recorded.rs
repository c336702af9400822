//! Catalogs that Puppet made, from files.

use std::path::Path;

use anyhow::{Result, anyhow};
use kukla_model::catalog::Catalog;
use kukla_system::disk;

/// Puppet prints its log before a catalog, and its v4 route wraps one, as Puppet 3 always does.
pub fn read(path: &Path) -> Result<Catalog> {
    let text = disk::require(path)?;
    let lines = text.trim_start_matches('\u{feff}').split_inclusive('\n');
    let json: String = lines.skip_while(|line| !line.trim_start().starts_with('{')).collect();
    let parse = || {
        let mut data: serde_json::Value = serde_json::from_str(&json)?;
        let wrapped = ["catalog", "data"].iter().find_map(|key| data.get_mut(key).map(serde_json::Value::take));
        serde_json::from_value(wrapped.unwrap_or(data))
    };
    // serde quotes the value that it could not use, which may be a secret.
    parse().map(as_sent).map_err(|_| anyhow!("{} is not a catalog in Puppet's JSON", path.display()))
}

/// An agent caches the main class under another title, and the main stage without its name.
fn as_sent(mut catalog: Catalog) -> Catalog {
    let mut resources = catalog.resources.iter_mut();
    let Some(main) = resources.find(|it| it.type_name == "Class" && it.title == "Main") else { return catalog };
    main.title = "main".into();
    for stage in catalog.resources.iter_mut().filter(|it| it.type_name == "Stage" && it.title == "main") {
        stage.parameters.insert("name".into(), "main".into());
    }
    for end in catalog.edges.iter_mut().flat_map(|edge| [&mut edge.source, &mut edge.target]) {
        if *end == "Class[Main]" {
            *end = "Class[main]".into();
        }
    }
    catalog
}
