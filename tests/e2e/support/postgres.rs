//! A PostgreSQL server of the test's own, reached through a socket in a temporary folder.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, geteuid};

use super::{Background, Run, Site, require};

const PROGRAMS: &str = "/usr/lib/postgresql/15/bin";

pub struct Postgres {
    /// The value for `database_url`.
    pub url: String,
    pub process: Background,
    server: Command,
    folder: Site,
}

impl Postgres {
    pub fn start() -> Self {
        Self::start_on("")
    }

    /// Listens on port 5432 of an address too, so it belongs inside `isolated`.
    pub fn start_on(address: &str) -> Self {
        require(&format!("{PROGRAMS}/postgres"));
        let folder = Site::new(&[]);
        let root = folder.root().to_str().unwrap();
        // It refuses to run as root.
        let user = geteuid().is_root().then(|| User::from_name("nobody").unwrap().unwrap());
        let command = |name| {
            let mut command = Command::new(format!("{PROGRAMS}/{name}"));
            command.args(["-D", "data"]).current_dir(root);
            if let Some(user) = &user {
                nix::unistd::chown(root, Some(user.uid), None).unwrap();
                command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
            }
            command
        };
        command("initdb").args(["--no-sync", "--auth=trust", "--username=kukla", "--encoding=UTF8"]).run().exits(0);
        let listen = format!("listen_addresses={address}");
        let mut server = command("postgres");
        let process = started(server.args(["-F", "-k", root, "-c", &listen]));
        let url = format!("postgres://kukla@{}/postgres", root.replace('/', "%2F"));
        Self { url, process, server, folder }
    }

    /// Restarts with a self-signed certificate for an address, lets anyone in, and gives the certificate's path.
    pub fn offer_tls(&mut self, address: &str) -> PathBuf {
        let made = rcgen::generate_simple_self_signed([address.to_owned()]).unwrap();
        let (certificate, access) = (made.cert.pem(), "local all all trust\nhost all all all trust\n");
        self.use_tls(&certificate, &made.signing_key.serialize_pem(), &certificate, access);
        self.folder.path("data/server.crt")
    }

    /// Restarts with a certificate and its key, the authority of its clients, and the text of `pg_hba.conf`.
    pub fn use_tls(&mut self, certificate: &str, key: &str, authority: &str, access: &str) {
        for (name, text) in
            [("server.crt", certificate), ("server.key", key), ("ca.crt", authority), ("pg_hba.conf", access)]
        {
            self.folder.write(&format!("data/{name}"), text);
        }
        let protect = "chown --reference=data data/server.key && chmod 600 data/server.key";
        Command::new("sh").args(["-c", protect]).current_dir(self.folder.root()).run().exits(0);
        self.crash();
        self.server.args(["-l", "-c", "ssl_ca_file=ca.crt"]);
        self.recover();
    }

    /// Stops with no checkpoint. A kill would leave its shared memory and its other processes behind.
    pub fn crash(&mut self) {
        self.process.signal(Signal::SIGQUIT);
        self.process.wait();
    }

    /// Signals the server and each of its processes.
    pub fn signal_all(&self, signal: Signal) {
        self.process.signal(signal);
        let lock = self.folder.read("data/postmaster.pid");
        let children = Command::new("pgrep").args(["-P", lock.lines().next().unwrap()]).run().stdout;
        for child in children.lines() {
            // One may have just ended.
            let _ = kill(Pid::from_raw(child.parse().unwrap()), signal);
        }
    }

    pub fn recover(&mut self) {
        self.process = started(&mut self.server);
    }
}

fn started(server: &mut Command) -> Background {
    let mut process = server.start();
    process.wait_for("ready to accept connections");
    process
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
