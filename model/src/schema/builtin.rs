//! The types that need no module.

use super::entry::Entry;
use super::{Schema, TitlePattern, TitleRule, puppet3};
use crate::catalog::{Kind, Resource};
use crate::settings::Dialect;

/// The schema of a core type, or of a type that Puppet's own packages bundle. The name is in lower case.
pub fn builtin(name: &str, dialect: Dialect) -> Option<&'static Schema> {
    entries(dialect).find(|entry| entry.name == name).map(Entry::schema)
}

/// The built-in schema for a resource of a finished catalog, which does not say what dialect it came from.
pub fn of(resource: &Resource) -> Option<&'static Schema> {
    let mut known = entries(Dialect::Seven).chain(&puppet3::TYPES);
    let entry = known.find(|entry| entry.name.eq_ignore_ascii_case(&resource.type_name));
    entry.filter(|_| resource.kind != Kind::DefinedType).map(Entry::schema)
}

/// Whether a type is part of every version of Puppet itself.
pub fn is_core(name: &str) -> bool {
    CORE.iter().any(|entry| entry.name == name)
}

/// Whether a module's type of this name comes before a built-in one.
pub fn is_replaceable(name: &str, dialect: Dialect) -> bool {
    match dialect {
        // It looks in modules first for each type that it has not already needed for its own folders.
        Dialect::Three => !["component", "file", "group", "user", "whit"].contains(&name),
        Dialect::Seven | Dialect::Eight => !is_core(name),
    }
}

/// A name may come twice.
pub fn builtin_names(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    entries(dialect).map(|entry| entry.name)
}

/// The first of a name counts.
fn entries(dialect: Dialect) -> impl Iterator<Item = &'static Entry> {
    let own: &[Entry] = if dialect == Dialect::Three { &puppet3::TYPES } else { &[] };
    own.iter().chain(&CORE).chain(&BUNDLED)
}

/// Each has its name, its properties and its parameters.
static CORE: [Entry; 14] = [
    Entry::new("component", "", "name"),
    Entry::new(
        "exec",
        "returns",
        "command path user group cwd logoutput refresh environment umask timeout tries try_sleep refreshonly \
         creates unless onlyif provider",
    )
    .keys("command")
    .repeatable(),
    Entry::new(
        "file",
        "ensure content checksum_value target owner group mode type seluser selrole seltype selrange ctime mtime",
        "path backup recurse recurselimit max_files replace force ignore links purge sourceselect show_diff \
         staging_location validate_cmd validate_replacement provider checksum source source_permissions \
         selinux_ignore_defaults",
    )
    .keys("path")
    .titled(|| TitleRule::Path),
    Entry::new("filebucket", "", "name server port path"),
    Entry::new(
        "group",
        "ensure gid members attributes",
        "auth_membership name allowdupe ia_load_module attribute_membership system forcelocal provider",
    ),
    Entry::new("notify", "message", "withpath name"),
    Entry::new(
        "package",
        "ensure package_settings flavor mark",
        "name provider command source instance status adminfile responsefile configfiles category platform root \
         vendor description allowcdrom enable_only install_only environment install_options uninstall_options \
         allow_virtual reinstall_on_refresh",
    )
    .keys("command name provider"),
    Entry::new("resources", "", "name purge unless_system_user unless_uid"),
    Entry::new("schedule", "", "name range periodmatch period repeat weekday"),
    Entry::new(
        "service",
        "ensure enable logonaccount flags",
        "logonpassword binary hasstatus name path pattern restart start status stop control hasrestart manifest \
         timeout provider",
    ),
    Entry::new("stage", "", "name"),
    Entry::new("tidy", "", "path recurse max_files matches backup age size type rmdirs").keys("path").repeatable(),
    Entry::new(
        "user",
        "ensure home uid gid comment shell password password_min_age password_max_age password_warn_days groups \
         expiry roles auths profiles keys project attributes salt iterations loginclass",
        "name membership system allowdupe managehome role_membership auth_membership profile_membership \
         key_membership ia_load_module attribute_membership forcelocal purge_ssh_keys provider",
    ),
    Entry::new("whit", "", "name"),
];

