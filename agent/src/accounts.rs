//! Users and groups by name or number, as the system's name service knows them.

use std::ffi::CString;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use kukla_system::command::{Command, Credentials};
use nix::errno::Errno;
use nix::unistd::{Gid, Group, Uid, User, getgrouplist};

use crate::transaction::System;

pub fn user(name_or_number: &str) -> Option<User> {
    let by_number = name_or_number.parse().ok().map(|number| User::from_uid(Uid::from_raw(number)));
    by_number.unwrap_or_else(|| User::from_name(name_or_number)).ok()?
}

pub fn group(name_or_number: &str) -> Option<Group> {
    let by_number = name_or_number.parse().ok().map(|number| group_numbered(Gid::from_raw(number)));
    by_number.unwrap_or_else(|| group_named(name_or_number)).ok()?
}

pub fn group_named(name: &str) -> Result<Option<Group>> {
    of_any_size(Group::from_name(name), name)
}

pub fn group_numbered(id: Gid) -> Result<Option<Group>> {
    of_any_size(Group::from_gid(id), &id.to_string())
}

/// The lookup in process has room for 1 MiB, which a large group outgrows. So may one that is merely passed on the way.
fn of_any_size(found: nix::Result<Option<Group>>, key: &str) -> Result<Option<Group>> {
    const NOT_FOUND: i32 = 2;
    if found.as_ref().err() != Some(&Errno::ERANGE) {
        return Ok(found?);
    }
    let answer = Command::new(["getent", "--", "group", key]).output()?;
    let group = answer.text().lines().find_map(parse_group);
    ensure!(group.is_some() || answer.code == NOT_FOUND, "could not look up the group {key}: {}", answer.complaint());
    Ok(group)
}

/// The users in `/etc/passwd`, whatever else the name service has.
pub fn local_users(system: &System) -> Result<Rc<Vec<User>>> {
    system.prefetched("", || Ok(local_table("/etc/passwd")?.lines().filter_map(parse_user).collect()))
}

pub fn local_groups(system: &System) -> Result<Rc<Vec<Group>>> {
    system.prefetched("", || Ok(local_table("/etc/group")?.lines().filter_map(parse_group).collect()))
}

fn local_table(path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&std::fs::read(path).with_context(|| format!("could not read {path}"))?).into())
}

fn parse_user(line: &str) -> Option<User> {
    let (name, _, uid, gid, gecos, home, shell) = line.split(':').collect_tuple()?;
    Some(User {
        name: name.into(),
        passwd: CString::default(),
        uid: Uid::from_raw(uid.parse().ok()?),
        gid: Gid::from_raw(gid.parse().ok()?),
        gecos: CString::new(gecos).ok()?,
        dir: home.into(),
        shell: shell.into(),
    })
}

fn parse_group(line: &str) -> Option<Group> {
    let (name, _, gid, members) = line.split(':').collect_tuple()?;
    let mem = members.split(',').filter(|member| !member.is_empty()).map(String::from).collect();
    Some(Group { name: name.into(), passwd: CString::default(), gid: Gid::from_raw(gid.parse().ok()?), mem })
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
