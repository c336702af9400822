//! The mounts that `fileserver.conf` declares.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::{Map, text_file};

#[derive(Default)]
pub struct Mounts {
    /// Each is for [`expand`].
    pub patterns: Map<String, String>,
    pub access: Vec<AccessLine>,
}

/// A line such as `allow *.example.com`, which counts only in Puppet 3.
pub struct AccessLine {
    pub mount: Option<String>,
    pub number: usize,
    pub word: String,
    pub value: String,
}

impl Mounts {
    /// A file that does not exist declares none.
    pub fn read(path: &Path) -> Result<Self> {
        let file = path.display();
        let mut declared = Self::default();
        let mut mount = None;
        for (number, line) in (1..).zip(text_file::read(path)?.unwrap_or_default().lines()) {
            let line = line.split('#').next().unwrap_or_default().trim();
            let (word, value) =
                line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
            match (word, value) {
                ("", _) => {}
                ("path", path) if path.starts_with('/') => {
                    let mount =
                        mount.clone().with_context(|| format!("{file}:{number}: `path` comes before any [mount]"))?;
                    declared.patterns.insert(mount, path.into());
                }
                ("allow" | "allow_ip" | "deny" | "deny_ip", _) => {
                    declared.access.push(AccessLine {
                        mount: mount.clone(),
                        number,
                        word: word.into(),
                        value: value.into(),
                    });
                }
                _ => match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                    Some(name) => mount = Some(name.to_owned()),
                    None => bail!("{file}:{number}: expected `[mount]` or `path /absolute/path`"),
                },
            }
        }
        Ok(declared)
    }
}

/// Puts a node's name, host and domain in place of `%H`, `%h` and `%d`. `None` if one is needed and is not plain.
pub fn expand(pattern: &str, node: Option<&str>) -> Option<PathBuf> {
    let names = node.map(|node| (node, node.split_once('.').unwrap_or((node, node))));
    let (mut path, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        let name = match (character == '%').then(|| characters.next()).flatten() {
            Some('H') => names.map(|(whole, _)| whole),
            Some('h') => names.map(|(_, (host, _))| host),
            Some('d') => names.map(|(_, (_, domain))| domain),
            other => {
                path.extend([character].into_iter().chain(other.filter(|&next| next != '%')));
                continue;
            }
        };
        path.push_str(name.filter(|name| !name.is_empty() && !name.starts_with('.') && !name.contains('/'))?);
    }
    Some(path.into())
}
