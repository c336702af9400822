//! libuser's tools, with which `forcelocal` manages the accounts in `/etc` whatever the name service has.

use kukla_system::command::Command;

use super::require_tool;
use crate::transaction::System;

/// Keeps the tools to the local files, even where the system's own `libuser.conf` names a directory.
const CONFIGURATION: &str = "\
    [defaults]\nmodules = files shadow\ncreate_modules = files shadow\n\
    [import]\ndefault_useradd = /etc/default/useradd\nlogin_defs = /etc/login.defs\n\
    [groupdefaults]\nLU_GROUPNAME = %n\n\
    [userdefaults]\nLU_GIDNUMBER = %u\nLU_USERNAME = %n\n";

/// Without it `forcelocal` has no effect, in Puppet either.
pub fn is_installed(system: &System) -> bool {
    require_tool("luseradd", system).is_ok() && require_tool("lgroupadd", system).is_ok()
}

/// A shadow tool such as `useradd`, or for a local account libuser's tool of that name.
pub fn tool(name: &str, is_local: bool) -> Command {
    if !is_local {
        return Command::new([name]);
    }
    let command = Command::new([format!("l{name}")]).env("LIBUSER_CONF", "/dev/stdin");
    Command { input: Some(CONFIGURATION.into()), ..command }
}
