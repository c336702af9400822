//! The defaults that depend on the machine, the user or the version of Puppet.

use std::path::Path;

use super::sources::Sources;
use super::{Dialect, SettingsError};

type Text = Result<String, SettingsError>;

const CLASSIC_MODULES: &str = "$confdir/modules:/usr/share/puppet/modules";

/// Where one way of installing Puppet keeps its files. `~` is the user's home.
pub(super) struct Folders {
    pub conf: &'static str,
    pub code: &'static str,
    pub var: &'static str,
    pub ssl: &'static str,
    pub ca: &'static str,
    pub run: &'static str,
    pub log: &'static str,
    pub public: &'static str,
    pub modules: &'static str,
    pub vendor: &'static str,
}

const PUPPETLABS: Folders = Folders {
    conf: "/etc/puppetlabs/puppet",
    code: "/etc/puppetlabs/code",
    var: "/opt/puppetlabs/puppet/cache",
    ca: "/etc/puppetlabs/puppetserver/ca",
    run: "/var/run/puppetlabs",
    log: "/var/log/puppetlabs/puppet",
    public: "/opt/puppetlabs/puppet/public",
    modules: "$codedir/modules:/opt/puppetlabs/puppet/modules",
    vendor: "/opt/puppetlabs/puppet/vendor_modules",
    ..CONTAINED
};

const DEBIAN: Folders = Folders {
    conf: "/etc/puppet",
    var: "/var/cache/puppet",
    ssl: "/var/lib/puppet/ssl",
    ca: "/etc/puppet/puppetserver/ca",
    run: "/run/puppet",
    log: "/var/log/puppet",
    ..CONTAINED
};

const PUPPETLABS_USER: Folders = Folders {
    conf: "~/.puppetlabs/etc/puppet",
    code: "~/.puppetlabs/etc/code",
    var: "~/.puppetlabs/opt/puppet/cache",
    ca: "~/.puppetlabs/etc/puppetserver/ca",
    run: "~/.puppetlabs/var/run",
    log: "~/.puppetlabs/var/log",
    public: "~/.puppetlabs/opt/puppet/public",
    ..PUPPETLABS
};

const DEBIAN_USER: Folders = Folders {
    conf: "~/.puppet/etc",
    code: "~/.puppet/code",
    var: "~/.puppet/cache",
    run: "~/.puppet/var/run",
    log: "~/.puppet/var/log",
    ..CONTAINED
};

/// Any other `confdir` holds everything, so that a trial touches nothing else.
const CONTAINED: Folders = Folders {
    conf: "$confdir",
    code: "$confdir/code",
    var: "$confdir/var",
    ssl: "$confdir/ssl",
    ca: "$confdir/ca",
    run: "$vardir/run",
    log: "$vardir/log",
    public: "$vardir/public",
    modules: "$codedir/modules:/usr/share/puppet/modules",
    vendor: "/usr/share/puppet/vendor_modules",
};

pub(super) fn confdir(sources: &Sources, _: usize) -> Text {
    let exists = |folders: &Folders| Path::new(&sources.host.at_home(folders.conf)).is_dir();
    let folders = match sources.host.is_root {
        true if exists(&PUPPETLABS) => PUPPETLABS,
        true => DEBIAN,
        false if exists(&DEBIAN_USER) && !exists(&PUPPETLABS_USER) => DEBIAN_USER,
        false => PUPPETLABS_USER,
    };
    Ok(sources.host.at_home(folders.conf))
}

pub(super) fn folder(sources: &Sources, pick: fn(&Folders) -> &'static str) -> Text {
    let known = [&PUPPETLABS, &DEBIAN, &PUPPETLABS_USER, &DEBIAN_USER];
    let folders =
        known.into_iter().find(|folders| sources.first_confdir == Path::new(&sources.host.at_home(folders.conf)));
    Ok(sources.host.at_home(pick(folders.unwrap_or(&CONTAINED))))
}

