//! `user`, through the shadow tools or libuser's.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use jiff::Span;
use jiff::civil::{Date, date};
use kukla_model::{Map, Str, Value};
use kukla_system::command::Command;
use nix::unistd;

use super::attributes::{account_id, not_an_option};
use super::records::authorized_key;
use super::{Attributes, Prepared, Type, group, libuser, presence, require_tool};
use crate::accounts;
use crate::transaction::{AutomaticEdge, Generated, Index, Property, Provider, System};

pub static TYPE: Type = Type {
    name: "User",
    summary: "Manages a user: its numbers, groups, home, shell and password.",
    attributes: "ensure allowdupe comment expiry forcelocal gid groups home managehome membership password \
                 password_max_age password_min_age password_warn_days purge_ssh_keys shell system uid",
    providers: &["useradd"],
    prepare,
    instances: Some(|_, _| group::listed("User", "passwd")),
};

/// The properties in the order in which they are written, each with the tool and the flag that sets it.
const PROPERTIES: [(&str, &str, &str); 11] = [
    ("home", "usermod", "-d"),
    ("uid", "usermod", "-u"),
    ("gid", "usermod", "-g"),
    ("comment", "usermod", "-c"),
    ("shell", "usermod", "-s"),
    ("password", "chpasswd", "-e"),
    ("password_min_age", "chage", "-m"),
    ("password_max_age", "chage", "-M"),
    ("password_warn_days", "chage", "-W"),
    ("groups", "usermod", "-G"),
    ("expiry", "usermod", "-e"),
];

struct User {
    name: Str,
    ensure: Option<&'static str>,
    /// By property. Groups are sorted, and joined by commas.
    desired: Map<&'static str, Str>,
    /// The properties that were given as a list, of which any value will do.
    choices: Map<&'static str, Vec<Str>>,
    is_inclusive: bool,
    allow_duplicate: bool,
    manage_home: bool,
    is_system: bool,
    /// `forcelocal` is set, and can be honoured.
    is_local: bool,
    /// The files to purge of unmanaged keys. They may start with `~/` or `%h/`.
    key_files: Vec<Str>,
    inheritance: Vec<(Str, Value)>,
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    Ok(Box::new(User::new(attributes, system)?))
}

impl User {
    fn new(attributes: Attributes, system: &System) -> Result<Self> {
        let names = PROPERTIES.map(|(name, ..)| name);
        let mut desired: Map<_, _> =
            names.into_iter().filter_map(|name| Some((name, attributes.unless_false(name)?))).collect();
        for name in ["uid", "gid"] {
            if let Some(text) = desired.get_mut(name).filter(|text| name == "uid" || accounts::as_id(text).is_some()) {
                *text = account_id(name, text)?.to_string().into();
            }
        }
        let choices = names.into_iter().filter(|name| *name != "groups").map(|name| (name, attributes.list(name)));
        let choices = choices.filter(|(_, values)| values.len() > 1).collect();
        for name in ["password_min_age", "password_max_age", "password_warn_days"] {
            if let Some(text) = desired.get_mut(name) {
                let number: i64 = text.parse().ok().with_context(|| format!("`{name}` cannot be `{text}`"))?;
                *text = number.to_string().into();
            }
        }
        let groups = attributes.list("groups");
        let is_name = |group: &Str| !group.is_empty() && !group.contains(',') && accounts::as_id(group).is_none();
        ensure!(groups.iter().all(is_name), "`groups` must be a list of names");
        desired.extend(attributes.has("groups").then(|| ("groups", groups.iter().sorted().dedup().join(",").into())));
        ensure!(
            desired.get("password").is_none_or(|hash| !hash.contains([':', '\n'])),
            "`password` cannot hold `:` or a line end"
        );
        let is_date = |text: &Str| text == "absent" || Date::strptime("%Y-%m-%d", text.as_str()).is_ok();
        ensure!(desired.get("expiry").is_none_or(is_date), "`expiry` must be YYYY-MM-DD or `absent`");
        let key_files = match attributes.text("purge_ssh_keys").as_deref() {
            None | Some("false") => Vec::new(),
            Some("true") => vec!["~/.ssh/authorized_keys".into()],
            Some(_) => attributes.list("purge_ssh_keys"),
        };
        let is_rooted = |path: &Str| ["/", "~/", "%h/"].iter().any(|start| path.starts_with(start));
        ensure!(key_files.iter().all(is_rooted), "`purge_ssh_keys` must be true, false or absolute paths");
        Ok(Self {
            name: not_an_option(attributes.name("name"))?,
            ensure: attributes.presence(&names)?,
            desired,
            choices,
            is_inclusive: attributes.choice("membership", &["inclusive", "minimum"])? == Some("inclusive"),
            allow_duplicate: attributes.is_on("allowdupe")?,
            manage_home: attributes.is_on("managehome")?,
            is_system: attributes.is_on("system")?,
            is_local: attributes.is_on("forcelocal")? && libuser::is_installed(system),
            key_files,
            inheritance: attributes.inheritance(),
        })
    }

