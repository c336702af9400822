use std::path::Path;
use std::time::Duration;

use super::*;

fn load(role: Role, conf: &str, flags: &[(&str, &str)]) -> Result<Settings, SettingsError> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("puppet.conf");
    std::fs::write(&file, conf).unwrap();
    let place = [("confdir", "/srv/a site"), ("config", file.to_str().unwrap())];
    Settings::load(Host::default(), role, place.iter().chain(flags).copied())
}

fn error(conf: &str) -> String {
    load(Role::Agent, conf, &[]).unwrap_err().to_string()
}

#[test]
fn a_flag_beats_the_section_which_beats_main() {
    let conf = "\u{feff}server = top\r\n[agent]\r\n\tserver='own'\r\n[master]\nserver = old\n";
    assert_eq!(load(Role::User, conf, &[]).unwrap().server, "top");
    assert_eq!(load(Role::Agent, conf, &[]).unwrap().server, "own");
    assert_eq!(load(Role::Server, conf, &[]).unwrap().server, "old");
    assert_eq!(load(Role::Server, &format!("{conf}[server]\nca = true"), &[]).unwrap().server, "top");
    assert_eq!(load(Role::Agent, conf, &[("server", "a"), ("server", "b")]).unwrap().server, "b");
}

#[test]
fn settings_refer_to_each_other() {
    let conf =
        "ssldir = ${vardir}/tls { owner = service, mode = 0750 }\nmasterport = 81\nmodulepath = /e/$environment:/m";
    let settings = load(Role::Agent, conf, &[("certname", "n")]).unwrap();
    assert_eq!(settings.hostcert, Path::new("/srv/a site/var/tls/certs/n.pem"));
    assert_eq!(settings.serverport, 81);
    assert_eq!(settings.with("environment", "dev").unwrap().modulepath, [Path::new("/e/dev"), Path::new("/m")]);
    assert!(settings.is_given("ssldir") && !settings.is_flag("ssldir") && !settings.is_given("vardir"));
    assert!(settings.values().contains(&("yamldir", "/srv/a site/var/yaml".into())));
}

#[test]
fn a_packaged_confdir_brings_its_other_folders() {
    let settings = load(Role::Agent, "", &[("confdir", "/etc/puppetlabs/puppet/")]).unwrap();
    assert_eq!(settings.codedir, Path::new("/etc/puppetlabs/code"));
    assert_eq!(settings.ssldir, Path::new("/etc/puppetlabs/puppet/ssl"));
    assert_eq!(load(Role::Agent, "", &[("confdir", "/etc/puppet")]).unwrap().ssldir, Path::new("/var/lib/puppet/ssl"));
}

#[test]
fn compatibility_picks_the_defaults() {
    let seven = load(Role::Server, "", &[]).unwrap();
    let eight = load(Role::Server, "compatibility = 8\nstrict = off", &[]).unwrap();
    assert_eq!((seven.strict, seven.strict_variables), (Strict::Warning, false));
    assert_eq!((eight.strict, eight.strict_variables), (Strict::Off, true));
    assert_eq!(seven.runinterval, Duration::from_secs(1800));
}

#[test]
fn faults_name_their_line() {
    assert!(error("\nruninterval = soon").contains(":2: the setting `runinterval` must be a time"));
    assert!(error("runinterval = 99999999999999y").contains("must be a time"));
    assert!(error("tasks = true").contains(":1: the setting `tasks` would change results"));
    assert!(error("[a b]").contains(":1: a section's name"));
    assert!(error("server puppet").contains(":1: expected `name = value`"));
    assert!(error("ssldir = $cadir").contains("refers to itself"));
    assert!(error("server = $nothing").contains("there is no setting `nothing`"));
}

#[test]
fn only_an_unknown_setting_warns() {
    let settings = load(Role::Agent, "tasks = false\nmax_errors = 3\nservr = x", &[]).unwrap();
    let [warning] = settings.warnings() else { panic!("{:?}", settings.warnings()) };
    assert!(warning.ends_with(":3: there is no setting `servr`; did you mean `server`?"));
}

