//! `processors`, `memory` and what the firmware says in `dmi`.

use itertools::Itertools;
use kukla_model::Value;

use super::machine::{Machine, field, fields};
use super::tree::{Tree, percentage};

const FIRMWARE: [(&str, &str); 12] = [
    ("bios.release_date", "bios_date"),
    ("bios.vendor", "bios_vendor"),
    ("bios.version", "bios_version"),
    ("board.asset_tag", "board_asset_tag"),
    ("board.manufacturer", "board_vendor"),
    ("board.product", "board_name"),
    ("board.serial_number", "board_serial"),
    ("chassis.asset_tag", "chassis_asset_tag"),
    ("manufacturer", "sys_vendor"),
    ("product.name", "product_name"),
    ("product.serial_number", "product_serial"),
    ("product.uuid", "product_uuid"),
];

/// SMBIOS chassis types, from 1. The second, "unknown", is no fact.
const CHASSIS: &str = "Other,,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,\
    Hand Held,Docking Station,All in One,Sub Notebook,Space-Saving,Lunch Box,Main System Chassis,Expansion Chassis,\
    SubChassis,Bus Expansion Chassis,Peripheral Chassis,Storage Chassis,Rack Mount Chassis,Sealed-Case PC,\
    Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable";

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    processors(facts, machine);
    memory(facts, &machine.read("/proc/meminfo").unwrap_or_default());
    for (name, file) in FIRMWARE {
        facts.set(&format!("dmi.{name}"), machine.read(&format!("/sys/class/dmi/id/{file}")));
    }
    let chassis = machine.number::<usize>("/sys/class/dmi/id/chassis_type");
    let chassis = chassis.and_then(|number| CHASSIS.split(',').nth(number.checked_sub(1)?));
    facts.set("dmi.chassis.type", chassis.filter(|name| !name.is_empty()));
}

fn processors(facts: &mut Tree, machine: &Machine) {
    let Some(info) = machine.read("/proc/cpuinfo") else { return };
    let place = |number: &str| {
        let read = |file| machine.read(&format!("/sys/devices/system/cpu/cpu{number}/topology/{file}"));
        Some((read("physical_package_id")?, read("core_id")?))
    };
    let places: Vec<_> = fields(&info, "processor").filter_map(place).collect();
    let cores = places.iter().unique().count();
    let sockets = match fields(&info, "physical id").unique().count() {
        0 => places.iter().map(|(socket, _)| socket).unique().count(),
        count => count,
    };
    facts.set("processors.count", fields(&info, "processor").count());
    facts.set("processors.physicalcount", sockets);
    facts.set("processors.cores", cores.checked_div(sockets));
    facts.set("processors.threads", places.len().checked_div(cores));
    facts.set("processors.models", Value::array(fields(&info, "model name").chain(fields(&info, "cpu"))));
    facts.set("processors.speed", fields(&info, "cpu MHz").chain(fields(&info, "clock")).last().and_then(speed));
    // `uname` knows the processor only where the distribution has patched it, which Debian never has.
    let isa = if facts.text("os.name") == "Debian" { None } else { machine.output("uname", "-p") };
    facts.set("processors.isa", isa.as_deref().unwrap_or("unknown"));
}

fn speed(megahertz: &str) -> Option<String> {
    let whole: f64 = megahertz.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let gigahertz = (whole / 10.0).round() / 100.0;
    Some(if whole < 1000.0 { format!("{whole:.2} MHz") } else { format!("{gigahertz:.2} GHz") })
}

fn memory(facts: &mut Tree, info: &str) {
    let bytes = |key| field(info, key)?.split(' ').next()?.parse::<u64>().ok()?.checked_mul(1024);
    for (name, total, free) in [("system", "MemTotal", "MemAvailable"), ("swap", "SwapTotal", "SwapFree")] {
        let Some((total @ 1.., free)) = bytes(total).zip(bytes(free)) else { continue };
        let used = total.saturating_sub(free);
        let mut memory = Tree::default();
        memory.set_size("available", free);
        memory.set("capacity", percentage(used, total));
        memory.set_size("total", total);
        memory.set_size("used", used);
        facts.set(&format!("memory.{name}"), memory);
    }
}
