//! Reads a file's state.

use std::fs::Metadata;
use std::io::{Read, Seek};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use anyhow::{Context, Result};
use jiff::Timestamp;
use kukla_model::file_mode::Mode;
use kukla_model::report::Level;
use kukla_model::{Map, Str, Value};

use super::{Ensure, File, selinux};
use crate::transaction::{Property, System};
use crate::{accounts, checksum, disk};

/// Larger files are not compared line by line.
const MAX_DIFF_BYTES: u64 = 4 << 20;
/// After this, a diff settles for being longer than it need be.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_secs(2);

/// The owners, groups and mode that are asked for, by the resource or through `source_permissions`.
pub struct Access {
    pub owners: Vec<Str>,
    pub groups: Vec<Str>,
    pub modes: Vec<Mode>,
}

impl File {
    pub(super) fn stat(&self) -> Result<Option<Metadata>> {
        let stat = if self.policy.follow_links { self.path.metadata() } else { self.path.symlink_metadata() };
        disk::if_exists(stat).with_context(|| format!("could not look at {}", self.path.display()))
    }

    pub(super) fn properties(&self, system: &System) -> Result<Vec<Property>> {
        let stat = self.stat()?;
        let ensure = self.ensure_property(stat.as_ref(), system)?;
        let Some(stat) = stat.filter(|_| !ensure.differs()) else {
            // `ensure` alone will be written, but later drift is judged against the content that comes with it.
            let content = Property::new("content", Value::Undef, self.desired_checksum(system)?);
            return Ok(vec![ensure, Property { sensitive: self.policy.is_sensitive, ..content }]);
        };
        let mut properties = vec![ensure];
        let has_content = self.ensure.map_or(stat.is_file(), |ensure| matches!(ensure, Ensure::File | Ensure::Present));
        if self.policy.replace && has_content {
            properties.extend(self.content_property(&stat, system)?);
        }
        if let Some(target) = self.target.as_ref().filter(|_| self.recursion.is_none()) {
            let current = self.path.read_link().map_or("notlink".into(), |current| disk::title_of(&current));
            let is_kept = !self.policy.replace && self.path.exists();
            properties.push(Property {
                satisfied: is_kept.then_some(true),
                ..Property::new("target", current, disk::title_of(target))
            });
        }
        let access = self.access(false);
        properties.extend(owner_property(&access.owners, stat.uid(), system));
        properties.extend(group_property(&access.groups, stat.gid(), system));
        properties.extend(mode_property(&access.modes, &stat)?);
        properties.extend(self.policy.label.properties(&self.path, system)?);
        Ok(properties)
    }

    fn ensure_property(&self, stat: Option<&Metadata>, system: &System) -> Result<Property> {
        let mut property = Property::new("ensure", stat.map_or("absent", kind), self.ensure.map(Ensure::word));
        if stat.is_some() && (!self.policy.replace || self.ensure == Some(Ensure::Present)) {
            property.satisfied = Some(true);
        }
        if property.differs() {
            property.event = Some(match self.ensure {
                Some(Ensure::Absent) => "file_removed".into(),
                Some(Ensure::Directory) => "directory_created".into(),
                Some(Ensure::Link) => "link_created".into(),
                _ => "file_created".into(),
            });
            if matches!(self.ensure, Some(Ensure::File | Ensure::Present)) {
                property.message = self.desired_checksum(system)?.map(|sum| format!("defined content as '{sum}'"));
                property.sensitive = self.policy.is_sensitive;
            }
        }
        Ok(property)
    }

    pub(super) fn desired_checksum(&self, system: &System) -> Result<Option<String>> {
        let checksum_type = self.policy.checksum_type(system);
        let announced = self.found.as_ref().and_then(|found| found.checksum());
        Ok(match (self.policy.bytes(), &self.policy.checksum_value) {
            (None, _) if announced.is_none() && !self.is_pinned() => None,
            (_, Some(value)) => Some(format!("{{{checksum_type}}}{value}")),
            (Some(bytes), None) => Some(checksum::of_bytes(checksum_type, bytes)?),
            (None, None) => announced.map(String::from),
        })
    }

    fn content_property(&self, stat: &Metadata, system: &System) -> Result<Option<Property>> {
        let Some(desired) = self.desired_checksum(system)? else { return Ok(None) };
        if !stat.is_file() {
            system.log(
                Level::Warning,
                format!("`ensure` is `present` and this is a {}, so it gets no content", kind(stat)),
            );
            return Ok(None);
        }
        let mut file = self.open()?;
        let current = if self.policy.checksum_value.is_none() && self.has_own_content(&mut file, stat)? {
            desired.clone()
        } else {
            checksum::of_file(checksum::split(&desired).map_or("none", |(name, _)| name), &file)?
        };
        let is_current = checksum::is_current(&current, &desired);
        let mut property = Property::new("content", current, desired).satisfied_if(is_current);
        property.sensitive = self.policy.is_sensitive;
        if !is_current && self.policy.show_diff && system.context.options.show_diff {
            property.diff = Some(self.diff(system).unwrap_or_else(|error| format!("No diff: {error:#}")));
        }
        Ok(Some(property))
    }

    /// Comparing with inline content is cheaper than hashing the file.
    fn has_own_content(&self, file: &mut std::fs::File, stat: &Metadata) -> Result<bool> {
        let Some(wanted) = self.policy.bytes().filter(|wanted| wanted.len() as u64 == stat.len()) else {
            return Ok(false);
        };
        let mut content = vec![0; wanted.len()];
        let is_same = file.read_exact(&mut content).is_ok() && content == wanted;
        if !is_same {
            file.rewind()?;
        }
        Ok(is_same)
    }