#[test]
fn an_environments_section_beats_the_masters_but_not_a_flag() {
    let conf = "manifestdir = /main/$environment\n[master]\nmodulepath = /master\n\
        [dev]\nmanifestdir = /dev\nmodulepath = $manifestdir/modules\nstoreconfigs = true";
    let settings = load(Role::Server, conf, &[]).unwrap();
    assert_eq!(settings.manifest, Path::new("/main/production/site.pp"));
    assert_eq!(settings.modulepath, [Path::new("/master")]);
    assert!(settings.warnings()[0].ends_with(":7: [dev] names an environment, and `storeconfigs` does nothing there"));
    let dev = settings.with("environment", "dev").unwrap();
    assert_eq!(dev.manifest, Path::new("/dev/site.pp"));
    assert_eq!(dev.modulepath, [Path::new("/dev/modules")]);
    assert!(!dev.storeconfigs);
    assert_eq!(dev.with("modulepath", "/flag").unwrap().modulepath, [Path::new("/flag")]);
}

#[test]
fn an_inferred_dialect_picks_the_defaults_too() {
    let conf = "basemodulepath = /base\nstrict = error\ntrusted_node_data = false";
    let settings = load(Role::Server, conf, &[]).unwrap();
    let three = settings.in_dialect(Dialect::Three).unwrap().with("environment", "dev").unwrap();
    assert_eq!((three.puppet_version(), three.strict, three.stringify_facts), ("3.8.7", Strict::Off, true));
    assert_eq!(three.modulepath, [Path::new("/base")]);
    assert!(!three.is_given("compatibility") && !three.trusted_node_data && settings.trusted_node_data);
    let given = settings.with("compatibility", "8").unwrap();
    assert_eq!(given.in_dialect(Dialect::Three).unwrap().compatibility, Dialect::Eight);
}

#[test]
fn a_masters_file_from_puppet_3_loads() {
    let conf = "[main]\nlogdir=/var/log/puppet\nssldir = $vardir/ssl\ntemplatedir=$confdir/templates\n\
        pluginsource = puppet://$server/plugins\nordering = title-hash\nqueue_type = stomp\n\
        [master]\nssl_client_header = SSL_CLIENT_S_DN \nthin_storeconfigs = true\ndbadapter = mysql\n\
        facts_terminus = yaml\nautosign = $confdir/autosign.conf { mode = 664 }\n\
        [agent]\nlocalconfig = $vardir/localconfig\nreport_serialization_format = yaml\nlisten = true";
    let settings = load(Role::Server, conf, &[]).unwrap().in_dialect(Dialect::Three).unwrap();
    settings.check_for_compiling().unwrap();
    assert_eq!(settings.warnings(), [""; 0]);
    assert!(settings.storeconfigs);
    let variables = settings.variables();
    assert_eq!(variables.len(), puppet3::names().count());
    assert!(variables.contains(&("dbadapter", "mysql".into())) && variables.contains(&("parser", "current".into())));
}

#[test]
fn what_a_dialect_cannot_honour_is_refused_by_name() {
    let refusal = |conf, dialect| {
        let settings = load(Role::Server, conf, &[]).unwrap().in_dialect(dialect).unwrap();
        settings.check_for_compiling().err().map(|error| error.to_string())
    };
    assert!(refusal("parser = future", Dialect::Three).unwrap().contains("set `compatibility = 7`"));
    assert!(refusal("ignoreimport = true", Dialect::Three).unwrap().contains(":1: the setting `ignoreimport`"));
    assert!(refusal("node_name = facter", Dialect::Three).unwrap().contains("unless it is `cert`"));
    assert!(refusal("stringify_facts = true", Dialect::Seven).unwrap().contains("`stringify_facts` can be true only"));
    assert_eq!(refusal("parser = future", Dialect::Seven), None);
}

#[test]
fn a_terminus_that_is_a_plugin_is_refused() {
    assert!(
        error("storeconfigs_backend = couch").contains("`storeconfigs_backend` names a terminus that is not supported")
    );
    let server = load(Role::Server, "facts_terminus = json\nnode_cache_terminus = write_only_yaml", &[]).unwrap();
    assert_eq!(
        (server.facts_files().collect::<Vec<_>>(), server.node_file()),
        (vec![FileFormat::Json], Some(FileFormat::Yaml))
    );
}
