//! `group`, through the shadow tools or libuser's.

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_model::catalog::Resource;
use kukla_model::report::Level;
use kukla_model::{Map, Str, Value};
use kukla_system::command::Command;
use nix::unistd;

use super::attributes::{account_id, not_an_option};
use super::{Attributes, Prepared, Type, libuser, named, presence, require_tool};
use crate::accounts;
use crate::transaction::{Property, Provider, System};

pub static TYPE: Type = Type {
    name: "Group",
    summary: "Manages a group and, where Puppet can, its members.",
    attributes: "ensure allowdupe auth_membership forcelocal gid members system",
    providers: &["groupadd"],
    prepare,
    instances: Some(|_, _| listed("Group", "group")),
};

/// Keeps one argument well below the kernel's limit.
const MEMBERS_PER_COMMAND: usize = 1000;

struct Group {
    name: Str,
    ensure: Option<&'static str>,
    id: Option<u32>,
    members: Option<Vec<String>>,
    has_no_other_members: bool,
    allow_duplicate: bool,
    is_system: bool,
    is_local: bool,
    has_libuser: bool,
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    let (is_local, mut has_members) = (attributes.is_on("forcelocal")?, attributes.has("members"));
    let has_libuser = (is_local || has_members) && libuser::is_installed(system);
    if has_members && !has_libuser && !groupmod_has_members(system) {
        system.log(Level::Warning, "`members` has no effect until libuser is installed, in Puppet either");
        has_members = false;
    }
    let listed = attributes.list("members");
    let members = listed.iter().flat_map(|item| item.split(',')).map(str::trim).filter(|name| !name.is_empty());
    Ok(Box::new(Group {
        name: not_an_option(attributes.name("name"))?,
        ensure: attributes.presence(&[])?.or((!attributes.has("ensure")).then_some("present")),
        id: attributes.unless_false("gid").map(|text| account_id("gid", &text)).transpose()?,
        members: has_members.then(|| members.unique().map(String::from).collect()),
        has_no_other_members: attributes.is_on("auth_membership")?,
        allow_duplicate: attributes.is_on("allowdupe")?,
        is_system: attributes.is_on("system")?,
        is_local: is_local && has_libuser,
        has_libuser,
    }))
}

/// The systems that have dropped libuser, and on which Puppet or OpenVox does without.
fn groupmod_has_members(system: &System) -> bool {
    let fact = |name| system.fact(name).and_then(Value::as_str).unwrap_or_default();
    let first = if fact("os.name") == "Fedora" { 40 } else { 10 };
    fact("os.family") == "RedHat" && fact("os.release.major").parse::<u32>().is_ok_and(|major| major >= first)
}

/// The entries of one of the name service's databases.
pub fn listed(type_name: &str, database: &str) -> Result<Vec<Resource>> {
    let table = Command::new(["getent", database]).run()?;
    Ok(table.lines().filter_map(|line| line.split_once(':')).map(|(name, _)| named(type_name, name)).collect())
}

impl Group {
    fn current(&self, system: &System) -> Result<Option<unistd::Group>> {
        if self.is_local {
            return Ok(accounts::local_groups(system)?.iter().find(|group| group.name == self.name).cloned());
        }
        accounts::group_named(&self.name)
    }

    /// The options that set the number. libuser's tools have none to allow a duplicate, and make no check either.
    fn id_options(&self, has_libuser: bool, system: &System) -> Result<Vec<String>> {
        let Some(id) = self.id else { return Ok(Vec::new()) };
        if self.is_local && !self.allow_duplicate {
            let is_taken = accounts::local_groups(system)?.iter().any(|group| group.gid.as_raw() == id);
            ensure!(!is_taken, "another group has the gid {id}; `allowdupe` would allow that");
        }
        let duplicate = (self.allow_duplicate && !has_libuser).then(|| "-o".into());
        Ok(["-g".into(), id.to_string()].into_iter().chain(duplicate).collect())
    }

    /// As in Puppet, an exact list is emptied and filled again, so that it gets the manifest's order.
    fn set_members(&self, current: &[String]) -> Result<()> {
        let Some(wanted) = &self.members else { return Ok(()) };
        for name in wanted {
            accounts::existing_user(name)?;
        }
        let modify = |flag: &str, names: &[String]| -> Result<()> {
            for names in names.chunks(MEMBERS_PER_COMMAND) {
                libuser::tool("groupmod", self.has_libuser).args([flag, &names.join(","), &self.name]).run()?;
            }
            Ok(())
        };
        let leaving = if self.has_no_other_members { current } else { &[] };
        if self.has_libuser {
            return modify("-m", leaving).and_then(|()| modify("-M", wanted));
        }
        for name in leaving {
            Command::new(["usermod", "-rG", &self.name, "--", name]).run()?;
        }
        modify("-aU", wanted)
    }
}

impl Provider for Group {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let group = self.current(system)?;
        let mut properties = vec![
            Property::new("ensure", presence(group.is_some()), self.ensure),
            Property::new("gid", group.as_ref().map(|group| group.gid.as_raw()), self.id),
        ];
        if let Some((group, wanted)) = group.zip(self.members.as_ref()) {
            let staying = if self.has_no_other_members { &[] } else { &group.mem[..] };
            let desired = wanted.iter().chain(staying).sorted().dedup().join(",");
            properties.push(Property::new("members", group.mem.iter().sorted().dedup().join(","), desired));
        }
        Ok(properties)
    }

    fn write(&mut self, property: &Property, system: &System) -> Result<()> {
        match (property.name.as_str(), self.ensure) {
            ("ensure", Some("absent")) => _ = libuser::tool("groupdel", self.is_local).args([&self.name]).run()?,
            ("ensure", _) => {
                let command = libuser::tool("groupadd", self.is_local).args(self.id_options(self.is_local, system)?);
                command.args(self.is_system.then_some("-r")).args([&self.name]).run()?;
                self.set_members(&[])?;
            }
            ("gid", _) => {
                let options = self.id_options(self.has_libuser, system)?;
                libuser::tool("groupmod", self.has_libuser).args(options).args([&self.name]).run()?;
            }
            _ => self.set_members(&self.current(system)?.map(|group| group.mem).unwrap_or_default())?,
        }
        Ok(())
    }

    fn name(&self) -> Option<Str> {
        Some("groupadd".into())
    }

    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        let mut state: Map<_, _> = self.read(system)?.into_iter().map(|it| (it.name, it.current)).collect();
        if libuser::is_installed(system) || groupmod_has_members(system) {
            let members = self.current(system)?.map(|group| group.mem).filter(|members| !members.is_empty());
            state.extend(members.map(|members| ("members".into(), Value::array(members))));
        }
        Ok(state)
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        require_tool("groupadd", system)
    }
}