    fn property(&self, name: &str, current: Option<Str>) -> Property {
        let mut desired = self.desired.get(name).cloned();
        let (mut satisfied, choices) = (None, self.choices.get(name).map_or(&[][..], Vec::as_slice));
        match (name, &desired, &current) {
            ("gid", Some(group), Some(current)) => {
                let id = |group: &Str| accounts::as_id(group).or_else(|| Some(accounts::group(group)?.gid.as_raw()));
                satisfied = Some(choices.iter().chain([group]).any(|group| id(group) == accounts::as_id(current)));
            }
            (_, _, Some(current)) if choices.contains(current) => satisfied = Some(true),
            ("groups", Some(wanted), Some(current)) if !self.is_inclusive => {
                let all: BTreeSet<&str> =
                    wanted.split(',').chain(current.split(',')).filter(|name| !name.is_empty()).collect();
                desired = Some(all.iter().join(",").into());
            }
            _ => {}
        }
        Property { satisfied, sensitive: name == "password", ..Property::new(name, current, desired) }
    }

    fn create(&self, system: &System) -> Result<()> {
        self.desired.get("shell").map(|shell| check_shell(shell)).transpose()?;
        let mut command = libuser::tool("useradd", self.is_local);
        if !self.desired.contains_key("gid") && accounts::group(&self.name).is_some() {
            command = command.args(["-g", &self.name]);
        }
        let set = PROPERTIES.iter().filter_map(|&(name, tool, flag)| Some((name, tool, flag, self.desired.get(name)?)));
        let (at_once, afterwards): (Vec<_>, Vec<_>) =
            set.partition(|(name, tool, ..)| *tool == "usermod" && (!self.is_local || libuser_sets(name)));
        for (name, _, flag, value) in at_once.into_iter().filter(|(.., value)| !value.is_empty()) {
            command = command.args([flag, argument(name, value)]);
        }
        // libuser makes a home unless it is told not to.
        let home = if self.manage_home { (!self.is_local).then_some("-m") } else { Some("-M") };
        command = command.args(self.duplicate_option(system)?).args(home).args(self.is_system.then_some("-r"));
        command.args([&self.name]).run()?;
        afterwards.into_iter().try_for_each(|(name, .., value)| self.set(name, value, system))
    }

    fn set(&self, name: &str, value: &str, system: &System) -> Result<()> {
        let (_, tool, flag) =
            PROPERTIES.iter().find(|(known, ..)| *known == name).context("there is no such property")?;
        let command = libuser::tool(tool, self.is_local && libuser_sets(name)).args([flag]);
        if name == "shell" {
            check_shell(value)?;
        }
        let command = match name {
            // The hash goes through standard input, where other users cannot see it.
            "password" => Command { input: Some(format!("{}:{value}\n", self.name).into()), ..command },
            "gid" => command.args([&accounts::group_id(value, system)?.to_string(), self.name.as_str()]),
            "uid" => command.args([value]).args(self.duplicate_option(system)?).args([&self.name]),
            _ => command.args([argument(name, value), &self.name]),
        };
        command.run().map(drop)
    }

    /// libuser's tools have no option to allow a duplicate, and make no check either.
    fn duplicate_option(&self, system: &System) -> Result<Option<&'static str>> {
        if let Some(id) = self.desired.get("uid").filter(|_| self.is_local && !self.allow_duplicate) {
            let is_taken =
                accounts::local_users(system)?.iter().any(|user| Some(user.uid.as_raw()) == accounts::as_id(id));
            ensure!(!is_taken, "another user has the uid {id}; `allowdupe` would allow that");
        }
        Ok((self.allow_duplicate && !self.is_local).then_some("-o"))
    }

    fn current(&self, system: &System) -> Result<Option<unistd::User>> {
        if self.is_local {
            return Ok(accounts::local_users(system)?.iter().find(|user| user.name == self.name).cloned());
        }
        Ok(unistd::User::from_name(&self.name)?)
    }

    /// The groups that list the user as a member.
    fn groups(&self, user: &unistd::User, system: &System) -> Result<Vec<String>> {
        if self.is_local {
            let all = accounts::local_groups(system)?;
            return Ok(all.iter().filter(|group| group.mem.contains(&user.name)).map(|it| it.name.clone()).collect());
        }
        let mut names = Vec::new();
        for id in unistd::getgrouplist(&std::ffi::CString::new(user.name.as_str())?, user.gid)? {
            let group = system.prefetched(&id.to_string(), || accounts::group_numbered(id))?;
            let group = group.as_ref().as_ref().filter(|group| group.gid != user.gid || group.mem.contains(&user.name));
            names.extend(group.map(|group| group.name.clone()));
        }
        Ok(names)
    }
}

