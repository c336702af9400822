//! Package managers other than apt and dpkg, which `suites/apply` covers. dnf, rpm, apk and pip are stand-ins.

use std::process::Command;

use super::apply;
use crate::support::{Run, Site, require};

/// Answers queries from the file `installed`, whose lines are in the query's format.
const RPM: &str = r#"#!/bin/sh
case $1 in
  -qa) cat $ROOT/installed ;;
  -q) exit 1 ;;
  *) echo "rpm $*" >> $ROOT/calls ;;
esac"#;

/// Like dnf, it installs all of its packages or none.
const DNF: &str = r#"#!/bin/sh
[ $1 = check-update ] && { printf '\nbehind.x86_64\n   2:1.1-3.el9  updates\n'; exit 100; }
echo "dnf $*" >> $ROOT/calls
case $* in *missing*) exit 1 ;; esac
shift 2
for name; do echo "${name%%-*} 0 1.0 1 noarch"; done >> $ROOT/installed"#;

fn red_hat(installed: &str) -> Site {
    Site::new(&[("bin/rpm", RPM), ("bin/dnf", DNF), ("installed", installed), ("calls", "")])
}

#[test]
fn neighbours_are_installed_together_unless_something_must_come_between() {
    let site = red_hat("there 0 1.0 1 noarch\n");
    let code = "Package { provider => dnf }
        package { ['a', 'there', 'b']: }
        package { 'pretended': noop => true }
        package { 'c': }
        exec { '/bin/echo between >> $ROOT/calls': require => Package['c'], unless => '/bin/grep between $ROOT/calls' }
        package { 'd': } -> package { 'e': }";
    apply(&site, code).run().exits(2).says("Package[b]/ensure: created");
    apply(&site, code).run().exits(0);
    assert_eq!(site.read("calls"), "dnf -y install a b c\nbetween\ndnf -y install d\ndnf -y install e\n");
}

#[test]
fn a_failed_transaction_is_repeated_one_by_one() {
    let site = red_hat("");
    let outcome = apply(&site, "package { ['a', 'missing', 'b']: provider => dnf }").run().exits(6);
    outcome.says("Package[missing]/ensure: change from").says("Package[b]/ensure: created");
    assert_eq!(
        site.read("calls"),
        "dnf -y install a missing b\ndnf -y install a\ndnf -y install missing\ndnf -y install b\n"
    );
}

#[test]
fn dnf_and_rpm_upgrade_downgrade_and_remove() {
    let site = red_hat("behind 2 1.0 1.el9 x86_64\ncurrent 0 1.0 1 noarch\nahead 0 2.0 1 noarch\nold 0 1.0 1 noarch\n");
    let code = "Package { provider => dnf }
        package { ['behind', 'current']: ensure => latest }
        package { 'ahead': ensure => '1.0' }
        package { 'old': ensure => absent }
        package { 'local': provider => rpm, source => '/tmp/local.rpm', install_options => [{ '--prefix' => '/opt' }] }";
    apply(&site, code)
        .run()
        .exits(2)
        .says("ensure changed '2:1.0-1.el9' to '2:1.1-3.el9'")
        .never_says("Package[current]");
    let calls = "dnf -y upgrade behind\ndnf -y downgrade ahead-1.0\nrpm -e --allmatches old\nrpm -i --prefix=/opt /tmp/local.rpm\n";
    assert_eq!(site.read("calls"), calls);
}

#[test]
fn apk_and_pip_change_only_what_differs() {
    let apk = "#!/bin/sh\ncase $1 in info) printf 'py3-a-1.0-r0\\nold-2-r1\\n' ;; version) echo 'py3-a-1.0-r0 < 1.1-r0' ;; *) echo apk $* >> $ROOT/calls ;; esac";
    let pip = "#!/bin/sh\ncase $1 in list) printf 'Some_Lib==1.2.0\\nflask==2.0\\n' ;; index) echo 'flask (3.0)' ;; *) echo pip $* >> $ROOT/calls ;; esac";
    let site = Site::new(&[("bin/apk", apk), ("bin/pip", pip)]);
    let code = "package { default: provider => apk; 'py3-a': ensure => latest; 'old': ensure => absent; 'new': ensure => '1-r2' }
        package { default: provider => pip; 'some-lib': ensure => '1.2'; 'flask': ensure => latest; 'pip new': name => 'new', ensure => '4' }";
    apply(&site, code).run().exits(2);
    let calls = "apk add --upgrade py3-a\napk del old\napk add new=1-r2\npip install -q --upgrade flask\npip install -q new==4\n";
    assert_eq!(site.read("calls"), calls);
}

