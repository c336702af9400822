//! What a test needs beyond Rust. A test returns early without it, but fails under `KUKLA_TEST_ALL=1`.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Run;

/// Whether a program is on the `PATH`, or an absolute path exists.
#[must_use]
pub fn require(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    have(program, env::split_paths(&path).any(|folder| folder.join(program).exists()))
}

#[must_use]
pub fn require_root() -> bool {
    have("root", nix::unistd::geteuid().is_root())
}

/// The folder of real Forge modules, which the conformance suite unpacks.
pub fn real_modules() -> Option<PathBuf> {
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("suites/conformance/conformance");
    let output = Command::new(suite).arg("modules").output().ok().filter(|output| output.status.success());
    let folder = output.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    have("the real modules", folder.is_some()).then_some(folder).flatten()
}

/// Runs the calling test again in new PID, network and mount namespaces, with loopback alone, and there runs `test`.
///
/// Nothing that it starts can reach another machine or outlive it, and every port is free.
pub fn isolated(test: impl FnOnce()) {
    const MARK: &str = "KUKLA_TEST_ISOLATED";
    if env::var_os(MARK).is_some() {
        return test();
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args((!nix::unistd::geteuid().is_root()).then_some("--map-root-user"));
        // The shell stays, as process 1, to reap orphans.
        command.args([
            "-np",
            "--kill-child",
            "--mount-proc",
            "sh",
            "-c",
            r#"ip link set lo up && "$@"; exit $?"#,
            "sh",
        ]);
        command
    };
    if have("namespaces", unshare().arg("true").output().is_ok_and(|output| output.status.success())) {
        let mut again = unshare();
        again.arg(env::current_exe().unwrap()).args([&test_name(), "--exact", "--nocapture"]).env(MARK, "1");
        let outcome = again.run().exits(0).says("1 passed");
        outcome.stderr.lines().filter(|line| line.starts_with(LEFT_OUT)).for_each(announce);
    }
}

const LEFT_OUT: &str = "left out: ";

fn have(what: &str, is_there: bool) -> bool {
    if !is_there {
        assert!(env::var_os("KUKLA_TEST_ALL").is_none_or(|value| value != "1"), "this test needs {what}");
        announce(&format!("{LEFT_OUT}{} needs {what}", test_name()));
    }
    is_there
}

/// Writes past the test harness, which hides what `eprintln!` says.
fn announce(line: &str) {
    writeln!(std::io::stderr(), "{line}").unwrap();
}

fn test_name() -> String {
    std::thread::current().name().unwrap().to_owned()
}
