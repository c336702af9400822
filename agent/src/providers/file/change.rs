//! Changes a file. Every step goes through a [`disk::Entry`](Entry), so no planted link can redirect it.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::report::Level;
use kukla_system::command::Command;
use rustix::fs::FileType;

use super::{Backup, Ensure, File};
use crate::accounts;
use crate::disk::{Entry, Permissions, Staged};
use crate::transaction::System;

const NEW_FILE_MODE: u32 = 0o644;
const NEW_FOLDER_MODE: u32 = 0o755;
const SET_GROUP_ID: u32 = 0o2000;

impl File {
    pub(super) fn change(&self, property: &str, system: &System) -> Result<()> {
        match (property, self.ensure) {
            ("ensure", Some(Ensure::Absent)) => return self.remove(system),
            ("ensure", Some(Ensure::Directory)) => self.make_folder(system)?,
            ("ensure", Some(Ensure::Link)) | ("target", _) => self.make_link(system)?,
            ("ensure" | "content", _) => self.make_file(system)?,
            _ => return self.adjust(property, system),
        }
        // As in Puppet, an unknown owner or group fails the resource only after the file has been made without it.
        self.policy.owners.first().map(|name| accounts::user_id(name, system)).transpose()?;
        self.policy.groups.first().map(|name| accounts::group_id(name, system)).transpose().map(drop)
    }

    fn adjust(&self, property: &str, system: &System) -> Result<()> {
        let entry = if self.policy.follow_links { Entry::following(&self.path) } else { Entry::at(&self.path) }?;
        let (access, mut permissions) = (self.access(false), Permissions::default());
        match property {
            "owner" => {
                permissions.owner = access.owners.first().map(|name| accounts::user_id(name, system)).transpose()?
            }
            "group" => {
                permissions.group = access.groups.first().map(|name| accounts::group_id(name, system)).transpose()?
            }
            "mode" => {
                let current = entry.permissions()?.and_then(|current| current.mode).unwrap_or(NEW_FILE_MODE);
                let is_folder = entry.kind()? == Some(FileType::Directory);
                permissions.mode = access.modes.first().map(|mode| mode.applied(current, is_folder)).transpose()?;
            }
            _ => return self.policy.label.apply(&entry),
        }
        entry.set_permissions(permissions)
    }

    /// What a file is to have, given what the one that it replaces has.
    fn permissions(&self, old: Option<Permissions>, kind: FileType, system: &System) -> Result<Permissions> {
        let (access, is_folder) = (self.access(old.is_none()), kind == FileType::Directory);
        let old = old.unwrap_or_default();
        let owner = access.owners.first().filter(|_| accounts::is_root()).map(|name| accounts::user_id(name, system));
        // Puppet gives up at an unknown owner, before it comes to the group.
        let group = access.groups.first().filter(|_| owner.as_ref().is_none_or(Result::is_ok));
        let group = group.map(|name| accounts::group_id(name, system));
        let base = old.mode.unwrap_or(if is_folder { NEW_FOLDER_MODE } else { NEW_FILE_MODE });
        Ok(Permissions {
            owner: owner.and_then(Result::ok).or(old.owner),
            group: group.and_then(Result::ok).or(old.group),
            mode: access
                .modes
                .first()
                .map(|mode| mode.applied(base, is_folder))
                .transpose()?
                .or((!is_folder).then_some(base)),
        })
    }

    /// Nothing is touched until the new content is complete, has its checksum, and has passed `validate_cmd`.
    fn make_file(&self, system: &System) -> Result<()> {
        let entry = Entry::at(&self.path)?;
        let old = if self.policy.follow_links { &Entry::following(&self.path)? } else { &entry };
        let kept = if old.kind()? == Some(FileType::RegularFile) { old.permissions()? } else { None };
        let permissions = self.permissions(kept, FileType::RegularFile, system)?;
        let mut staged = match &self.policy.staging_location {
            Some(folder) => Staged::beside(&Entry::at(&Path::new(folder.as_str()).join("staged"))?)?,
            None => Staged::to_replace(&entry)?,
        };
        match self.source(system)? {
            Some(found) => found.download(self.desired_checksum(system)?.as_deref(), &mut staged.file, system)?,
            None => staged.file.write_all(self.policy.bytes().unwrap_or_default())?,
        }
        match kept {
            Some(_) => staged.inherit_attributes(&old.open()?)?,
            None => staged.inherit_label(old)?,
        }
        staged.set_permissions(permissions)?;
        self.policy.label.apply_to_staged(&staged, &self.path)?;
        self.validate(staged.path())?;
        ensure!(self.make_way(&entry, system)?, "{} is a folder; `force` would replace it", self.path.display());
        staged.replace(&entry)
    }