pub(super) fn basemodulepath(sources: &Sources, _: usize) -> Text {
    if sources.dialect() == Dialect::Three {
        return Ok(CLASSIC_MODULES.into());
    }
    folder(sources, |folders| folders.modules)
}

pub(super) fn modulepath(sources: &Sources, _: usize) -> Text {
    by_version(sources, ["$basemodulepath", CLASSIC_MODULES, CLASSIC_MODULES])
}

/// Puppet 3's `vardir` was not a cache.
pub(super) fn templatedir(sources: &Sources, depth: usize) -> Text {
    let has_moved = sources.given("vardir").is_none() && sources.text("vardir", depth)? == DEBIAN.var;
    Ok(if has_moved { "/var/lib/puppet/templates" } else { "$vardir/templates" }.into())
}

pub(super) fn storeconfigs(sources: &Sources, _: usize) -> Text {
    let is_on = |name| sources.given(name).is_some_and(|given| given.text.eq_ignore_ascii_case("true"));
    Ok((is_on("thin_storeconfigs") || is_on("async_storeconfigs")).to_string())
}

/// Puppet 3 kept it in `confdir`, unless a package moved it.
pub(super) fn ssldir(sources: &Sources, _: usize) -> Text {
    let usual = folder(sources, |folders| folders.ssl)?;
    let is_old = usual == DEBIAN.ssl && !Path::new(&usual).exists() && sources.first_confdir.join("ssl").is_dir();
    Ok(if is_old { "$confdir/ssl".into() } else { usual })
}

/// Before Puppet 7 the CA lived inside `ssldir`, and upgraded sites still have it there.
pub(super) fn cadir(sources: &Sources, depth: usize) -> Text {
    let is_old = Path::new(&sources.text("ssldir", depth)?).join("ca").is_dir();
    if is_old { Ok("$ssldir/ca".into()) } else { folder(sources, |folders| folders.ca) }
}

/// The system's `vardir` is a cache, which people empty.
pub(super) fn database_file(sources: &Sources, depth: usize) -> Text {
    if ![DEBIAN.var, PUPPETLABS.var].contains(&sources.text("vardir", depth)?.as_str()) {
        return Ok("$vardir/kukla.sqlite3".into());
    }
    let (own, puppets) = ("/var/lib/kukla/kukla.sqlite3", "/var/lib/puppet/kukla.sqlite3");
    let existing = [own, puppets].into_iter().find(|file| Path::new(file).exists());
    // Only root can make the first folder. The second belongs to the user `puppet`.
    let can_use_own = sources.host.is_root || Path::new("/var/lib/kukla").is_dir();
    Ok(existing.unwrap_or(if can_use_own { own } else { puppets }).into())
}

pub(super) fn certname(sources: &Sources, _: usize) -> Text {
    Ok(sources.host.name.to_lowercase())
}

pub(super) fn domain(sources: &Sources, _: usize) -> Text {
    Ok(sources.host.domain.clone())
}

pub(super) fn by_version(sources: &Sources, [three, seven, eight]: [&str; 3]) -> Text {
    let text = match sources.dialect() {
        Dialect::Three => three,
        Dialect::Seven => seven,
        Dialect::Eight => eight,
    };
    Ok(text.into())
}

pub(super) fn hiera_config(sources: &Sources, depth: usize) -> Text {
    let is_with_code =
        sources.dialect() != Dialect::Three && Path::new(&sources.text("codedir", depth)?).join("hiera.yaml").exists();
    Ok(if is_with_code { "$codedir/hiera.yaml" } else { "$confdir/hiera.yaml" }.into())
}

pub(super) fn external_facts(sources: &Sources, _: usize) -> Text {
    if sources.host.is_root {
        return Ok("/etc/puppetlabs/facter/facts.d:/etc/facter/facts.d:/opt/puppetlabs/facter/facts.d".into());
    }
    Ok(["~/.facter/facts.d", "~/.puppetlabs/opt/facter/facts.d"].map(|it| sources.host.at_home(it)).join(":"))
}
