//! The versions of Facter, Ruby and Augeas, which modules use to choose packages and paths.

use kukla_system::command::Command;

use super::machine::{Machine, field};
use super::tree::Tree;

/// The version of Facter whose facts these are.
const FACTER_VERSION: &str = "4.3.0";

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    facts.set("facterversion", FACTER_VERSION);
    let packaged = machine.read("/opt/puppetlabs/puppet/VERSION");
    facts.set("aio_agent_version", packaged.map(|text| text.split('.').take(3).collect::<Vec<_>>().join(".")));
    facts.set("augeas.version", augeas(machine));
    ruby(facts, machine);
}

fn augeas(machine: &Machine) -> Option<String> {
    let places = ["/opt/puppetlabs/puppet/bin/augparse", "/usr/bin/augparse"];
    let program = places.into_iter().find(|path| machine.has(path))?;
    let output = Command::new([&machine.path(program).to_string_lossy(), "--version"]).output().ok()?;
    Some(output.complaint().split(' ').nth(1)?.into())
}

/// Reads the Ruby that Puppet would run on from its `rbconfig.rb`, which is quicker than starting it.
fn ruby(facts: &mut Tree, machine: &Machine) -> Option<()> {
    let debian = format!("/usr/lib/{}-linux-gnu/ruby", facts.text("os.hardware"));
    let places = [
        ("/opt/puppetlabs/puppet", "/opt/puppetlabs/puppet/lib/ruby"),
        ("/usr", &debian),
        ("/usr", "/usr/lib64/ruby"),
        ("/usr", "/usr/lib/ruby"),
    ];
    let (prefix, config) =
        places.iter().find_map(|(prefix, folder)| Some((prefix, find_config(machine, folder, 2)?)))?;
    let setting = |name: &str| field(&config, &format!("CONFIG[\"{name}\"]"));
    let mut site = setting("sitelibdir")?.to_owned();
    for name in
        ["sitedir", "rubylibprefix", "libdir", "exec_prefix", "RUBY_BASE_NAME", "ruby_version", "ruby_version_dir_name"]
    {
        site = site.replace(&format!("$({name})"), setting(name).unwrap_or_default());
    }
    facts.set("ruby.version", format!("{}.{}.{}", setting("MAJOR")?, setting("MINOR")?, setting("TEENY")?));
    facts.set("ruby.platform", setting("arch"));
    facts.set("ruby.sitedir", site.replace("$(DESTDIR)", "").replace("$(prefix)", prefix).trim_end_matches('/'));
    Some(())
}

fn find_config(machine: &Machine, folder: &str, depth: u8) -> Option<String> {
    machine.read(&format!("{folder}/rbconfig.rb")).or_else(|| {
        let deeper = depth.checked_sub(1)?;
        let is_version_or_platform = |name: &String| name.starts_with(char::is_numeric) || name.contains("-linux");
        let mut inner = machine.list(folder).into_iter().rev().filter(is_version_or_platform);
        inner.find_map(|name| find_config(machine, &format!("{folder}/{name}"), deeper))
    })
}
