//! Starting and stopping under systemd and Red Hat's tools, against stand-ins.

use std::process::Command;

use super::apply;
use crate::support::{Run, Site, isolated};

/// A unit is active while `up/NAME` exists. All are enabled, and all need a reload.
const SYSTEMCTL: &str = r#"#!/bin/sh
echo "$*" >> $ROOT/calls
case $1 in
  show) [ $2 = --property=NeedDaemonReload ] && exec echo NeedDaemonReload=yes
    shift 3
    while [ $# -gt 0 ]; do
      [ -e $ROOT/up/$1 ] && echo ActiveState=active || echo ActiveState=inactive
      echo UnitFileState=enabled; shift; [ $# = 0 ] || echo
    done ;;
  is-active) [ -e $ROOT/up/$3 ] ;;
  start) touch $ROOT/up/$3 ;;
  stop) rm $ROOT/up/$3 ;;
esac"#;

/// The same command, in a namespace whose first process is named `systemd`.
fn under_systemd(command: &Command) -> Command {
    let mut outer = Command::new("unshare");
    outer.args(["-pf", "--mount-proc", "sh", "-c", r#"printf systemd > /proc/self/comm; "$@"; exit $?"#, "sh"]);
    outer.arg(command.get_program()).args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer
}

#[test]
fn systemd_units_are_started_stopped_and_restarted_and_then_cost_one_call() {
    isolated(|| {
        let site = Site::new(&[("bin/systemctl", SYSTEMCTL), ("up/old", ""), ("up/web", "")]);
        let code = "file { '$ROOT/conf': content => 'x' }
            ~> service { ['new', 'web']: ensure => running, enable => true }
            service { 'old': ensure => stopped }";
        under_systemd(&apply(&site, code)).run().exits(2);
        let calls = site.read("calls");
        let actions: Vec<_> =
            calls.lines().filter(|call| !call.starts_with("show") && !call.starts_with("is-")).collect();
        assert_eq!(
            actions,
            ["daemon-reload", "unmask -- new", "start -- new", "daemon-reload", "restart -- web", "stop -- old"]
        );
        site.write("calls", "");
        under_systemd(&apply(&site, code)).run().exits(0);
        assert_eq!(site.read("calls"), "show --property=ActiveState,UnitFileState -- new web old\n");
    });
}

#[test]
fn red_hat_services_go_through_service_and_chkconfig() {
    let tool = "#!/bin/sh\necho ${0##*/} $* >> $ROOT/calls\n[ $# != 1 ] && [ $2 != status ]";
    let site = Site::new(&[("bin/service", tool), ("bin/chkconfig", tool)]);
    apply(&site, "service { 'web': ensure => running, enable => true, provider => redhat }").run().exits(2);
    assert!(site.read("calls").ends_with("service web start\nchkconfig web\nchkconfig --add web\nchkconfig web on\n"));
}
