//! `Name_Version.zip`: a module's file at the top, and whatever else it needs beside it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Cursor, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_system::disk::{self, PUBLIC};
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::modules::Library;
use crate::named::sha256;

/// The most bytes of a module, packed or unpacked.
pub(super) const MAX_SIZE: u64 = 256 << 20;
const MAX_ENTRIES: usize = 10_000;

/// Packs a module's file, or a folder that has it at the top, into a repository. Returns the archive's path.
pub fn pack(source: &Path, version: &str, repository: &Path) -> Result<PathBuf> {
    ensure!(numbers(version).is_some(), "`{version}` is not a version: use numbers with dots, such as 1.2.0");
    let source = std::path::absolute(source)?;
    ensure!(source.exists(), "{} does not exist", source.display());
    let (name, root) =
        if source.is_dir() { (source.file_name(), Some(&*source)) } else { (source.file_stem(), source.parent()) };
    let (name, root) =
        name.and_then(|name| name.to_str()).zip(root).context("the module's path must end in its name")?;
    Library::check_name(name)?;
    ensure!(Library::find_in(root, name).is_some(), "{} has no module called `{name}`", root.display());
    let bytes = zipped(&source, root).with_context(|| format!("could not pack {}", source.display()))?;
    let path = repository.join(format!("{name}_{version}.zip"));
    fs::create_dir_all(repository).with_context(|| format!("could not create {}", repository.display()))?;
    disk::write(&path, &bytes, PUBLIC)?;
    disk::write(&path.with_extension("zip.checksum"), sha256(&bytes) + "\n", PUBLIC)?;
    Ok(path)
}

/// Hidden files are left out. So are times and owners, so that the same files give the same checksum.
fn zipped(source: &Path, root: &Path) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut budget = Budget::default();
    let walk = WalkDir::new(source).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(root)?.to_str().context("a file's name is not UTF-8")?;
            let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
            let file = File::open(entry.path())?;
            let mode = plain_mode(file.metadata()?.permissions().mode());
            zip.start_file(inside(name)?, options.unix_permissions(mode))?;
            budget.copy(file, &mut zip)?;
        }
    }
    Ok(zip.finish()?.into_inner())
}

/// Writes only files and folders, and only below `folder`, which must be empty.
pub(super) fn unpack(bytes: &[u8], folder: &Path) -> Result<()> {
    let mut zip = ZipArchive::new(Cursor::new(bytes))?;
    let mut budget = Budget::default();
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let name = entry.name()?.into_owned();
        let path = folder.join(inside(&name)?);
        ensure!(!entry.is_symlink(), "its entry `{name}` is a link, which could leave its folder");
        if !entry.is_dir() {
            disk::create_parent(&path)?;
            let mode = plain_mode(entry.unix_mode().unwrap_or(u32::MAX));
            let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&path)?;
            budget.copy(entry, &mut file)?;
            file.sync_all()?;
        }
    }
    Ok(())
}

/// The version in the name of an archive of this module, in a form that sorts.
pub(super) fn version_of(archive: &str, module: &str) -> Option<Vec<u64>> {
    numbers(archive.strip_suffix(".zip")?.strip_prefix(module)?.strip_prefix('_')?)
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|part| part.parse().ok().filter(|_| !part.starts_with('+'))).collect()
}

/// Some tools write `\` for `/`, so it is never part of a name.
fn inside(name: &str) -> Result<&str> {
    let descends = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(descends && !name.contains('\\'), "its entry `{name}` would leave its folder");
    Ok(name)
}

/// Whether a file may be run is all that is kept of its mode.
fn plain_mode(mode: u32) -> u32 {
    if mode & 0o100 == 0 { 0o644 } else { 0o755 }
}

/// Counts what is really copied, since an archive's own figures may be false.
#[derive(Default)]
struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    fn copy(&mut self, from: impl Read, to: &mut impl io::Write) -> Result<()> {
        self.files += 1;
        ensure!(self.files <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} files");
        self.bytes += io::copy(&mut from.take(MAX_SIZE - self.bytes + 1), to)?;
        ensure!(self.bytes <= MAX_SIZE, "its files have more than {MAX_SIZE} bytes");
        Ok(())
    }
}
