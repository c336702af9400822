//! Users and groups by name or number, as the system's name service knows them.

use std::ffi::CString;

use anyhow::{Context, Result};
use kukla_system::command::Credentials;
use nix::unistd::{Gid, Group, Uid, User, getgrouplist};

use crate::transaction::System;

pub fn user(name_or_number: &str) -> Option<User> {
    let by_number = name_or_number.parse().ok().map(|number| User::from_uid(Uid::from_raw(number)));
    by_number.unwrap_or_else(|| User::from_name(name_or_number)).ok()?
}

pub fn group(name_or_number: &str) -> Option<Group> {
    let by_number = name_or_number.parse().ok().map(|number| Group::from_gid(Gid::from_raw(number)));
    by_number.unwrap_or_else(|| Group::from_name(name_or_number)).ok()?
}

pub fn existing_user(name_or_number: &str) -> Result<User> {
    user(name_or_number).with_context(|| format!("there is no user `{name_or_number}`"))
}

/// A number stands for itself, whether or not a user has it.
pub fn user_id(name_or_number: &str, system: &System) -> Result<u32> {
    let look_up = || Ok(existing_user(name_or_number)?.uid);
    as_id(name_or_number).map_or_else(|| Ok(system.prefetched(name_or_number, look_up)?.as_raw()), Ok)
}

pub fn group_id(name_or_number: &str, system: &System) -> Result<u32> {
    let look_up = || Ok(group(name_or_number).with_context(|| format!("there is no group `{name_or_number}`"))?.gid);
    as_id(name_or_number).map_or_else(|| Ok(system.prefetched(name_or_number, look_up)?.as_raw()), Ok)
}

/// What a process of the user has: the user's own group, and those that list the user as a member.
pub fn credentials(user: &User) -> Result<Credentials> {
    let group = Some(user.gid.as_raw());
    if user.uid == Uid::effective() {
        return Ok(Credentials { group, ..Credentials::default() });
    }
    let others = getgrouplist(&CString::new(user.name.as_str())?, user.gid)?.into_iter().map(Gid::as_raw);
    Ok(Credentials { user: Some(user.uid.as_raw()), group, other_groups: Some(others.collect()) })
}

/// The largest number means "no change" to the kernel, so it is nobody's.
pub fn as_id(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&id| id != u32::MAX)
}

pub fn is_root() -> bool {
    Uid::effective().is_root()
}
