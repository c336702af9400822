//! `filebucket`: where files are kept, by checksum, before they are replaced.

use std::io::Seek;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_model::report::Level;
use kukla_model::{Str, Value};

use super::{Attributes, Inert, Type};
use crate::checksum;
use crate::disk::{self, Entry, Permissions, Staged};
use crate::transaction::{Index, System};

pub static TYPE: Type = Type {
    name: "Filebucket",
    summary: "Names a folder, or a master, that keeps the old content of files.",
    attributes: "path port server",
    providers: &[],
    prepare: |attributes, _| Ok(Bucket::new(attributes).map(|_| Box::new(Inert))?),
    instances: None,
};

#[derive(Clone)]
pub enum Bucket {
    /// Without a path, `clientbucketdir`.
    Local(Option<Str>),
    Remote {
        server: Option<Str>,
        port: Option<u16>,
    },
}

impl Bucket {
    pub fn named(name: &str, catalog: &Index) -> Result<Self> {
        let declared = catalog.get("Filebucket", name);
        ensure!(declared.is_some() || name == "puppet", "there is no filebucket `{name}`");
        declared.map_or(Ok(Self::Local(None)), |declared| Self::new(Attributes::of(declared)))
    }

    fn new(attributes: Attributes) -> Result<Self> {
        Ok(match attributes.get("path") {
            Some(Value::Bool(false)) => {
                Self::Remote { server: attributes.text("server"), port: attributes.number("port")? }
            }
            _ => Self::Local(attributes.absolute_path("path")?),
        })
    }

    pub fn store(&self, entry: &Entry, system: &System) -> Result<()> {
        let options = &system.context.options;
        let mut file = entry.open()?;
        let checksum = checksum::of_file(options.digest(), &file)?;
        let (kind, sum) = checksum::split(&checksum).context("a checksum has no type")?;
        file.rewind()?;
        match self {
            Self::Remote { server, port } => {
                system.context.files.back_up(server.as_deref(), *port, &format!("{kind}/{sum}"), file)?;
            }
            Self::Local(root) => {
                let root = root.as_ref().map_or(options.clientbucketdir.as_path(), |root| Path::new(root.as_str()));
                store_locally(&folder(root, sum)?, file, entry.path())?;
            }
        }
        system.log(Level::Info, format!("Filebucketed {} with sum {sum}", entry.path().display()));
        Ok(())
    }
}

/// Makes `ROOT/9/f/8/6/d/0/8/1/9f86d081...`, as Puppet lays a bucket out.
fn folder(root: &Path, sum: &str) -> Result<PathBuf> {
    use std::os::unix::fs::DirBuilderExt;
    let folder =
        sum.chars().take(8).fold(std::path::absolute(root)?, |path, digit| path.join(digit.to_string())).join(sum);
    std::fs::DirBuilder::new().recursive(true).mode(0o750).create(&folder)?;
    Ok(folder)
}

fn store_locally(folder: &Path, mut content: std::fs::File, origin: &Path) -> Result<()> {
    let entry = Entry::at(&folder.join("contents"))?;
    if entry.kind()?.is_none() {
        let mut staged = Staged::beside(&entry)?;
        std::io::copy(&mut content, &mut staged.file)?;
        staged.drop_acl()?;
        staged.set_permissions(Permissions { mode: Some(0o440), ..Permissions::default() })?;
        staged.commit(&entry)?;
    }
    let (list, origin) = (folder.join("paths"), origin.as_os_str().as_encoded_bytes());
    let known = disk::read_file(&list)?.unwrap_or_default();
    if !known.split(|&byte| byte == b'\n').any(|line| line == origin) {
        kukla_system::disk::write(&list, [&known, origin, b"\n"].concat(), 0o640)?;
    }
    Ok(())
}
