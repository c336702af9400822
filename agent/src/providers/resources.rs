//! `resources`: removes the resources of a type that the catalog does not manage.

use anyhow::{Context, Result, anyhow};
use kukla_model::catalog::{Resource, capitalize_segments};
use kukla_model::{Str, Value};

use super::{Attributes, Prepared, Type};
use crate::accounts;
use crate::transaction::{Generated, Index, Provider, System};

pub static TYPE: Type = Type {
    name: "Resources",
    summary: "Removes every resource of a type that the catalog does not manage.",
    attributes: "purge unless_system_user unless_uid",
    providers: &[],
    prepare,
    instances: None,
};

const SYSTEM_USERS: [&str; 6] = ["root", "nobody", "bin", "noaccess", "daemon", "sys"];

struct Purge {
    type_name: Str,
    spared_users: Option<SparedUsers>,
    inheritance: Vec<(Str, Value)>,
}

struct SparedUsers {
    /// `None` stands for what `/etc/login.defs` says.
    highest: Option<u32>,
    ids: Vec<u32>,
}

fn prepare(attributes: Attributes, _: &System) -> Prepared {
    if !attributes.is_on("purge")? {
        return Ok(Box::new(super::Inert));
    }
    let ids =
        attributes.list("unless_uid").iter().map(|id| id.parse()).collect::<Result<_, _>>().context("`unless_uid`")?;
    let spared_users = match attributes.text("unless_system_user").as_deref() {
        Some("false") => None,
        Some("true") | None => Some(SparedUsers { highest: None, ids }),
        Some(_) => Some(SparedUsers { highest: attributes.number("unless_system_user")?, ids }),
    };
    let type_name = capitalize_segments(&attributes.name("name"));
    if super::usual(&type_name).is_some_and(|native| !native.attributes.split(' ').any(|name| name == "ensure")) {
        return Err(anyhow!("`{}` has no `ensure`, so it cannot be purged", type_name.to_lowercase()).into());
    }
    let spared_users = spared_users.filter(|_| type_name == "User");
    Ok(Box::new(Purge { type_name, spared_users, inheritance: attributes.inheritance() }))
}

impl Provider for Purge {
    fn generate(&mut self, catalog: &Index, system: &System) -> Result<Generated> {
        let mut resources = super::instances(&self.type_name, catalog, system)?;
        resources.retain(|found| catalog.find(&found.reference()).is_none());
        if let Some(spared) = &self.spared_users {
            let highest = spared.highest.unwrap_or_else(highest_system_user);
            let is_ordinary = |id: u32| id > highest && !spared.ids.contains(&id);
            resources.retain(|Resource { title, .. }| {
                !SYSTEM_USERS.contains(&title.as_str())
                    && accounts::user(title).is_some_and(|user| is_ordinary(user.uid.as_raw()))
            });
        }
        for resource in &mut resources {
            resource.parameters.extend(self.inheritance.iter().cloned().chain([("ensure".into(), "absent".into())]));
        }
        Ok(Generated { resources, come_first: false })
    }
}

fn highest_system_user() -> u32 {
    let definitions = std::fs::read_to_string("/etc/login.defs").unwrap_or_default();
    let first = definitions
        .lines()
        .find_map(|line| line.trim().strip_prefix("UID_MIN")?.split_whitespace().next()?.parse().ok());
    first.unwrap_or(500_u32).saturating_sub(1)
}
