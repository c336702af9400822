//! The mounts of `fileserver.conf`, for a run without a master.

use std::path::PathBuf;

use anyhow::Result;
use kukla_model::settings::Settings;
use kukla_model::{Str, disk};

pub struct Mounts {
    file: PathBuf,
    certname: Str,
}

impl Mounts {
    pub fn new(settings: &Settings) -> Self {
        Self { file: settings.fileserverconfig.clone(), certname: settings.certname.clone() }
    }

    /// A mount's folder, in which `%H`, `%h` and `%d` stand for this node's name, host and domain.
    pub fn folder(&self, mount: &str) -> Result<Option<PathBuf>> {
        let (text, heading) = (disk::read(&self.file)?.unwrap_or_default(), format!("[{mount}]"));
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let mut section = lines.skip_while(|line| *line != heading).skip(1).take_while(|line| !line.starts_with('['));
        let path = section.find_map(|line| line.split_once(char::is_whitespace).filter(|(word, _)| *word == "path"));
        let (host, domain) = self.certname.split_once('.').unwrap_or((&self.certname, &self.certname));
        let expand = |path: &str| path.replace("%H", &self.certname).replace("%h", host).replace("%d", domain);
        Ok(path.map(|(_, path)| expand(path.trim()).into()))
    }
}
