//! Flags, settings and exit codes, which all commands share.

use std::process::Stdio;

use crate::support::{Run, Site, isolated, kukla};

#[test]
fn every_spelling_of_a_flag_is_read_and_the_last_wins() {
    let site = Site::new(&[("puppet.conf", "[agent]\nserver = file\nnoop = true\n")]);
    let print = |flags: &[&str]| site.kukla(&["config", "--section=agent"]).args(flags).run().exits(0).stdout;
    assert_eq!(print(&["server"]), "file\n");
    assert_eq!(print(&["--server", "a", "--server=b", "server"]), "b\n");
    assert_eq!(print(&["--noop", "--no-noop", "noop"]), "false\n");
    assert_eq!(print(&["--no-noop", "--noop", "noop"]), "true\n");
    assert_eq!(print(&["--noop=false", "--show-diff", "noop", "show_diff"]), "noop = false\nshow_diff = true\n");
}

#[test]
fn wrong_input_exits_1() {
    kukla(&["config", "--no-such-flag"]).run().exits(1).says("unexpected argument '--no-such-flag'");
    kukla(&[]).run().exits(1).says("Usage:");
    kukla(&["--help"]).run().exits(0).never_says("--server");
    Site::new(&[]).kukla(&["config", "--runinterval=soon"]).run().exits(1).says("`runinterval` must be a time");
}

#[test]
fn control_characters_are_not_passed_on() {
    let site = Site::new(&[("puppet.conf", "runinterval = \x1b[2J\n")]);
    site.kukla(&["config"]).run().exits(1).says("\\u{1b}[2J").never_says("\x1b");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Site::new(&[]).kukla(&["config"]).stdout(Stdio::from(writer)).run().stderr, "");
}

#[test]
fn an_isolated_test_sees_only_loopback() {
    isolated(|| {
        let devices = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(devices.lines().skip(1).all(|line| line.starts_with("lo\t")), "{devices}");
        assert_eq!(nix::unistd::getppid().as_raw(), 1);
    });
}

#[test]
fn config_changes_puppet_conf_only_to_what_can_be_loaded() {
    let site = Site::new(&[("puppet.conf", "# ours\n[main]\nruninterval = soon\n")]);
    let config = |arguments: &[&str]| site.kukla(&["config"]).args(arguments).run();
    config(&["delete", "runinterval"]).exits(0);
    config(&["set", "server", "one"]).exits(0);
    config(&["--section", "agent", "set", "server", "two"]).exits(0);
    config(&["set", "runinterval", "soon"]).exits(1).says("`runinterval` must be a time");
    config(&["set", "sever", "x"]).exits(1).says("did you mean `server`?");
    config(&["set", "server", "x\nnoop = true"]).exits(1).says("one line");
    assert_eq!(site.read("puppet.conf"), "# ours\n[main]\nserver = one\n[agent]\nserver = two\n");
    assert_eq!(config(&["print", "server", "--section", "agent"]).exits(0).stdout, "two\n");
}
