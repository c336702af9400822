//! What a run that is stopped, killed or out of time leaves to the next.

use std::fs;

use super::apply;
use crate::support::{Run, Site, isolated, require, wait_until};

/// A change whose refresh goes through a class and a chain, with `$ROOT/between` in the way.
const CHAIN: &str = "class config { file { '$ROOT/conf': content => 'new' } }
    include config
    exec { '$ROOT/between': timeout => 0, unless => '/usr/bin/test -e $ROOT/clear' }
    -> exec { '/bin/echo reload >> $ROOT/log': refreshonly => true, subscribe => Class['config'] }
    ~> exec { '/bin/echo restart >> $ROOT/log': refreshonly => true }";

fn wait_for_end(id: &str) {
    let status = format!("/proc/{}/status", id.trim());
    wait_until("a process's end", || {
        fs::read_to_string(&status).ok().is_none_or(|text| text.contains("zombie")).then_some(())
    });
}

#[test]
fn a_refresh_that_is_owed_happens_once_in_the_next_run() {
    // The signal is handled on a thread of its own, which the log shows.
    let stop = "kill -TERM $PPID; until grep -q Stopping $ROOT/said; do sleep 0.05; done";
    for between in [stop, "kill -KILL $PPID", "exit 1"] {
        let site = Site::new(&[("between", &format!("#!/bin/sh\n{between}"))]);
        apply(&site, CHAIN).arg("--verbose").stderr(fs::File::create(site.path("said")).unwrap()).run();
        assert!(site.path("conf").exists() && !site.path("log").exists(), "{between}");
        site.write("clear", "");
        apply(&site, CHAIN).arg("--noop").run().says("Would have triggered");
        apply(&site, "notify { 'another catalog': }").run().exits(2);
        apply(&site, CHAIN).run().exits(2);
        apply(&site, CHAIN).run().exits(0);
        assert_eq!(site.read("log"), "reload\nrestart\n", "{between}");
    }
}

#[test]
fn a_refresh_is_owed_from_before_its_change_unless_that_fails() {
    for (ending, is_owed) in [("kill -KILL $PPID", true), ("exit 1", false)] {
        let site = Site::new(&[("change", &format!("#!/bin/sh\ntouch $ROOT/made\n{ending}"))]);
        let code =
            "exec { '$ROOT/change': creates => '$ROOT/made' } ~> exec { '/bin/touch $ROOT/log': refreshonly => true }";
        apply(&site, code).run();
        apply(&site, code).run();
        assert_eq!(site.path("log").exists(), is_owed, "{ending}");
    }
}

#[test]
fn a_restart_that_ran_and_failed_is_no_longer_owed() {
    let site = Site::new(&[]);
    let code = "file { '$ROOT/conf': content => '' }
        ~> service { 'app': provider => base, status => '/bin/true', restart => '/bin/rm $ROOT/running' }";
    apply(&site, code).run().exits(6);
    site.write("running", "");
    apply(&site, code).run().exits(0);
    assert!(site.path("running").exists());
}

#[test]
fn the_temporaries_of_a_killed_run_are_cleared() {
    let site = Site::new(&[
        ("etc/file", "old"),
        ("tmp/other", ""),
        ("killer", "#!/bin/sh\nkill -KILL $1"),
        ("library/killer", "#!/bin/sh\nkill -KILL $PPID"),
    ]);
    let count = |folder| fs::read_dir(site.path(folder)).unwrap().count();
    for (code, folder) in [
        ("file { '$ROOT/etc/file': content => 'new', validate_cmd => '$ROOT/killer $PPID %' }", "etc"),
        ("ansible_module { 'killer': args => { password => Sensitive('x') } }", "tmp"),
    ] {
        assert_eq!(apply(&site, code).env("TMPDIR", site.path("tmp")).run().code, None);
        assert_eq!(count(folder), 2);
        apply(&site, "").run().exits(0);
        assert_eq!(count(folder), 1);
    }
}

#[test]
fn runtimeout_ends_a_command_and_the_run_is_still_wound_up() {
    let hang = ("hang", "#!/bin/sh\necho $$ > $ROOT/id\nexec sleep 600");
    let site = Site::new(&[hang, ("after", "#!/bin/sh\ntouch $ROOT/wound-up")]);
    let code =
        "file { '$ROOT/conf': content => '' } ~> exec { '$ROOT/hang': refreshonly => true, timeout => 0, tries => 9 }
        file { '$ROOT/later': content => '' }";
    let mut run = apply(&site, code);
    run.args(["--runtimeout=4", "--postrun_command=$confdir/after"]).run().says("longer than `runtimeout`");
    wait_for_end(&site.read("id"));
    assert!(site.path("wound-up").exists() && !site.path("later").exists());
    site.write("hang", "#!/bin/sh");
    apply(&site, code).run().exits(2).says("Triggered 'refresh'");
}

#[test]
fn a_daemon_may_print_for_ever_and_nothing_keeps_it() {
    const DAEMON: &str = "#!/bin/sh\n(until [ -e $ROOT/go ]; do sleep 0.05; done
        head -c 9000000 /dev/zero && echo $(stat -Lc %s /dev/fd/3) > $ROOT/part; mv $ROOT/part $ROOT/held) 3>&1 &";
    isolated(|| {
        let site = Site::new(&[("daemon", DAEMON), ("part", "it could not print")]);
        apply(&site, "exec { '$ROOT/daemon': }").run().exits(2);
        site.write("go", "");
        assert_eq!(wait_until("the daemon", || fs::read_to_string(site.path("held")).ok()), "0\n");
    });
}

#[test]
fn the_real_puppet_leaves_our_lock_alone() {
    const LOCKER: &str = "#!/bin/sh\nexec ruby -e 'require \"puppet\"; require \"puppet/util/pidlock\"
        puts %(Puppet got the lock: #{Puppet::Util::Pidlock.new(ARGV[0]).lock})' $ROOT/var/state/agent_catalog_run.lock";
    require("puppet");
    isolated(|| {
        let site = Site::new(&[("locker", LOCKER)]);
        apply(&site, "exec { '$ROOT/locker': logoutput => true }").run().says("Puppet got the lock: false");
    });
}

#[test]
fn a_schedule_goes_on_from_puppets_last_check() {
    let site = Site::new(&[]);
    let now = std::process::Command::new("date").arg("+%F %T.%N %:z").run().stdout;
    let state =
        format!("---\nNotify[recent]:\n  :checked: {now}Notify[old]:\n  :checked: 2020-01-01 10:00:00.000000000 Z\n");
    site.write("var/state/state.yaml", &state);
    let code = "notify { ['recent', 'old']: schedule => 'weekly' }";
    apply(&site, code).run().exits(2).says("Notify[old]").never_says("Notify[recent]");
}
