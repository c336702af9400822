//! `disks`, `partitions`, `mountpoints` and `filesystems`.
//!
//! What `blkid` and `lsblk` would say comes from udev's database, so no device is opened.

use itertools::Itertools;
use kukla_model::Value;

use super::machine::{Machine, Mount, field};
use super::tree::{Tree, percentage};

const SECTOR: u64 = 512;

/// This asks each file system for its size, and so waits for a server that is down.
pub(super) fn add_mountpoints(facts: &mut Tree, machine: &Machine) {
    let mut mountpoints = Tree::default();
    for mount in listed_mounts(machine) {
        mountpoints.insert(&mount.path, mountpoint(machine, &mount));
    }
    facts.set("mountpoints", mountpoints.unless_empty());
}

fn listed_mounts(machine: &Machine) -> Vec<Mount> {
    let mut mounts = machine.mounts();
    mounts.retain(is_listed);
    for mount in mounts.iter_mut().filter(|mount| mount.device == "/dev/root") {
        mount.device = root_device(machine).unwrap_or_else(|| mount.device.clone());
    }
    mounts
}

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    let mounts = listed_mounts(machine);
    let (mut disks, mut partitions) = <(Tree, Tree)>::default();
    for name in machine.list("/sys/block") {
        let folder = format!("/sys/block/{name}");
        if machine.has(&format!("{folder}/device")) {
            disks.insert(&name, disk(machine, &folder));
        }
        for (device, folder) in partitions_of(machine, &name, &folder) {
            let mut partition = partition(machine, &folder);
            partition.set("mount", mounts.iter().find(|mount| mount.device == device).map(|mount| &*mount.path));
            partitions.insert(&device, partition);
        }
    }
    facts.set("disks", disks.unless_empty());
    facts.set("partitions", partitions.unless_empty());
    facts.set("filesystems", machine.read("/proc/filesystems").map(|text| filesystems(&text)));
}

fn filesystems(text: &str) -> String {
    text.lines().map(str::trim).filter(|&line| !line.starts_with("nodev") && line != "fuseblk").sorted().join(",")
}

fn is_listed(mount: &Mount) -> bool {
    let is_kernels = mount.path.starts_with("/proc") || mount.path.starts_with("/sys");
    mount.filesystem != "autofs" && (!is_kernels || mount.filesystem == "tmpfs")
}

/// The device behind `/dev/root`, from the kernel's command line.
fn root_device(machine: &Machine) -> Option<String> {
    let line = machine.read("/proc/cmdline")?;
    let root = line.split(' ').find_map(|word| word.strip_prefix("root="))?;
    let Some((kind, id)) = root.split_once('=') else { return Some(root.into()) };
    let link = std::fs::read_link(machine.path(&format!("/dev/disk/by-{}/{id}", kind.to_lowercase()))).ok()?;
    Some(format!("/dev/{}", link.file_name()?.display()))
}

fn mountpoint(machine: &Machine, mount: &Mount) -> Tree {
    let (size, available, used) = nix::sys::statvfs::statvfs(&machine.path(&mount.path)).map_or((0, 0, 0), |usage| {
        let bytes = |blocks| u64::saturating_mul(blocks, usage.fragment_size() as _);
        let size = bytes(usage.blocks() as _);
        (size, bytes(usage.blocks_available() as _), size.saturating_sub(bytes(usage.blocks_free() as _)))
    });
    let capacity = match (used, available) {
        (_, 0) => "100%".into(),
        (0, _) => "0%".into(),
        _ => percentage(used, used.saturating_add(available)),
    };
    let mut facts = Tree::default();
    facts.set("device", &*mount.device);
    facts.set("filesystem", &*mount.filesystem);
    facts.set("options", Value::array(mount.options.split(',')));
    facts.set("capacity", capacity);
    facts.set_size("size", size);
    facts.set_size("available", available);
    facts.set_size("used", used);
    facts
}

/// The size of a block device, and what udev knows about it.
fn device(machine: &Machine, folder: &str) -> (Tree, String) {
    let mut facts = Tree::default();
    facts.set_size("size", machine.number(&format!("{folder}/size")).unwrap_or(0u64).saturating_mul(SECTOR));
    let known = machine.read(&format!("{folder}/dev")).and_then(|id| machine.read(&format!("/run/udev/data/b{id}")));
    (facts, known.unwrap_or_default())
}

fn disk(machine: &Machine, folder: &str) -> Tree {
    let read = |file| machine.read(&format!("{folder}/{file}"));
    let (mut facts, udev) = device(machine, folder);
    let first = |keys: &[&str]| keys.iter().find_map(|key| field(&udev, key)).map(String::from);
    facts.set("model", read("device/model"));
    facts.set("vendor", read("device/vendor"));
    facts.set("type", read("queue/rotational").map(|spins| if spins == "0" { "ssd" } else { "hdd" }));
    let serial = first(&["E:SCSI_IDENT_SERIAL", "E:ID_SCSI_SERIAL", "E:ID_SERIAL_SHORT", "E:ID_SERIAL"]);
    facts.set("serial", serial.or_else(|| read("device/serial")));
    facts.set("wwn", first(&["E:ID_WWN_WITH_EXTENSION", "E:ID_WWN"]));
    facts
}

/// The device files that count as partitions of a block device, each with its folder in `/sys`.
fn partitions_of(machine: &Machine, name: &str, folder: &str) -> Vec<(String, String)> {
    if machine.has(&format!("{folder}/device")) {
        let parts = machine.list(folder).into_iter().filter(|part| part.starts_with(name));
        parts.map(|part| (format!("/dev/{part}"), format!("{folder}/{part}"))).collect()
    } else if let Some(mapped) = machine.read(&format!("{folder}/dm/name")) {
        vec![(format!("/dev/mapper/{mapped}"), folder.into())]
    } else {
        Vec::from_iter(machine.has(&format!("{folder}/loop")).then(|| (format!("/dev/{name}"), folder.into())))
    }
}

fn partition(machine: &Machine, folder: &str) -> Tree {
    let (mut facts, udev) = device(machine, folder);
    let keys = [
        ("filesystem", "E:ID_FS_TYPE"),
        ("uuid", "E:ID_FS_UUID_ENC"),
        ("label", "E:ID_FS_LABEL_ENC"),
        ("partuuid", "E:ID_PART_ENTRY_UUID"),
        ("partlabel", "E:ID_PART_ENTRY_NAME"),
    ];
    for (name, key) in keys {
        // udev writes an unusual byte as `\x20`, which differs from a URL's escape only in its mark.
        let escaped = field(&udev, key).map(|text| text.replace("\\x", "%"));
        facts.set(
            name,
            escaped.map(|text| percent_encoding::percent_decode_str(&text).decode_utf8_lossy().into_owned()),
        );
    }
    facts.set("backing_file", machine.read(&format!("{folder}/loop/backing_file")));
    facts
}
