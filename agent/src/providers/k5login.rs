//! `k5login`: the principals that may log in as a user.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use kukla_model::{Str, Value};

use super::attributes::absolute;
use super::{Attributes, Prepared, Type, presence};
use crate::disk::{self, Entry, Permissions};
use crate::transaction::{Identity, Property, Provider, System};

pub static TYPE: Type = Type {
    name: "K5login",
    summary: "Manages a `.k5login` file.",
    attributes: "ensure mode path principals",
    providers: &["k5login"],
    prepare,
    instances: None,
};

struct K5login {
    path: PathBuf,
    ensure: &'static str,
    principals: Option<Vec<Str>>,
    mode: u32,
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    let mode = attributes.text("mode").unwrap_or_else(|| "644".into());
    let bits = u32::from_str_radix(&mode, 8).ok().filter(|&bits| bits <= 0o7777);
    Ok(Box::new(K5login {
        path: absolute("path", attributes.name("path"))?.as_str().into(),
        ensure: attributes.presence(&[])?.unwrap_or("present"),
        principals: attributes.has("principals").then(|| attributes.list("principals")),
        mode: bits.with_context(|| format!("`{mode}` is not a file mode"))?,
    }))
}

impl Provider for K5login {
    fn read(&mut self, _: &System) -> Result<Vec<Property>> {
        let content = disk::read_file(&self.path)?;
        let mut properties = vec![Property::new("ensure", presence(content.is_some()), self.ensure)];
        if let Some(content) = content {
            let current = Value::array(String::from_utf8_lossy(&content).lines());
            properties.push(Property::new("principals", current, self.principals.clone().map(Value::array)));
            let mode = self.path.metadata()?.mode() & 0o7777;
            properties.push(Property::new("mode", format!("{mode:o}"), format!("{:o}", self.mode)));
        }
        Ok(properties)
    }

    fn write(&mut self, property: &Property, _: &System) -> Result<()> {
        let permissions = Permissions { mode: Some(self.mode), ..Permissions::default() };
        if self.ensure == "absent" {
            Entry::at(&self.path)?.remove()
        } else if property.name == "mode" {
            Entry::following(&self.path)?.set_permissions(permissions)
        } else {
            let lines: String = self.principals.iter().flatten().flat_map(|name| [name.as_str(), "\n"]).collect();
            disk::rewrite_file(&self.path, lines.as_bytes(), permissions)
        }
    }

    fn name(&self) -> Option<Str> {
        Some("k5login".into())
    }

    fn identity(&self) -> Option<Identity> {
        self.path.to_str().map(Identity::from)
    }
}
