//! Who may use a mount in a Puppet 3 site, where `fileserver.conf` says so.

use anyhow::{Context, Result};
use kukla_compiler::loader::Environment;
use kukla_model::Set;
use kukla_model::mounts::Mounts;
use kukla_model::settings::Settings;

use super::Target;
use super::mounts::{in_declared_mount, resolve, split};
use crate::config::puppet3::{AccessList, Client};
use crate::refuse;

/// Puppet 3 has no other mount of its own, so a site may have given any other name a folder.
const OWN: [&str; 2] = ["modules", "plugins"];

/// A mount with a folder admits nobody unless it says so, and one of modules everybody.
pub fn resolve_if_admitted(environment: &Environment, key: &str, client: Client<'_>) -> Result<Target> {
    let settings = environment.settings();
    let mounts = Mounts::read(&settings.fileserverconfig)?;
    let (mount, path) = split(key)?;
    let pattern = mounts.patterns.get(mount).filter(|_| !OWN.contains(&mount));
    let section = match mount {
        _ if pattern.is_some() => mount,
        "plugins" | "pluginfacts" => mount,
        // The mounts that came later hold parts of modules too.
        _ => "modules",
    };
    let list = access_list(&mounts, section, settings)?;
    if (pattern.is_some() || !list.is_empty()) && !list.admits(client, &[])? {
        let who = client.name.map_or_else(|| client.address.to_string(), String::from);
        refuse!(FORBIDDEN, "Forbidden request: [{section}] in fileserver.conf does not allow {who}");
    }
    match pattern {
        Some(pattern) => in_declared_mount(pattern, key, &path, client.name),
        None => resolve(environment, key, client.name),
    }
}

/// What an operator should know about `fileserver.conf`. A rule that counts and cannot be read is an error.
pub fn check_mounts(settings: &Settings, is_puppet_3: impl Fn() -> bool) -> Result<Vec<String>> {
    let file = settings.fileserverconfig.display();
    let mounts = match Mounts::read(&settings.fileserverconfig) {
        Err(error) if !is_puppet_3() => return Ok(vec![format!("{error:#}")]),
        read => read?,
    };
    let mut warnings = Vec::new();
    if mounts.access.is_empty() && mounts.patterns.is_empty() || !is_puppet_3() {
        for line in mounts.access.iter().filter(|line| line.word != "allow" || line.value != "*") {
            let (number, word) = (line.number, &line.word);
            warnings.push(format!(
                "{file}:{number}: `{word}` has no effect, as in Puppet 7; restrict the mount in auth.conf"
            ));
        }
        return Ok(warnings);
    }
    let mut sections: Set<&str> = mounts.patterns.keys().map(String::as_str).collect();
    for line in &mounts.access {
        let outside = || format!("{file}:{}: `{}` comes before any [mount]", line.number, line.word);
        sections.insert(line.mount.as_deref().with_context(outside)?);
    }
    for section in sections {
        let list = access_list(&mounts, section, settings)?;
        let is_closed = list.is_empty() && !OWN.contains(&section);
        let warning = list.warning().or(is_closed.then_some("with no `allow` it serves nobody, as in Puppet 3"));
        warnings.extend(warning.map(|warning| format!("{file}: [{section}]: {warning}")));
    }
    Ok(warnings)
}

fn access_list(mounts: &Mounts, section: &str, settings: &Settings) -> Result<AccessList> {
    let mut list = AccessList::default();
    for line in mounts.access.iter().filter(|line| line.mount.as_deref() == Some(section)) {
        let place = || format!("{}:{}", settings.fileserverconfig.display(), line.number);
        list.add(&line.word, &line.value).with_context(place)?;
    }
    Ok(list)
}
