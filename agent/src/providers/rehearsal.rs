//! The native types' validation, for a node of any kind. What only a foreign provider understands is left out first.

use anyhow::anyhow;
use kukla_model::catalog::Resource;
use kukla_model::{Str, Value};

use super::{Attributes, Prepared, Type, defaults, usual};
use crate::transaction::{AutomaticEdge, Identity, Index, Provider, Refusal, System};

/// The attributes that are paths on the node.
const PATHS: [&str; 6] = ["path", "name", "target", "source", "cwd", "creates"];

/// Those whose values depend on the provider.
const OF_PROVIDERS: [(&str, &[&str]); 3] = [
    ("Package", &["ensure", "mark", "install_options", "uninstall_options"]),
    ("Service", &["enable"]),
    ("User", &["password", "uid", "groups"]),
];

const PUPPETS_PROVIDERS: [(&str, &str); 6] = [
    ("Exec", "posix shell windows"),
    ("File", "posix windows"),
    ("Group", "aix directoryservice groupadd ldap pw windows_adsi"),
    (
        "Package",
        "aix appdmg apple apt aptitude aptrpm blastwave dnf dnfmodule dpkg fink freebsd gem hpux macports nim openbsd \
         opkg pacman pip pip2 pip3 pkg pkgdmg pkgin pkgng pkgutil portage ports portupgrade puppet_gem \
         puppetserver_gem rpm rug sun sunfreeware tdnf up2date urpmi windows yum zypper",
    ),
    (
        "Service",
        "base bsd daemontools debian freebsd gentoo init launchd openbsd openrc openwrt rcng redhat runit service smf \
         src systemd upstart windows",
    ),
    ("User", "aix directoryservice hpuxuseradd ldap openbsd pw user_role_add useradd windows_adsi"),
];
const PURGEABLE: &str = "apt aptitude aptrpm dnf dnfmodule dpkg fink freebsd openbsd portage ports tdnf urpmi yum";
const VERSIONABLE: &str = "aix apt aptitude aptrpm dnf dnfmodule fink gem macports nim openbsd pip pip2 pip3 pkg pkgin \
    pkgng portage puppet_gem puppetserver_gem rpm rug tdnf urpmi windows yum zypper";

/// Comes before a path of Windows, to make it absolute here.
const DRIVES: &str = "/.windows/";

/// Gives back the names that were changed for the native provider's sake.
struct Restated {
    native: Box<dyn Provider>,
    foreign_provider: Option<Str>,
}

pub fn prepare(resource: &Resource, system: &System) -> Prepared {
    let native = usual(&resource.type_name).ok_or_else(|| Refusal::Unsupported("no module has its type".into()))?;
    let family = system.fact("os.family").or_else(|| system.fact("osfamily")).and_then(Value::as_str);
    let is_windows = family.is_some_and(|it| it.eq_ignore_ascii_case("windows"));
    let given = Attributes::of(resource).text("provider");
    if let Some(name) = &given {
        check_provider(native, name, Attributes::of(resource), system)?;
    }
    let is_foreign = is_windows || given.as_ref().is_some_and(|name| !native.providers.contains(&name.as_str()));
    let mut restated = resource.clone();
    if is_foreign && !native.providers.is_empty() {
        let unknown = OF_PROVIDERS.iter().find(|(name, _)| *name == native.name).map_or(&[][..], |(_, names)| names);
        restated.parameters.retain(|name, _| !unknown.contains(&name.as_str()));
        restated.parameters.insert("provider".into(), most_lenient(native).into());
    } else if given.is_none() && matches!(native.name, "Service" | "Package") {
        restated.parameters.insert("provider".into(), most_lenient(native).into());
    }
    if is_windows && matches!(native.name, "File" | "Exec" | "Tidy") {
        restate_paths(&mut restated)?;
    }
    let native = (native.prepare)(Attributes::of(&restated), system)?;
    Ok(if is_foreign { Box::new(Restated { native, foreign_provider: given }) } else { native })
}

