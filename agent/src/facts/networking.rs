//! `networking`: names, interfaces and their addresses.

use std::net::{IpAddr, Ipv6Addr};

use itertools::Itertools;
use kukla_model::{Map, Value};
use kukla_system::host::HostName;
use nix::sys::socket::SockaddrStorage;

use super::machine::{Machine, field};
use super::tree::Tree;

const IPV6_FLAGS: [&str; 8] =
    ["temporary", "noad", "optimistic", "dadfailed", "homeaddress", "deprecated", "tentative", "permanent"];

#[derive(Default)]
struct Interface {
    mac: Option<[u8; 6]>,
    bindings: Vec<Binding>,
}

#[derive(Clone, Copy)]
struct Binding {
    address: IpAddr,
    mask: IpAddr,
}

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    let host = HostName::read();
    facts.set("networking.hostname", &*host.short);
    facts.set("networking.domain", host.domain.as_deref());
    facts.set("networking.fqdn", host.full());

    let interfaces = interfaces();
    let first_useful = || interfaces.iter().find(|(_, interface)| interface.bindings.iter().any(Binding::is_useful));
    let primary = default_route(machine).or_else(|| first_useful().map(|(name, _)| name.clone()));
    let flags = ipv6_flags(machine);
    let leases = Leases::read(machine);
    let mut all = Tree::default();
    for (name, interface) in &interfaces {
        let mut own = interface.summary(machine, name);
        own.set("dhcp", leases.server(machine, name));
        if primary.as_ref() == Some(name) {
            let summary = Value::from(own.clone());
            for (key, value) in summary.as_hash().into_iter().flatten() {
                facts.set(&format!("networking.{}", key.as_str().unwrap_or_default()), value.clone());
            }
        }
        for (key, is_six) in [("bindings", false), ("bindings6", true)] {
            let bindings: Vec<_> = interface.family(is_six).map(|binding| binding.describe(&flags)).collect();
            own.set(key, (!bindings.is_empty()).then_some(bindings));
        }
        all.insert(name, own);
    }
    facts.set("networking.primary", primary);
    facts.set("networking.interfaces", all.unless_empty());
}

fn interfaces() -> Map<String, Interface> {
    let ip = |address: SockaddrStorage| {
        let four = address.as_sockaddr_in().map(|address| IpAddr::from(address.ip()));
        four.or_else(|| Some(address.as_sockaddr_in6()?.ip().into()))
    };
    let mut interfaces = Map::<String, Interface>::default();
    for entry in nix::ifaddrs::getifaddrs().into_iter().flatten() {
        let interface = interfaces.entry(entry.interface_name).or_default();
        let link = entry.address.as_ref().and_then(SockaddrStorage::as_link_addr).filter(|link| link.halen() == 6);
        interface.mac = interface.mac.or(link.and_then(|link| link.addr()).filter(|mac| *mac != [0; 6]));
        let binding = entry.address.and_then(ip).zip(entry.netmask.and_then(ip));
        interface.bindings.extend(binding.map(|(address, mask)| Binding { address, mask }));
    }
    interfaces
}

impl Interface {
    fn family(&self, is_six: bool) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().filter(move |binding| binding.address.is_ipv6() == is_six)
    }

    /// What the primary interface also lends to `networking` itself.
    fn summary(&self, machine: &Machine, name: &str) -> Tree {
        let mut facts = Tree::default();
        // A bond lends its address to its members, and remembers their own.
        let permanent = machine.read(&format!("/sys/class/net/{name}/bonding_slave/perm_hwaddr"));
        facts.set("mac", permanent.or(self.mac.map(|mac| mac.iter().map(|byte| format!("{byte:02x}")).join(":"))));
        facts.set("mtu", machine.number::<i64>(&format!("/sys/class/net/{name}/mtu")));
        for (suffix, is_six) in [("", false), ("6", true)] {
            if let Some(main) = self.family(is_six).find_or_first(|binding| binding.is_useful()) {
                main.describe_into(&mut facts, &format!("ip{suffix}"), suffix);
            }
        }
        facts
    }
}