    /// A pipe that was swapped in cannot make this wait.
    fn open(&self) -> Result<std::fs::File> {
        let no_follow = if self.policy.follow_links { 0 } else { nix::libc::O_NOFOLLOW };
        let file = std::fs::File::options().read(true).custom_flags(nix::libc::O_NONBLOCK | no_follow).open(&self.path);
        file.with_context(|| format!("could not read {}", self.path.display()))
    }

    fn diff(&self, system: &System) -> Result<String> {
        let text = |from: &mut dyn Read| {
            let mut bytes = Vec::new();
            from.take(MAX_DIFF_BYTES).read_to_end(&mut bytes)?;
            let is_text = (bytes.len() as u64) < MAX_DIFF_BYTES && !bytes.contains(&0);
            String::from_utf8(bytes).ok().filter(|_| is_text).context("the file is binary or very large")
        };
        let old = text(&mut crate::files::open(&self.path)?)?;
        let new = match self.source(system)? {
            Some(found) => text(&mut super::source::open(&found.source, system)?)?,
            None => text(&mut self.policy.bytes().unwrap_or_default())?,
        };
        let name = self.path.to_string_lossy();
        Ok(similar::TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_lines(&old, &new)
            .unified_diff()
            .header(&name, &name)
            .to_string())
    }

    pub(super) fn access(&self, is_new: bool) -> Access {
        let policy = &self.policy;
        let mut access =
            Access { owners: policy.owners.clone(), groups: policy.groups.clone(), modes: policy.modes.clone() };
        let uses_source =
            policy.source_permissions == "use" || (policy.source_permissions == "use_when_creating" && is_new);
        if let Some(found) = self.found.as_ref().filter(|_| uses_source) {
            access.modes.extend(policy.modes.is_empty().then_some(Mode::Numeric(found.metadata.mode)));
            for (names, id) in [(&mut access.owners, found.metadata.owner), (&mut access.groups, found.metadata.group)]
            {
                if names.is_empty() && accounts::is_root() {
                    names.push(id.to_string().into());
                }
            }
        }
        access
    }

    pub(super) fn describe(&self, system: &System) -> Result<Map<Str, Value>> {
        let Some(stat) = self.stat()? else { return Ok(Map::from_iter([("ensure".into(), "absent".into())])) };
        let time = |seconds| Timestamp::from_second(seconds).map(|time| time.strftime("%F %T +0000").to_string());
        let content = stat.is_file().then(|| checksum::of_file(self.policy.checksum_type(system), &self.open()?));
        let target = self.path.read_link().ok().map(|target| target.to_string_lossy().into_owned());
        let state: [(&str, Value); 9] = [
            ("ensure", kind(&stat).into()),
            ("content", content.transpose()?.into()),
            ("ctime", time(stat.ctime())?.into()),
            ("group", stat.gid().into()),
            ("mode", octal(stat.mode()).into()),
            ("mtime", time(stat.mtime())?.into()),
            ("owner", stat.uid().into()),
            ("target", target.into()),
            ("type", kind(&stat).into()),
        ];
        Ok(state.into_iter().chain(selinux::describe(&self.path)).map(|(name, value)| (name.into(), value)).collect())
    }
}

fn mode_property(wanted: &[Mode], stat: &Metadata) -> Result<Option<Property>> {
    let wanted = wanted.iter().filter(|_| !stat.is_symlink()).map(|mode| mode.applied(stat.mode(), stat.is_dir()));
    let (wanted, current) = (wanted.collect::<Result<Vec<_>>>()?, stat.mode() & 0o7777);
    let desired = wanted.iter().find(|&&mode| mode == current).or(wanted.first());
    Ok(desired.map(|&desired| Property::new("mode", octal(current), octal(desired))))
}

fn owner_property(wanted: &[Str], current: u32, system: &System) -> Option<Property> {
    let matching = wanted.iter().find(|name| accounts::user_id(name, system).ok() == Some(current));
    let property = ownership("owner", wanted, matching, || {
        accounts::user(&current.to_string()).map_or(current.to_string(), |user| user.name)
    })?;
    if property.differs() && !accounts::is_root() {
        system.log(Level::Warning, "Only root can change the owner of a file");
        return None;
    }
    Some(property)
}

fn group_property(wanted: &[Str], current: u32, system: &System) -> Option<Property> {
    let matching = wanted.iter().find(|name| accounts::group_id(name, system).ok() == Some(current));
    ownership("group", wanted, matching, || {
        accounts::group(&current.to_string()).map_or(current.to_string(), |group| group.name)
    })
}

/// A name that does not exist merely differs here, since under noop the resource that makes it has not run.
fn ownership(name: &str, wanted: &[Str], matching: Option<&Str>, current: impl FnOnce() -> String) -> Option<Property> {
    let desired = matching.or(wanted.first())?;
    let current = matching.cloned().unwrap_or_else(|| current().into());
    Some(Property::new(name, current, desired.clone()).satisfied_if(matching.is_some()))
}

fn kind(stat: &Metadata) -> &'static str {
    match stat.file_type() {
        kind if kind.is_file() => "file",
        kind if kind.is_dir() => "directory",
        kind if kind.is_symlink() => "link",
        kind if kind.is_fifo() => "fifo",
        kind if kind.is_socket() => "socket",
        kind if kind.is_block_device() => "blockSpecial",
        _ => "characterSpecial",
    }
}

fn octal(mode: u32) -> String {
    format!("{:04o}", mode & 0o7777)
}
