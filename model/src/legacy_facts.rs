//! The flat facts of Facter 2, which Puppet 8 no longer sends, and where the structured facts have the same.

/// Each name, with the dotted path of the fact that it copies.
#[rustfmt::skip]
pub const COPIES: &[(&str, &str)] = &[
    ("architecture", "os.architecture"), ("hardwaremodel", "os.hardware"), ("operatingsystem", "os.name"),
    ("operatingsystemmajrelease", "os.release.major"), ("operatingsystemrelease", "os.release.full"),
    ("osfamily", "os.family"), ("lsbdistrelease", "os.distro.release.full"), ("lsbrelease", "os.distro.specification"),
    ("lsbmajdistrelease", "os.distro.release.major"), ("lsbminordistrelease", "os.distro.release.minor"),

    ("selinux", "os.selinux.enabled"), ("selinux_config_mode", "os.selinux.config_mode"),
    ("selinux_config_policy", "os.selinux.config_policy"), ("selinux_current_mode", "os.selinux.current_mode"),
    ("selinux_enforced", "os.selinux.enforced"), ("selinux_policyversion", "os.selinux.policy_version"),

    ("bios_release_date", "dmi.bios.release_date"), ("bios_vendor", "dmi.bios.vendor"),
    ("bios_version", "dmi.bios.version"), ("boardassettag", "dmi.board.asset_tag"),
    ("boardmanufacturer", "dmi.board.manufacturer"), ("boardproductname", "dmi.board.product"),
    ("boardserialnumber", "dmi.board.serial_number"), ("chassisassettag", "dmi.chassis.asset_tag"),
    ("chassistype", "dmi.chassis.type"), ("manufacturer", "dmi.manufacturer"), ("productname", "dmi.product.name"),
    ("serialnumber", "dmi.product.serial_number"), ("uuid", "dmi.product.uuid"),

    ("hardwareisa", "processors.isa"), ("physicalprocessorcount", "processors.physicalcount"),
    ("processorcount", "processors.count"),

    ("domain", "networking.domain"), ("fqdn", "networking.fqdn"), ("hostname", "networking.hostname"),

    ("id", "identity.user"), ("gid", "identity.group"), ("uptime", "system_uptime.uptime"),
    ("uptime_days", "system_uptime.days"), ("uptime_hours", "system_uptime.hours"),
    ("uptime_seconds", "system_uptime.seconds"),

    ("augeasversion", "augeas.version"), ("rubyplatform", "ruby.platform"), ("rubysitedir", "ruby.sitedir"),
    ("rubyversion", "ruby.version"),
];

/// Those of the primary interface. With `_` and an interface's name after them, they are that interface's.
#[rustfmt::skip]
pub const OF_INTERFACES: [(&str, &str); 8] = [
    ("ipaddress", "ip"), ("ipaddress6", "ip6"), ("macaddress", "mac"), ("netmask", "netmask"),
    ("netmask6", "netmask6"), ("network", "network"), ("network6", "network6"), ("scope6", "scope6"),
];

/// Those whose values are worked out, and so are only like what the path has.
#[rustfmt::skip]
const DERIVED: [(&str, &str); 12] = [
    ("blockdevices", "disks"), ("dhcp_servers", "networking.dhcp"), ("interfaces", "networking.interfaces"),
    ("memoryfree", "memory.system.available"), ("memoryfree_mb", "memory.system.available_bytes"),
    ("memorysize", "memory.system.total"), ("memorysize_mb", "memory.system.total_bytes"),
    ("swapfree", "memory.swap.available"), ("swapfree_mb", "memory.swap.available_bytes"),
    ("swapsize", "memory.swap.total"), ("swapsize_mb", "memory.swap.total_bytes"),
    ("system32", "os.windows.system32"),
];

/// The structured fact that took the place of a legacy one.
pub struct Successor {
    pub path: String,
    pub is_same_value: bool,
}

/// `None` if the name is not that of a legacy fact.
pub fn successor(name: &str) -> Option<Successor> {
    let in_table = |table: &[(&str, &'static str)], name| table.iter().find(|(old, _)| *old == name).map(|it| it.1);
    let of_interface = || {
        let (old, interface) = name.split_once('_')?;
        // Many custom facts start with `network_`.
        let key = in_table(&OF_INTERFACES, old).filter(|_| old != "network").or((old == "mtu").then_some("mtu"))?;
        Some(format!("networking.interfaces.{interface}.{key}"))
    };
    let of_host_key = || {
        let kind = name.strip_prefix("ssh")?.strip_suffix("key")?;
        ["dsa", "rsa", "ecdsa", "ed25519"].contains(&kind).then(|| format!("ssh.{kind}.key"))
    };
    let of_release = || {
        let part = name.strip_prefix("lsbdist")?;
        ["id", "codename", "description"].contains(&part).then(|| format!("os.distro.{part}"))
    };
    let of_primary = || in_table(&OF_INTERFACES, name).map(|key| format!("networking.{key}"));
    let copied = in_table(COPIES, name).map(String::from).or_else(of_primary).or_else(of_host_key).or_else(of_release);
    if let Some(path) = copied {
        return Some(Successor { path, is_same_value: true });
    }
    let of_disk = || name.starts_with("blockdevice_").then(|| "disks".into());
    let of_processor = || name.strip_prefix("processor")?.parse::<u32>().ok().map(|_| "processors.models".into());
    let path = in_table(&DERIVED, name).map(String::from).or_else(of_interface).or_else(of_disk).or_else(of_processor);
    path.map(|path| Successor { path, is_same_value: false })
}
