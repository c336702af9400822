//! Red Hat's tools for init scripts, which Debian lacks, as stand-ins.

use super::apply;
use crate::support::{Run, Site};

#[test]
fn red_hat_services_go_through_service_and_chkconfig() {
    let tool = "#!/bin/sh\necho ${0##*/} $* >> $ROOT/calls\n[ $# != 1 ] && [ $2 != status ]";
    let site = Site::new(&[("bin/service", tool), ("bin/chkconfig", tool)]);
    apply(&site, "service { 'web': ensure => running, enable => true, provider => redhat }").run().exits(2);
    assert!(site.read("calls").ends_with("service web start\nchkconfig web\nchkconfig --add web\nchkconfig web on\n"));
}
