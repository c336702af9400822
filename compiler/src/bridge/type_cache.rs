//! Descriptions of custom types, kept under `vardir` so that a new process need not start Ruby to read them.
//!
//! An entry is named by a digest of the type's file and of the shim that read it, and lists the digests of the other
//! files that the type loaded. It holds no absolute path to a module, so environments share it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use aws_lc_rs::digest::{Context, SHA256};
use kukla_model::Str;
use kukla_system::disk;
use serde::{Deserialize, Serialize};

use super::custom_types::Description;
use crate::Result;
use crate::loader::Environment;

const FOLDER: &str = "ruby_types/v1";

static SHIM_DIGEST: LazyLock<String> =
    LazyLock::new(|| digest(kukla_ruby::worker::shim_sources().map(|(_, text)| text.as_bytes())));

#[derive(Serialize, Deserialize)]
struct Entry {
    description: Description,
    helpers: Vec<Helper>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Helper {
    /// `None` for a file outside every `lib` folder, whose path is then absolute.
    module: Option<String>,
    path: PathBuf,
    digest: Option<String>,
}

/// The stored description of the type in a file if it is current, and otherwise a new one.
///
/// `describe` also gives the files that it loaded, the type's own first.
pub fn get(
    environment: &Environment,
    file: &Path,
    describe: impl FnOnce() -> Result<(Description, Vec<Str>)>,
) -> Result<Description> {
    let place = place(environment, file)?;
    let stored = fs::read(&place).ok().and_then(|bytes| serde_json::from_slice::<Entry>(&bytes).ok());
    if let Some(entry) = stored.filter(|entry| entry.helpers.iter().all(|helper| helper.is_current(environment))) {
        return Ok(entry.description);
    }
    let (description, files) = describe()?;
    let helpers = files.iter().skip(1).map(|path| Helper::new(environment, Path::new(&**path))).collect();
    let entry = Entry { description, helpers };
    // Without a writable `vardir`, the type is only read again next time.
    if let Ok(Err(error)) = serde_json::to_vec(&entry).map(|json| disk::write(&place, json, disk::PUBLIC)) {
        tracing::debug!("{error:#}");
    }
    Ok(entry.description)
}

fn place(environment: &Environment, file: &Path) -> Result<PathBuf> {
    let settings = environment.settings();
    let code = environment.read_bytes(file)?.unwrap_or_default();
    let name = file.file_stem().unwrap_or_default();
    let digest = digest([SHIM_DIGEST.as_bytes(), settings.puppet_version().as_bytes(), &code]);
    Ok(settings.vardir.join(FOLDER).join(format!("{}-{digest}.json", name.display())))
}

impl Helper {
    fn new(environment: &Environment, file: &Path) -> Self {
        let inside = environment.libs().find_map(|(module, lib)| Some((module, file.strip_prefix(lib.as_str()).ok()?)));
        Self {
            module: inside.map(|(module, _)| module.into()),
            path: inside.map_or(file, |(_, path)| path).into(),
            digest: environment.read_bytes(file).ok().flatten().map(|code| digest([&code[..]])),
        }
    }

    fn is_current(&self, environment: &Environment) -> bool {
        let lib = environment.libs().find(|(module, _)| Some(*module) == self.module.as_deref());
        let file = Path::new(lib.as_ref().map_or("/", |(_, lib)| lib)).join(&self.path);
        self.digest.is_some() && Self::new(environment, &file) == *self
    }
}

fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(part);
    }
    hex::encode(context.finish())
}