static BUNDLED: [Entry; 14] = [
    Entry::new("ansible_module", "", "name module args logoutput"),
    Entry::new(
        "augeas",
        "returns",
        "name context onlyif changes root load_path force type_check lens incl show_diff provider",
    ),
    Entry::new(
        "cron",
        "ensure command special minute hour weekday month monthday environment user target",
        "name provider",
    ),
    Entry::new("host", "ensure ip host_aliases comment target", "name provider"),
    Entry::new("mount", "ensure device blockdevice fstype options pass atboot dump target", "name remounts provider"),
    Entry::new(
        "scheduled_task",
        "ensure enabled command description working_dir arguments user compatibility trigger",
        "name password provider",
    ),
    Entry::new("selboolean", "value", "name persistent provider"),
    Entry::new("selmodule", "ensure syncversion", "name selmoduledir selmodulepath provider"),
    Entry::new("ssh_authorized_key", "ensure type key user target options", "name drop_privileges provider"),
    Entry::new("sshkey", "ensure key host_aliases target", "type name provider")
        .keys("name type")
        .titled(host_key_title),
    Entry::new(
        "yumrepo",
        "ensure descr mirrorlist baseurl enabled gpgcheck payload_gpgcheck repo_gpgcheck gpgkey mirrorlist_expire \
         include exclude gpgcakey includepkgs enablegroups module_hotfixes failovermethod keepalive retries \
         http_caching timeout metadata_expire protect priority minrate throttle bandwidth cost proxy \
         proxy_username proxy_password s3_enabled sslcacert sslverify sslclientcert sslclientkey metalink \
         skip_if_unavailable assumeyes deltarpm_percentage deltarpm_metadata_percentage username password countme",
        "name target provider",
    ),
    Entry::new(
        "zfs",
        "ensure aclinherit aclmode acltype atime canmount checksum compression copies dedup defaultuserquota \
         devices exec logbias mountpoint nbmand overlay primarycache quota readonly recordsize refquota \
         refreservation relatime reservation secondarycache setuid shareiscsi sharenfs sharesmb snapdir sync \
         version volsize vscan xattr zoned",
        "name provider",
    ),
    Entry::new(
        "zone",
        "ensure ip iptype autoboot pool shares dataset inherit path",
        "name id clone sysidcfg create_args install_args realhostname provider",
    ),
    Entry::new(
        "zpool",
        "ensure disk mirror raidz spare log cache ashift autoexpand failmode",
        "pool raid_parity provider",
    )
    .keys("pool"),
];

fn host_key_title() -> TitleRule {
    TitleRule::Patterns(vec![
        TitlePattern::new("^(.*?)@(.*)$", &["name", "type"]),
        TitlePattern::new("^([^@]+)$", &["name"]),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_attributes_are_sorted_parameters() {
        for schema in entries(Dialect::Three).map(Entry::schema) {
            assert!(schema.key_attributes.is_sorted(), "{}", schema.name);
            assert!(schema.key_attributes.iter().all(|key| schema.parameters.contains(key)), "{}", schema.name);
        }
    }

    #[test]
    fn name_and_metaparameters_are_always_accepted() {
        let file = builtin("file", Dialect::Seven).unwrap();
        assert!(file.accepts("mode") && file.accepts("name") && file.accepts("require"));
        assert!(!file.accepts("command"));
    }

    #[test]
    fn each_dialect_has_its_own_types_and_attributes() {
        let accepts = |name, attribute, dialect| builtin(name, dialect).is_some_and(|it| it.accepts(attribute));
        assert!(
            accepts("nagios_host", "address", Dialect::Three) && !accepts("nagios_host", "address", Dialect::Seven)
        );
        assert!(accepts("package", "mark", Dialect::Seven) && !accepts("package", "mark", Dialect::Three));
        assert!(accepts("exec", "unless", Dialect::Three));
        assert!(
            accepts("package", "environment", Dialect::Eight) && accepts("zfs", "defaultuserquota", Dialect::Seven)
        );
    }
}
