//! What `suites/apply` cannot compare with Puppet. apk, which Debian lacks, is a stand-in.

use std::process::Command;

use super::{apply, with_own_etc};
use crate::support::{Run, Site, require};

/// A project's own build backend, so that building it needs no index.
const BACKEND: &str = "import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = 'tiny-1.0-py3-none-any.whl'
    with zipfile.ZipFile(f'{folder}/{name}', 'w') as wheel:
        wheel.write('tiny.py')
        wheel.writestr('tiny-1.0.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1.0\\n')
        wheel.writestr('tiny-1.0.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
        wheel.writestr('tiny-1.0.dist-info/RECORD', '')
    return name
";

/// Applies the code with a pip that has no index, and installs in the site.
fn apply_with_pip(site: &Site, code: &str) -> Command {
    let mut command = apply(site, code);
    command.env("PYTHONUSERBASE", site.path("python"));
    command.envs(["PIP_USER", "PIP_NO_INDEX", "PIP_BREAK_SYSTEM_PACKAGES", "PIP_NO_CACHE_DIR"].map(|name| (name, "1")));
    command
}

#[test]
fn apk_changes_only_what_differs_and_gets_the_environment() {
    let apk = "#!/bin/sh\ncase $1 in info) printf 'py3-a-1.0-r0\\nold-2-r1\\n' ;; version) echo 'py3-a-1.0-r0 < 1.1-r0' ;; *) echo apk $* $WORD >> $ROOT/calls ;; esac";
    let site = Site::new(&[("bin/apk", apk)]);
    let code = "Package { provider => apk }
        package { 'py3-a': ensure => latest; 'old': ensure => absent; 'new': ensure => '1-r2', environment => ['WORD=a=b'] }";
    apply(&site, code).run().exits(2);
    assert_eq!(site.read("calls"), "apk add --upgrade py3-a\napk del old\napk add new=1-r2 a=b\n");
}

#[test]
fn the_real_pip_moves_to_a_commit_and_stays_there() {
    require("/usr/bin/pip3");
    require("git");
    let project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
    let site = Site::new(&[("tiny/backend.py", BACKEND), ("tiny/pyproject.toml", project)]);
    let mut code = String::new();
    for text in ["# first", "# second"] {
        site.write("tiny/tiny.py", text);
        let commit =
            "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm x && git rev-parse HEAD";
        let commit = Command::new("sh").args(["-c", commit]).current_dir(site.path("tiny")).run().exits(0).stdout;
        code = format!(
            "package {{ 'tiny': ensure => '{}', provider => pip3, source => 'git+file://$ROOT/tiny' }}",
            &commit[..10]
        );
        apply_with_pip(&site, &code).run().exits(2);
    }
    apply_with_pip(&site, &code).run().exits(0);
    Command::new("grep").args(["-rqx", "# second"]).arg(site.path("python")).run().exits(0);
}

/// The stand-in answers as pip 20.3 does, which has no `index`, and lists versions only with its old resolver.
#[test]
fn latest_passes_over_a_prerelease_and_works_with_an_old_pip() {
    let pip = "#!/bin/sh\ncase $* in
        list*) printf 'current==2.0\\nbehind==1.0\\n' ;;
        *==*legacy-resolver*) echo 'ERROR: Could not find a version (from versions: 1.0, 2.0, 3.0rc1)' >&2; exit 1 ;;
        *--upgrade*) echo $* >> $ROOT/calls ;;
        *) exit 1 ;;
    esac";
    let site = Site::new(&[("bin/pip", pip)]);
    apply(&site, "package { ['current', 'behind']: ensure => latest, provider => pip }").run().exits(2);
    assert_eq!(site.read("calls"), "install -q --upgrade behind\n");
}

#[test]
fn the_real_gem_installs_from_a_file_and_removes() {
    require("gem");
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
fn a_yum_repository_is_added_edited_moved_and_removed() {
    with_own_etc(|site| {
        site.write("/etc/yum.conf", "[main]\nreposdir=$ROOT/repos\n");
        site.write("repos/base.repo", "# note\n[base]\nbaseurl=http://a\n  http://b\nproxy=p\n\n[extra]\nenabled=1\n");
        site.write("repos/gone.repo", "[gone]\nenabled=1\n");
        let code = "yumrepo { 'base': baseurl => 'http://c', proxy => absent, gpgcheck => true; 'new': descr => 'New'; 'gone': ensure => absent }";
        apply(site, code).run().exits(2);
        apply(site, code).run().exits(0);
        assert_eq!(
            site.read("repos/base.repo"),
            "# note\n[base]\nbaseurl=http://c\n\ngpgcheck=True\n[extra]\nenabled=1\n"
        );
        assert_eq!(
            (site.read("repos/new.repo").as_str(), site.path("repos/gone.repo").exists()),
            ("[new]\nname=New\n", false)
        );

        let moved = "yumrepo { 'extra': target => 'more', priority => 1; 'third': target => '/elsewhere/more.repo', enabled => 0 }
            yumrepo { 'new': target => 'more', ensure => absent }";
        apply(site, moved).run().exits(2);
        apply(site, moved).run().exits(0);
        assert_eq!(site.read("repos/more.repo"), "[extra]\nenabled=1\npriority=1\n[third]\nenabled=0\n");
        assert!(!site.read("repos/base.repo").contains("extra") && site.path("repos/new.repo").exists());
    });
}