impl Binding {
    fn is_useful(&self) -> bool {
        match self.address {
            IpAddr::V4(address) => !address.is_loopback() && !address.is_link_local(),
            IpAddr::V6(address) => matches!(scope(address), "global" | "site") && !address.is_unique_local(),
        }
    }

    fn describe(&self, flags: &Map<IpAddr, Value>) -> Value {
        let mut facts = Tree::default();
        self.describe_into(&mut facts, "address", "");
        facts.set("flags", flags.get(&self.address).cloned());
        facts.into()
    }

    fn describe_into(&self, facts: &mut Tree, address_key: &str, suffix: &str) {
        let (network, scope) = match (self.address, self.mask) {
            (IpAddr::V4(address), IpAddr::V4(mask)) => ((address & mask).to_string(), None),
            (IpAddr::V6(address), IpAddr::V6(mask)) => ((address & mask).to_string(), Some(scope(address))),
            _ => return,
        };
        facts.set(address_key, self.address.to_string());
        facts.set(&format!("netmask{suffix}"), self.mask.to_string());
        facts.set(&format!("network{suffix}"), network);
        facts.set("scope6", scope);
    }
}

fn scope(address: Ipv6Addr) -> &'static str {
    match address.segments()[0] & 0xffc0 {
        0xfe80 => "link",
        0xfec0 => "site",
        _ if address.is_loopback() => "host",
        _ => "global",
    }
}

fn ipv6_flags(machine: &Machine) -> Map<IpAddr, Value> {
    let entry = |line: &str| {
        let (address, _, _, _, bits) = line.split_whitespace().next_tuple()?;
        let bits = u32::from_str_radix(bits, 16).ok()?;
        let names = (0..).zip(IPV6_FLAGS).filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| name);
        Some((Ipv6Addr::from(u128::from_str_radix(address, 16).ok()?).into(), Value::array(names)))
    };
    machine.read("/proc/net/if_inet6").unwrap_or_default().lines().filter_map(entry).collect()
}

fn default_route(machine: &Machine) -> Option<String> {
    machine.read("/proc/net/route")?.lines().find_map(|line| {
        let (name, destination, _, _, _, _, _, mask) = line.split('\t').next_tuple()?;
        (destination == "00000000" && mask == "00000000" && name != "*").then(|| name.into())
    })
}

/// The lease files of dhclient and NetworkManager, by name.
struct Leases(Vec<(String, String)>);

impl Leases {
    fn read(machine: &Machine) -> Self {
        let folders = ["/var/lib/dhclient", "/var/lib/dhcp", "/var/lib/NetworkManager"];
        let files = folders.iter().flat_map(|folder| machine.list(folder).into_iter().map(move |name| (folder, name)));
        let leases = files.filter(|(_, name)| name.contains(".lease"));
        Self(
            leases
                .filter_map(|(folder, name)| machine.read(&format!("{folder}/{name}")).map(|text| (name, text)))
                .collect(),
        )
    }

    fn server(&self, machine: &Machine, interface: &str) -> Option<String> {
        let from_networkd = || {
            let index = machine.read(&format!("/sys/class/net/{interface}/ifindex"))?;
            Some(field(&machine.read(&format!("/run/systemd/netif/leases/{index}"))?, "SERVER_ADDRESS")?.into())
        };
        let from_file = |(name, text): &(String, String)| {
            let server = if text.contains(&format!("interface \"{interface}\"")) {
                text.split_once("dhcp-server-identifier ")?.1.split(';').next()
            } else {
                field(text, "SERVER_ADDRESS").filter(|_| name.ends_with(&format!("-{interface}.lease")))
            };
            server.map(String::from)
        };
        from_networkd().or_else(|| self.0.iter().find_map(from_file))
    }
}