impl Provider for User {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let user = self.current(system)?;
        let mut properties = vec![Property::new("ensure", presence(user.is_some()), self.ensure)];
        if let Some(user) = user {
            let mut current = current_values(&user, system)?;
            current.insert("groups", self.groups(&user, system)?.iter().sorted().dedup().join(",").into());
            properties.extend(PROPERTIES.map(|(name, ..)| self.property(name, current.swap_remove(name))));
        }
        Ok(properties)
    }

    fn write(&mut self, property: &Property, system: &System) -> Result<()> {
        match (property.name.as_str(), property.desired.as_str().unwrap_or_default()) {
            ("ensure", "absent") => {
                let command = libuser::tool("userdel", self.is_local).args(self.manage_home.then_some("-r"));
                command.args([&self.name]).run().map(drop)
            }
            ("ensure", _) => self.create(system),
            (name, value) => self.set(name, value, system),
        }
    }

    fn name(&self) -> Option<Str> {
        Some("useradd".into())
    }

    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        let value = |Property { name, current, .. }| {
            let typed = current.as_str().filter(|text| !text.is_empty()).and_then(|text| match name.as_str() {
                "groups" => Some(Value::array(text.split(','))),
                "comment" | "password" => None,
                _ => text.parse::<i64>().ok().map(Value::from),
            });
            (name, typed.unwrap_or(current))
        };
        Ok(self.read(system)?.into_iter().map(value).collect())
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        require_tool("useradd", system)
    }

    fn automatic_edges(&self, catalog: &Index) -> Vec<AutomaticEdge> {
        let by_number =
            |id: &Str| catalog.of_type("Group").find(|group| Attributes::of(group).text("gid").as_ref() == Some(id));
        let primary = self.desired.get("gid").and_then(|group| match accounts::as_id(group) {
            Some(_) => by_number(group).map(|group| group.title.as_str()),
            None => Some(group.as_str()),
        });
        let others = self.desired.get("groups").into_iter().flat_map(|groups| groups.split(','));
        primary.into_iter().chain(others).map(|group| AutomaticEdge::require("Group", group)).collect()
    }

    fn generate(&mut self, catalog: &Index, _: &System) -> Result<Generated> {
        let mut resources = Vec::new();
        for file in &self.key_files {
            let home = || {
                self.desired
                    .get("home")
                    .map(|home| home.as_str().into())
                    .or_else(|| Some(accounts::user(&self.name)?.dir))
            };
            let path = match file.strip_prefix("~/").or(file.strip_prefix("%h/")) {
                Some(rest) => home().map(|home| home.join(rest).to_string_lossy().as_ref().into()),
                None => Some(file.clone()),
            };
            resources
                .extend(path.map(|path| authorized_key::in_file(&path, &self.name)).transpose()?.into_iter().flatten());
        }
        resources.retain(|key| catalog.find(&key.reference()).is_none());
        for key in &mut resources {
            key.parameters.extend(self.inheritance.iter().cloned().chain([("ensure".into(), "absent".into())]));
        }
        Ok(Generated { resources, come_first: false })
    }
}

/// The lines of `/etc/shadow` by user. It is empty for all but root.
struct Shadow(Map<Str, Vec<Str>>);

fn current_values(user: &unistd::User, system: &System) -> Result<Map<&'static str, Str>> {
    let text = |path: &Path| Str::from(path.to_string_lossy());
    let mut values = Map::from_iter([
        ("home", text(&user.dir)),
        ("uid", user.uid.to_string().into()),
        ("gid", user.gid.to_string().into()),
        ("comment", user.gecos.to_string_lossy().into()),
        ("shell", text(&user.shell)),
    ]);
    let shadow = system.prefetched("", || {
        let table = std::fs::read_to_string("/etc/shadow").unwrap_or_default();
        let lines = table.lines().filter_map(|line| line.split_once(':'));
        Ok(Shadow(lines.map(|(name, rest)| (name.into(), rest.split(':').map(Str::from).collect())).collect()))
    })?;
    if let Some([password, _, min, max, warn, _, expiry, ..]) = shadow.0.get(user.name.as_str()).map(Vec::as_slice) {
        let days = |field: &Str| if field.is_empty() { "-1".into() } else { field.clone() };
        let expiry = expiry.parse::<u32>().ok().and_then(|days| Span::new().try_days(days).ok());
        let expiry = expiry.and_then(|days| date(1970, 1, 1).checked_add(days).ok());
        values.extend([
            ("password_min_age", days(min)),
            ("password_max_age", days(max)),
            ("password_warn_days", days(warn)),
        ]);
        values.extend([
            ("password", password.clone()),
            ("expiry", expiry.map_or("absent".into(), |day| day.to_string().into())),
        ]);
    }
    Ok(values)
}

fn libuser_sets(property: &str) -> bool {
    !matches!(property, "groups" | "expiry" | "password")
}

fn argument<'a>(property: &str, value: &'a str) -> &'a str {
    if property == "expiry" && value == "absent" { "" } else { value }
}

fn check_shell(shell: &str) -> Result<()> {
    ensure!(shell.starts_with('/') && which::which(shell).is_ok(), "the shell {shell} does not exist or cannot be run");
    Ok(())
}