#[test]
fn the_real_gem_installs_from_a_file_and_removes() {
    if !require("gem") {
        return;
    }
    let site =
        Site::new(&[("tiny.gemspec", "Gem::Specification.new('tiny', '1.0.0') { _1.summary = _1.author = 'x' }")]);
    Command::new("gem").args(["build", "tiny.gemspec"]).current_dir(site.root()).run().exits(0);
    for (ensure, code) in [("1.0", 2), ("1.0", 0), ("absent", 2), ("absent", 0)] {
        let manifest = format!(
            "package {{ 'tiny': ensure => '{ensure}', provider => gem, source => '$ROOT/tiny-1.0.0.gem', install_options => '--local' }}"
        );
        apply(&site, &manifest).env("GEM_HOME", site.path("gems")).run().exits(code);
    }
}

#[test]
fn a_package_waits_for_the_resource_that_brings_its_tool() {
    let site = Site::new(&[("pip", "#!/bin/sh\necho $1 >> $ROOT/calls")]);
    let package = "package { 'a': provider => pip, command => '$ROOT/later' }";
    apply(&site, package).run().exits(4).says("later` is not installed");
    apply(&site, &format!("{package} file {{ '$ROOT/later': source => '$ROOT/pip', mode => '0755' }}")).run().exits(2);
    assert_eq!(site.read("calls"), "list\ninstall\n");
}

#[test]
fn a_yum_repository_is_added_edited_and_removed() {
    crate::support::isolated(|| {
        let site = Site::new(&[("upper/.keep", ""), ("work/.keep", "")]);
        let layers = format!("lowerdir=/etc,upperdir={0}/upper,workdir={0}/work", site.root().display());
        Command::new("mount").args(["-t", "tmpfs", "tmpfs"]).arg(site.root()).run().exits(0);
        site.write("upper/yum.conf", "[main]\nreposdir=$ROOT/repos\n");
        site.write("work/.keep", "");
        Command::new("mount").args(["-t", "overlay", "-o", &layers, "overlay", "/etc"]).run().exits(0);
        site.write("repos/base.repo", "# note\n[base]\nbaseurl=http://a\n  http://b\nproxy=p\n\n[extra]\nenabled=1\n");
        site.write("repos/gone.repo", "[gone]\nenabled=1\n");
        let code = "yumrepo { 'base': baseurl => 'http://c', proxy => absent, gpgcheck => true; 'new': descr => 'New'; 'gone': ensure => absent }";
        apply(&site, code).run().exits(2);
        apply(&site, code).run().exits(0);
        assert_eq!(
            site.read("repos/base.repo"),
            "# note\n[base]\nbaseurl=http://c\n\ngpgcheck=True\n[extra]\nenabled=1\n"
        );
        assert_eq!(
            (site.read("repos/new.repo").as_str(), site.path("repos/gone.repo").exists()),
            ("[new]\nname=New\n", false)
        );
        Command::new("umount").arg("--lazy").arg("/etc").arg(site.root()).run().exits(0);
    });
}

#[test]
fn a_purge_that_would_leave_gems_fails() {
    let site = red_hat("stray 0 1.0 1 noarch\n");
    site.write("modules/site/facts.d/os.json", r#"{"os": {"family": "RedHat"}}"#);
    site.write("bin/gem", "#!/bin/sh\necho 'rake (13.0.6)'");
    for pip in ["bin/pip", "bin/pip3"] {
        site.write(pip, "#!/bin/sh\ncase $* in *json*) echo '[]';; esac");
    }
    let outcome = apply(&site, "resources { 'package': purge => true }").arg("--noop").run();
    outcome.exits(4).says("Package[stray]/ensure").says("leaves rake (gem)");
}
