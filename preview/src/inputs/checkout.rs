//! A git revision as files in a temporary folder. The repository, its index and its working tree are only read.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_system::command::Command;
use tempfile::TempDir;

const TREE: &str = "tree";

pub struct Checkout {
    /// What stands for the working folder.
    pub folder: PathBuf,
    /// The submodules, which are taken from the working tree, each with the commit that the revision wants.
    pub submodules: Vec<String>,
    pub commit: String,
    scratch: TempDir,
}

/// The commit that a revision names, if `working` is in a repository that has it.
pub fn commit(working: &Path, revision: &str) -> Option<String> {
    let wanted = format!("{revision}^{{commit}}");
    line(git(working, &["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted])).ok()
}

impl Checkout {
    /// With links to the submodules and to all that git ignores.
    pub fn new(working: &Path, revision: &str) -> Result<Self> {
        let (checkout, top) = (Self::bare(working, revision)?, top(working)?);
        let tree = checkout.scratch.path().canonicalize()?.join(TREE);
        let ignored =
            git(&top, &["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]).run()?;
        let linked = checkout.submodules.iter().filter_map(|entry| Some(entry.split_once('\t')?.1));
        for name in linked.chain(ignored.split_terminator('\0')) {
            borrow(&top, &tree, name.trim_end_matches('/')).with_context(|| format!("could not link {name}"))?;
        }
        Ok(checkout)
    }

    /// Only what the revision holds.
    pub fn bare(working: &Path, revision: &str) -> Result<Self> {
        let commit = commit(working, revision);
        let commit = commit.with_context(|| format!("git knows no revision `{revision}` in {}", working.display()))?;
        let top = top(working)?;
        let scratch = TempDir::with_prefix("kukla-diff-")?;
        let root = scratch.path().canonicalize()?;
        let (tree, index) = (root.join(TREE), root.join("index").display().to_string());
        fs::create_dir(&tree)?;
        let staged = |words: &[&str]| git(&top, words).env("GIT_INDEX_FILE", &index).run();
        staged(&["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "read-tree", &commit])?;
        staged(&["checkout-index", "--all", &format!("--prefix={}/", tree.display())])?;
        let listing = staged(&["ls-files", "--stage", "-z"])?;
        let submodules: Vec<_> = listing.split('\0').filter(|it| it.starts_with("160000 ")).map(String::from).collect();
        let folder = tree.join(line(git(working, &["rev-parse", "--show-prefix"]))?).components().collect::<PathBuf>();
        ensure!(folder.is_dir(), "the revision `{revision}` does not have the folder {}", working.display());
        Ok(Self { folder, submodules, commit, scratch })
    }
}

fn top(working: &Path) -> Result<PathBuf> {
    Ok(line(git(working, &["rev-parse", "--show-toplevel"]))?.into())
}

/// Links in what git does not hold, such as the modules that r10k installed, unless the revision has its own.
fn borrow(top: &Path, tree: &Path, name: &str) -> Result<()> {
    let link = tree.join(name);
    // Nothing is written through a link, which may lead out of the temporary folder.
    let mut parents = link.ancestors().skip(1).take_while(|parent| *parent != tree);
    if parents.any(|parent| parent.is_symlink() || parent.is_file()) {
        return Ok(());
    }
    // A submodule is checked out as an empty folder. Any other folder stays.
    if fs::remove_dir(&link).is_ok() || link.symlink_metadata().is_err() {
        kukla_system::disk::create_parent(&link)?;
        symlink(top.join(name), link)?;
    }
    Ok(())
}

fn git(folder: &Path, words: &[&str]) -> Command {
    Command { directory: Some(folder.into()), timeout: None, ..Command::in_user_locale(["git"]).args(words) }
}

fn line(command: Command) -> Result<String> {
    Ok(command.run()?.trim_end_matches('\n').into())
}
