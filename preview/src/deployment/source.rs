//! What a person asks to deploy: a folder, or a git revision.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use kukla_model::Str;

use crate::inputs::checkout::{self, Checkout};

const DIGITS_OF_COMMIT: usize = 10;

pub struct Source {
    pub label: String,
    pub folder: PathBuf,
    /// The start of its id.
    pub commit: Option<Str>,
    _checkout: Option<Checkout>,
}

impl Source {
    pub fn named(name: &str) -> Result<Self> {
        let working = std::env::current_dir()?;
        match (name.split_once(':'), Path::new(name).is_dir()) {
            (Some(("dir", folder)), _) => Self::of_folder(folder),
            (Some(("git", revision)), _) => Self::of_revision(&working, revision),
            (_, is_folder) => match (is_folder, checkout::commit(&working, name).is_some()) {
                (true, true) => bail!("say which is meant: `dir:{name}` or `git:{name}`"),
                (true, false) => Self::of_folder(name),
                (false, true) => Self::of_revision(&working, name),
                (false, false) => bail!("`{name}` is not a folder or a git revision"),
            },
        }
    }

    fn of_folder(name: &str) -> Result<Self> {
        let folder = Path::new(name).canonicalize().ok().filter(|path| path.is_dir());
        let Some(folder) = folder else { bail!("{name} is not a folder") };
        let record = std::fs::read(folder.join(".r10k-deploy.json")).unwrap_or_default();
        let record: serde_json::Value = serde_json::from_slice(&record).unwrap_or_default();
        ensure!(record["deploy_success"] != false, "r10k failed to fill {name}, as its .r10k-deploy.json says");
        let commit = record["signature"].as_str().and_then(short);
        Ok(Self { label: folder.display().to_string(), folder, commit, _checkout: None })
    }

    /// What is installed beside the repository may be for another revision, so only what git holds is taken.
    fn of_revision(working: &Path, revision: &str) -> Result<Self> {
        let checkout = Checkout::bare(working, revision)?;
        ensure!(
            checkout.submodules.is_empty(),
            "the revision `{revision}` has submodules; check it out with them, and deploy that folder"
        );
        let commit = short(&checkout.commit);
        Ok(Self { label: revision.into(), folder: checkout.folder.clone(), commit, _checkout: Some(checkout) })
    }
}

fn short(commit: &str) -> Option<Str> {
    commit.get(..DIGITS_OF_COMMIT).filter(|start| start.bytes().all(|it| it.is_ascii_hexdigit())).map(Str::from)
}
