//! What a test needs beyond Rust. Without it the test ends there as ignored, or fails under `KUKLA_TEST_ALL=1`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, panic, thread};

use nix::unistd::geteuid;

use super::Run;
use super::harness::Missing;

/// Needs a program on the `PATH`, or a file at an absolute path.
pub fn require(program: &str) {
    let path = env::var_os("PATH").unwrap_or_default();
    require_that(program, env::split_paths(&path).any(|folder| folder.join(program).exists()));
}

pub fn require_root() {
    require_that("root", geteuid().is_root());
}

/// Needs anything else. `what` follows the word "needs" in the report.
pub fn require_that(what: &str, is_there: bool) {
    if !is_there {
        lack(what);
    }
}

fn lack(what: &str) -> ! {
    panic::resume_unwind(Box::new(Missing(what.into())))
}

/// The folder of real Forge modules, which the conformance suite unpacks.
pub fn real_modules() -> PathBuf {
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("suites/conformance/conformance");
    match Command::new(suite).arg("modules").output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().into(),
        _ => lack("the real modules"),
    }
}

/// Runs the calling test again in new PID, network and mount namespaces, with loopback alone, and there runs `test`.
///
/// Nothing that it starts can reach another machine or outlive it, and every port is free.
pub fn isolated(test: impl FnOnce()) {
    const MARK: &str = "KUKLA_TEST_ISOLATED";
    if env::var_os(MARK).is_some() {
        return test();
    }
    require_that("namespaces", unshare().arg("true").output().is_ok_and(|output| output.status.success()));
    let mut again = unshare();
    again.arg(env::current_exe().unwrap()).args([thread::current().name().unwrap(), "--exact", "--color=never"]);
    let outcome = again.env(MARK, "1").run().exits(0);
    if let Some(what) = outcome.stdout.lines().find_map(|line| line.split_once("ignored (needs ")?.1.strip_suffix(')'))
    {
        lack(what);
    }
    outcome.says(" 1 passed");
}

fn unshare() -> Command {
    let mut command = Command::new("unshare");
    if !geteuid().is_root() {
        command.arg("--map-root-user");
    }
    // The shell stays, as process 1, to reap orphans.
    command.args(["-np", "--kill-child", "--mount-proc", "sh", "-c", r#"ip link set lo up && "$@"; exit $?"#, "sh"]);
    command
}
