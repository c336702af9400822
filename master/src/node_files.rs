//! The files in which Puppet Server keeps each node's facts and classification. kukla never reads them, but
//! classifiers such as Foreman's do.

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kukla_compiler::node::Node;
use kukla_model::facts::Facts;
use kukla_model::settings::{FileFormat, Settings};
use kukla_model::{Str, Value};
use kukla_ruby::format::{YamlLayout, to_yaml};
use kukla_system::disk;

const OWNER_AND_GROUP: u32 = 0o660;

struct Kind {
    folder: &'static str,
    ruby_class: &'static str,
}

const FACTS: Kind = Kind { folder: "facts", ruby_class: "Puppet::Node::Facts" };
const NODE: Kind = Kind { folder: "node", ruby_class: "Puppet::Node" };

pub fn write_facts(settings: &Settings, name: &Str, values: &Value) {
    for format in settings.facts_files() {
        let Facts { timestamp, expiration, .. } = Facts::new(name.clone(), Value::Undef);
        let [timestamp, expiration] = [timestamp, expiration].map(|time| time.map(|it| format!("{it:.9}")).into());
        let fields = [
            ("name", name.clone().into()),
            ("values", values.clone()),
            ("timestamp", timestamp),
            ("expiration", expiration),
        ];
        FACTS.write(settings, format, name, &Value::hash_of(fields));
    }
}

pub fn write_node(settings: &Settings, node: &Node, environment: &str) {
    let Some(format) = settings.node_file() else { return };
    let facts = node.facts.as_hash().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone()));
    let parameters = facts.chain(node.parameters.iter().map(|(name, value)| (name.clone().into(), value.clone())));
    let classes = node.classes.iter().map(|(name, given)| (name.clone(), Value::hash_of(given.clone())));
    let fields = [
        ("name", node.name.clone().into()),
        ("environment", environment.into()),
        ("classes", Value::hash_of(classes)),
        ("parameters", Value::hash_of(parameters)),
    ];
    NODE.write(settings, format, &node.name, &Value::hash_of(fields));
}

impl Kind {
    /// A catalog does not depend on the file, so the node still gets one.
    fn write(&self, settings: &Settings, format: FileFormat, name: &str, document: &Value) {
        if let Err(error) = self.try_write(settings, format, name, document) {
            tracing::error!(node = name, "the {} file for classifiers is out of date: {error:#}", self.folder);
        }
    }

    fn try_write(&self, settings: &Settings, format: FileFormat, name: &str, document: &Value) -> Result<()> {
        ensure!(!name.contains('/'), "the node's name cannot be that of a file");
        let (root, extension, text) = match format {
            FileFormat::Json => (&settings.server_datadir, "json", serde_json::to_string(document)?),
            FileFormat::Yaml => {
                let tag = format!("--- !ruby/object:{}", self.ruby_class);
                (&settings.yamldir, "yaml", to_yaml(document, YamlLayout::default())?.replacen("---", &tag, 1))
            }
        };
        let path = root.join(self.folder).join(format!("{name}.{extension}"));
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        let existing = path.ancestors().nth(missing.len() + 1).context("no folder of its path exists")?;
        let owner = fs::metadata(existing)?;
        disk::write_unsynced(&path, text, OWNER_AND_GROUP)?;
        // Under a master that runs as root, a classifier may drop to the user who owns the folder.
        if fs::symlink_metadata(&path)?.uid() == 0 && owner.uid() != 0 {
            for made in missing.into_iter().chain([&*path]) {
                lchown(made, Some(owner.uid()), Some(owner.gid()))?;
            }
        }
        Ok(())
    }
}
