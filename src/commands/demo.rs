//! `kukla demo`. It runs the very commands that it shows, in a temporary folder.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kukla_authoring::starter;

use crate::cli::Flags;
use crate::output;

const NODE: &str = "web1.example.com";

/// Watch a master and an agent at work, in a temporary folder
#[derive(clap::Args)]
pub struct Demo {}

/// Ends the master, however the demo ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Demo {
    pub fn run(self, _: Flags) -> Result<ExitCode> {
        let folder = tempfile::TempDir::with_prefix("kukla-demo-")?;
        let root = folder.path();
        starter::write(&root.join("site"))?;
        output::print(&format!("1. The starter site is in {}/site:", root.display()))?;
        starter::FILES.iter().try_for_each(|(name, _)| output::print(&format!("    {name}")))?;

        output::print("\n2. A master makes its certificate authority and listens on loopback.")?;
        let (_master, port) = start_master(root)?;

        output::print("\n3. A registration key lets one node enrol, and tells it which master to trust.")?;
        let key = kukla(root, "ca key --confdir site --pattern web*")?.stderr(Stdio::inherit()).output()?;
        ensure!(key.status.success(), "`kukla ca key` failed");
        fs::create_dir(root.join("node"))?;
        let key = String::from_utf8(key.stdout)?;
        // With no cloud facts, the demo speaks to nothing but loopback.
        let settings = format!("[agent]\ncertname = {NODE}\ncloud_metadata = false\nregistration_key = {key}");
        fs::write(root.join("node/puppet.conf"), settings)?;

        output::print(&format!("\n4. The agent of {NODE} enrols, fetches its catalog and applies it."))?;
        run_agent(root, &port, 2)?;
        output::print(&format!("\n$ cat managed/motd\n{}", fs::read_to_string(root.join("managed/motd"))?))?;

        output::print("5. A second run finds nothing to change.")?;
        run_agent(root, &port, 0)?;

        output::print("\nThat is all, and the folder is removed. To do it for real, start with `kukla init site`.")?;
        output::print(&starter::next_steps("site"))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Shows a command line, and prepares it.
fn kukla(root: &Path, arguments: &str) -> Result<Command> {
    output::print(&format!("$ kukla {arguments}"))?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments.split(' ')).current_dir(root).stdin(Stdio::null());
    Ok(command)
}

/// Returns the port that the system gave it.
fn start_master(root: &Path) -> Result<(Running, String)> {
    let log = root.join("master.log");
    let mut command = kukla(root, "master --confdir site --certname localhost --bindaddress 127.0.0.1 --serverport 0")?;
    let mut master = Running(command.stderr(File::create(&log)?).spawn()?);
    loop {
        let ending = master.0.try_wait()?;
        let said = fs::read_to_string(&log)?;
        let address = said.split_once("https://127.0.0.1:").and_then(|(_, rest)| rest.split_once('\n'));
        if let Some((port, _)) = address {
            output::print(said.trim_end())?;
            return Ok((master, port.to_owned()));
        } else if ending.is_some() {
            bail!("the master did not start: {said}");
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn run_agent(root: &Path, port: &str, expected: i32) -> Result<()> {
    let mut command = kukla(root, &format!("agent --test --confdir node --server localhost --serverport {port}"))?;
    let status =
        command.env("FACTER_starter_folder", root.join("managed")).status().context("could not run the agent")?;
    ensure!(status.code() == Some(expected), "the agent ended with {status}, where {expected} was expected");
    Ok(())
}
