//! `group`, through the shadow tools.

use anyhow::Result;
use kukla_model::Str;
use kukla_model::catalog::Resource;
use kukla_system::command::Command;
use nix::unistd;

use super::attributes::{account_id, not_an_option};
use super::{Attributes, Prepared, Type, named, presence, require_tool};
use crate::transaction::{Property, Provider, Refusal, System};

pub static TYPE: Type = Type {
    name: "Group",
    summary: "Manages a group.",
    attributes: "ensure allowdupe auth_membership forcelocal gid system",
    providers: &["groupadd"],
    prepare,
    instances: Some(|_, _| listed("Group", "group")),
};

struct Group {
    name: Str,
    ensure: Option<&'static str>,
    id: Option<u32>,
    allow_duplicate: bool,
    is_system: bool,
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    refuse_libuser(attributes, system)?;
    Ok(Box::new(Group {
        name: not_an_option(attributes.name("name"))?,
        ensure: attributes.presence(&[])?.or((!attributes.has("ensure")).then_some("present")),
        id: attributes.unless_false("gid").map(|text| account_id("gid", &text)).transpose()?,
        allow_duplicate: attributes.is_on("allowdupe")?,
        is_system: attributes.is_on("system")?,
    }))
}

/// `forcelocal` means libuser's tools where they are installed. Elsewhere it has no effect, in Puppet either.
pub fn refuse_libuser(attributes: Attributes, system: &System) -> Result<(), Refusal> {
    if attributes.is_on("forcelocal")? && require_tool("luseradd", system).is_ok() {
        return Err(Refusal::Unsupported("`forcelocal` with libuser is not native".into()));
    }
    Ok(())
}

/// The entries of one of the name service's databases.
pub fn listed(type_name: &str, database: &str) -> Result<Vec<Resource>> {
    let table = Command::new(["getent", database]).run()?;
    Ok(table.lines().filter_map(|line| line.split_once(':')).map(|(name, _)| named(type_name, name)).collect())
}

impl Provider for Group {
    fn read(&mut self, _: &System) -> Result<Vec<Property>> {
        let id = unistd::Group::from_name(&self.name)?.map(|group| group.gid.as_raw());
        Ok(vec![Property::new("ensure", presence(id.is_some()), self.ensure), Property::new("gid", id, self.id)])
    }

    fn write(&mut self, property: &Property, _: &System) -> Result<()> {
        let id = self.id.iter().flat_map(|id| ["-g".into(), id.to_string()]);
        let id = id.chain(self.allow_duplicate.then(|| "-o".into()));
        let command = match (property.name.as_str(), self.ensure) {
            ("ensure", Some("absent")) => Command::new(["groupdel"]),
            ("ensure", _) => Command::new(["groupadd"]).args(id).args(self.is_system.then_some("-r")),
            _ => Command::new(["groupmod"]).args(id),
        };
        command.args([&self.name]).run().map(drop)
    }

    fn name(&self) -> Option<Str> {
        Some("groupadd".into())
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        require_tool("groupadd", system)
    }
}
