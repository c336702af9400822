//! The kernel, the user, the clock and the SSH host keys.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use nix::unistd::{User, getuid};

use super::machine::Machine;
use super::tree::Tree;

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    kernel(facts);
    identity(facts);
    uptime(facts, machine);
    host_keys(facts, machine);
    let loads = machine.read("/proc/loadavg").unwrap_or_default();
    for (period, load) in ["1m", "5m", "15m"].into_iter().zip(loads.split(' ')) {
        facts.set(&format!("load_averages.{period}"), load.parse::<f64>().ok());
    }
    facts.set("fips_enabled", machine.number("/proc/sys/crypto/fips_enabled") == Some(1));
    facts.set("path", std::env::var("PATH").ok());
    facts.set("timezone", timezone(machine));
}

fn kernel(facts: &mut Tree) {
    let Ok(kernel) = nix::sys::utsname::uname() else { return };
    let release = kernel.release().to_string_lossy();
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty()).take(3);
    facts.set("kernel", &*kernel.sysname().to_string_lossy());
    facts.set("kernelversion", numbers.join("."));
    facts.set("kernelmajversion", release.split('.').take(2).join("."));
    facts.set("kernelrelease", &*release);
}

fn identity(facts: &mut Tree) {
    facts.set("identity.uid", getuid().as_raw());
    facts.set("identity.privileged", getuid().is_root());
    if let Ok(Some(user)) = User::from_uid(getuid()) {
        facts.set("identity.user", user.name);
        facts.set("identity.gid", user.gid.as_raw());
        facts.set("identity.group", crate::accounts::group_numbered(user.gid).ok().flatten().map(|group| group.name));
    }
}

fn uptime(facts: &mut Tree, machine: &Machine) {
    let seconds = machine.read("/proc/uptime").and_then(|text| text.split('.').next()?.parse::<i64>().ok());
    let Some(seconds) = seconds else { return };
    let (hours, days) = (seconds / 3600, seconds / 86_400);
    let text = match days {
        0 => format!("{hours}:{:02} hours", seconds / 60 % 60),
        1 => "1 day".into(),
        _ => format!("{days} days"),
    };
    facts.set("system_uptime.seconds", seconds);
    facts.set("system_uptime.hours", hours);
    facts.set("system_uptime.days", days);
    facts.set("system_uptime.uptime", text);
}

/// Reads the one zone file, because opening the whole time zone database takes longer than all other facts.
fn timezone(machine: &Machine) -> String {
    let local = || jiff::tz::TimeZone::tzif("local", &std::fs::read(machine.path("/etc/localtime")).ok()?).ok();
    let zone = if std::env::var_os("TZ").is_some() { jiff::tz::TimeZone::try_system().ok() } else { local() };
    zone.map_or("UTC".into(), |zone| zone.to_offset_info(jiff::Timestamp::now()).abbreviation().into())
}

fn host_keys(facts: &mut Tree, machine: &Machine) {
    // The numbers are those of SSHFP records (RFC 4255, 6594 and 7479).
    for (name, number) in [("rsa", 1), ("dsa", 2), ("ecdsa", 3), ("ed25519", 4)] {
        let folders = ["/etc/opt/ssh", "/usr/local/etc", "/etc", "/usr/local/etc/ssh", "/etc/ssh"];
        let line = folders.iter().find_map(|folder| machine.read(&format!("{folder}/ssh_host_{name}_key.pub")));
        let Some((kind, key)) = line.as_deref().and_then(|line| line.split_whitespace().next_tuple()) else { continue };
        let Ok(bytes) = BASE64_STANDARD.decode(key) else { continue };
        for (hash, code, algorithm) in [("sha1", 1, &SHA1_FOR_LEGACY_USE_ONLY), ("sha256", 2, &SHA256)] {
            let record = format!("SSHFP {number} {code} {}", hex::encode(digest(algorithm, &bytes)));
            facts.set(&format!("ssh.{name}.fingerprints.{hash}"), record);
        }
        facts.set(&format!("ssh.{name}.key"), key);
        facts.set(&format!("ssh.{name}.type"), kind);
    }
}