    fn validate(&self, staged: &Path) -> Result<()> {
        let has_content = self.found.is_some() || self.sources.is_some() || self.policy.content.is_some();
        let Some((command, placeholder)) = self.policy.validation.as_ref().filter(|_| has_content) else {
            return Ok(());
        };
        let output =
            Command::shell(&command.as_str().replace(placeholder.as_str(), &staged.to_string_lossy())).output()?;
        // A checker often quotes the line that it refuses.
        let complaint = if self.policy.is_sensitive { "[redacted]".into() } else { output.complaint() };
        ensure!(output.code == 0, "`{command}` refused the new content with code {}: {complaint}", output.code);
        Ok(())
    }

    /// A folder that is to have a mode stays private until it has its owner.
    fn make_folder(&self, system: &System) -> Result<()> {
        let entry = Entry::at(&self.path)?;
        let permissions = self.permissions(None, FileType::Directory, system)?;
        self.remove_entry(&entry, system)?;
        entry.make_folder(if permissions.mode.is_some() { 0o700 } else { 0o777 })?;
        self.policy.label.apply(&entry)?;
        // A symbolic mode starts from the set-group-id bit that the folder inherited.
        let inherited = entry.permissions()?.and_then(|made| made.mode).unwrap_or(0) & SET_GROUP_ID;
        let mode = self.policy.modes.first().map(|mode| mode.applied(NEW_FOLDER_MODE | inherited, true)).transpose()?;
        entry.set_permissions(Permissions { mode: mode.or(permissions.mode), ..permissions })
    }

    fn make_link(&self, system: &System) -> Result<()> {
        let target = self.target.as_ref().context("a link needs a `target`")?;
        let entry = Entry::at(&self.path)?;
        let permissions = self.permissions(None, FileType::Symlink, system)?;
        ensure!(self.make_way(&entry, system)?, "{} is a folder; `force` would replace it", self.path.display());
        entry.make_link(target, permissions)?;
        self.policy.label.apply(&entry)
    }

    fn remove(&self, system: &System) -> Result<()> {
        self.remove_entry(&Entry::at(&self.path)?, system)
    }

    /// As in Puppet, a folder that stays for want of `force` is not a failure.
    fn remove_entry(&self, entry: &Entry, system: &System) -> Result<()> {
        if !self.make_way(entry, system)? {
            system.log(Level::Notice, "Not removing the folder; use `force` to override");
        } else if entry.kind()?.is_some() {
            entry.remove()?;
        }
        Ok(())
    }

    /// Backs up what is there, and removes it if it is a folder. False if that is not allowed.
    fn make_way(&self, entry: &Entry, system: &System) -> Result<bool> {
        match entry.kind()? {
            Some(FileType::Directory) if !self.policy.force => return Ok(false),
            Some(FileType::BlockDevice | FileType::CharacterDevice) => bail!("a device is never replaced"),
            Some(kind) => self.back_up(entry, kind, system).context("could not make a backup")?,
            None => {}
        }
        if entry.kind()? == Some(FileType::Directory) {
            entry.remove_tree()?;
        }
        Ok(true)
    }

    fn back_up(&self, entry: &Entry, kind: FileType, system: &System) -> Result<()> {
        match &self.backup {
            Backup::Bucket(bucket) => entry.each_file(|file| bucket.store(file, system)),
            Backup::Suffix(suffix) => {
                let copy = entry.with_suffix(suffix)?;
                ensure!(
                    copy.kind()? != Some(FileType::Directory),
                    "the older backup {} is a folder",
                    copy.path().display()
                );
                if kind == FileType::Directory {
                    copy.kind()?.map(|_| copy.remove()).transpose()?;
                    entry.rename_to(&copy)
                } else if self.path.is_file() {
                    copy_file(&Entry::following(&self.path)?, &copy)
                } else {
                    Ok(())
                }
            }
            Backup::None | Backup::Named(_) => Ok(()),
        }
    }
}

fn copy_file(from: &Entry, to: &Entry) -> Result<()> {
    let (mut original, mut staged) = (from.open()?, Staged::beside(to)?);
    std::io::copy(&mut original, &mut staged.file)?;
    staged.file.set_modified(original.metadata()?.modified()?)?;
    staged.inherit_attributes(&original)?;
    staged.set_permissions(from.permissions()?.unwrap_or_default())?;
    staged.commit(to)
}