/// The provider must exist, and must be able to do what is asked of it.
fn check_provider(native: &Type, name: &str, attributes: Attributes, system: &System) -> Result<(), Refusal> {
    let has = |names: &str| names.split_whitespace().any(|it| it == name);
    let feature = match (native.name, attributes.text("ensure").as_deref(), attributes.text("enable").as_deref()) {
        ("Package", None | Some("present" | "installed" | "absent"), _) => None,
        ("Package", Some("latest"), _) => Some(("upgradeable", !has("appdmg apple hpux pkgdmg windows"))),
        ("Package", Some("purged"), _) => Some(("purgeable", has(PURGEABLE))),
        ("Package", Some("disabled"), _) => Some(("disableable", has("dnfmodule"))),
        ("Package", ..) => Some(("versionable", has(VERSIONABLE))),
        ("Service", _, Some("mask")) => Some(("maskable", has("systemd"))),
        ("Service", _, Some("manual" | "delayed")) => Some(("manual_startable", has("windows"))),
        _ => None,
    };
    if let Some(file) = defaults::module_providers(native.name, system).get(name) {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        return match feature {
            Some((feature, _)) if !text.contains(feature) => {
                Err(Refusal::Unsupported(format!("only Puppet can tell whether the provider `{name}` is {feature}")))
            }
            _ => Ok(()),
        };
    }
    let is_puppets = PUPPETS_PROVIDERS.iter().any(|&(of, names)| of == native.name && has(names));
    match feature {
        _ if !is_puppets && PUPPETS_PROVIDERS.iter().all(|&(of, _)| of != native.name) => {
            native.providers.contains(&name).then_some(()).ok_or_else(|| {
                Refusal::Unsupported(format!("only Puppet can tell whether there is a provider `{name}`"))
            })
        }
        _ if !is_puppets => Err(anyhow!("there is no provider `{name}`").into()),
        Some((feature, false)) => Err(anyhow!("the provider `{name}` is not {feature}").into()),
        _ => Ok(()),
    }
}

fn most_lenient(native: &Type) -> &'static str {
    if native.name == "Exec" { "shell" } else { native.providers.first().copied().unwrap_or_default() }
}

fn restate_paths(resource: &mut Resource) -> Result<(), Refusal> {
    if resource.type_name == "File" {
        let path = Attributes::of(resource).name("path");
        if !is_absolute_on_windows(&path) {
            return Err(anyhow!("`path` must be an absolute path of Windows, not `{path}`").into());
        }
        resource.parameters.insert("path".into(), path.into());
    }
    let restate = |value: &Value| match value.as_str().filter(|path| is_absolute_on_windows(path)) {
        Some(path) => format!("{DRIVES}{}", path.replace('\\', "/")).into(),
        None => value.clone(),
    };
    for (_, value) in resource.parameters.iter_mut().filter(|(name, _)| PATHS.contains(&name.as_str())) {
        *value = value.as_array().map_or_else(|| restate(value), |paths| Value::array(paths.iter().map(restate)));
    }
    Ok(())
}

fn is_absolute_on_windows(path: &str) -> bool {
    matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..] | [b'/' | b'\\', b'/' | b'\\', ..])
}

impl Provider for Restated {
    fn identity(&self) -> Option<Identity> {
        let Identity { name, mut qualifier } = self.native.identity()?;
        if !qualifier.is_empty() {
            qualifier.push_str(self.foreign_provider.as_deref().unwrap_or_default());
        }
        Some(Identity { name: name.trim_start_matches(DRIVES).into(), qualifier })
    }

    fn automatic_edges(&self, catalog: &Index) -> Vec<AutomaticEdge> {
        let mut edges = self.native.automatic_edges(catalog);
        for edge in &mut edges {
            edge.reference = edge.reference.replace(DRIVES, "");
        }
        let path =
            self.native.identity().filter(|it| it.name.starts_with(DRIVES)).map(|it| it.name.replace(DRIVES, ""));
        let mut parents = path.iter().flat_map(|path| path.rmatch_indices('/').map(|(end, _)| &path[..end]));
        let nearest = parents.find(|parent| catalog.get("File", parent).is_some());
        edges.extend(nearest.map(|parent| AutomaticEdge::require("File", parent)));
        edges
    }
}
