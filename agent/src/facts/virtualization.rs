//! `virtual`, `is_virtual` and `hypervisors`.

use super::machine::Machine;
use super::tree::Tree;

/// What the firmware's product name or maker says under each hypervisor.
const FIRMWARE: [(&str, &str); 12] = [
    ("VMware", "vmware"),
    ("VirtualBox", "virtualbox"),
    ("Parallels", "parallels"),
    ("KVM", "kvm"),
    ("Virtual Machine", "hyperv"),
    ("RHEV Hypervisor", "rhev"),
    ("oVirt Node", "ovirt"),
    ("HVM domU", "xenhvm"),
    ("BHYVE", "bhyve"),
    ("Amazon EC2", "kvm"),
    ("OpenStack", "kvm"),
    ("QEMU", "kvm"),
];

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    let hypervisor = hypervisor(facts, machine);
    let container = container(machine);
    let kind = container.as_ref().map(|(kind, _)| *kind).or(hypervisor).unwrap_or("physical");
    facts.set("virtual", kind);
    facts.set("is_virtual", !matches!(kind, "physical" | "xen0"));
    let host = hypervisor.and_then(|name| describe(name, facts));
    for (name, details) in host.into_iter().chain(container) {
        facts.set(&format!("hypervisors.{name}"), details);
    }
}

fn container(machine: &Machine) -> Option<(&'static str, Tree)> {
    let groups = machine.read("/proc/1/cgroup").unwrap_or_default();
    let after = |mark| groups.split_once(mark).and_then(|(_, rest)| rest.split(['/', '\n']).next());
    let variables = machine.read("/proc/1/environ").unwrap_or_default();
    let declared = variables.split('\0').find_map(|variable| variable.strip_prefix("container="));
    let mut details = Tree::default();
    let kind = if after("docker/").is_some() {
        details.set("id", after("docker/"));
        "docker"
    } else if after(":/lxc/").is_some() || declared.is_some_and(|name| name.starts_with("lxc")) {
        details.set("name", after(":/lxc/"));
        "lxc"
    } else if declared == Some("systemd-nspawn") {
        details.set("id", machine.read("/etc/machine-id"));
        "systemd_nspawn"
    } else if declared == Some("podman") {
        "podman"
    } else if machine.has("/proc/vz") && !machine.has("/proc/bc") {
        "openvzve"
    } else {
        return None;
    };
    Some((kind, details))
}

fn hypervisor(facts: &Tree, machine: &Machine) -> Option<&'static str> {
    if facts.text("dmi.bios.vendor").contains("Google") {
        return Some("gce");
    }
    if machine.read("/proc/xen/capabilities").is_some_and(|text| text.contains("control_d")) {
        return Some("xen0");
    }
    let named = |fact| FIRMWARE.iter().find(|(mark, _)| facts.text(fact).contains(mark)).map(|&(_, name)| name);
    let from_firmware = named("dmi.product.name").or_else(|| named("dmi.manufacturer"));
    from_firmware.or_else(|| machine.has("/proc/xen").then_some("xenu")).or_else(from_processor)
}

/// A hypervisor sets bit 31 of ECX in CPUID leaf 1, and names itself in leaf 0x40000000.
#[cfg(target_arch = "x86_64")]
fn from_processor() -> Option<&'static str> {
    use std::arch::x86_64::__cpuid;
    let leaf = (__cpuid(1).ecx >> 31 == 1).then(|| __cpuid(0x4000_0000))?;
    match &[leaf.ebx, leaf.ecx, leaf.edx].map(u32::to_le_bytes).concat()[..] {
        b"KVMKVMKVM\0\0\0" => Some("kvm"),
        b"VMwareVMware" => Some("vmware"),
        b"Microsoft Hv" => Some("hyperv"),
        b"XenVMMXenVMM" => Some("xenhvm"),
        b"VBoxVBoxVBox" => Some("virtualbox"),
        b"TCGTCGTCGTCG" => Some("qemu"),
        _ => None,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn from_processor() -> Option<&'static str> {
    None
}

/// The entry of `hypervisors` for a value of `virtual`.
fn describe(name: &'static str, facts: &Tree) -> Option<(&'static str, Tree)> {
    let mut details = Tree::default();
    let key = match name {
        "kvm" | "gce" | "rhev" | "ovirt" => {
            let maker = facts.text("dmi.manufacturer").to_lowercase();
            for cloud in ["google", "openstack", "amazon"].into_iter().filter(|cloud| maker.starts_with(cloud)) {
                details.set(cloud, true);
            }
            "kvm"
        }
        "xen0" | "xenu" | "xenhvm" => {
            details.set("context", if name == "xenhvm" { "hvm" } else { "pv" });
            details.set("privileged", name == "xen0");
            "xen"
        }
        "vmware" | "virtualbox" | "hyperv" => name,
        _ => return None,
    };
    Some((key, details))
}
