//! The files of Ruby that the interpreter loads, each parsed once for an environment.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kukla_model::Str;
use kukla_ruby::interpreter::{Patch, Script};
use parking_lot::Mutex;

use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::source::Source;
use crate::{Result, bail, memo_table};

memo_table!(Parsed: PathBuf => Arc<Script>);
memo_table!(Required: Str => Option<Arc<Script>>);
memo_table!(
    /// The legacy functions that the file of another has defined.
    Companions: Str => Arc<Path>
);

/// Nearly all sites have none, and take no lock.
#[derive(Default)]
struct Patches(OnceLock<Mutex<Arc<Vec<Patch>>>>);

pub fn patches(environment: &Environment) -> Option<Arc<Vec<Patch>>> {
    environment.part::<Patches>().0.get().map(|patches| Arc::clone(&patches.lock()))
}

/// A file that is about to be loaded, here or in a worker.
pub fn read(environment: &Environment, path: &Path) -> Result<(Arc<Source>, Arc<Script>)> {
    let Some(source) = environment.sharing(|| environment.read(path))? else { bail!("{} has gone", path.display()) };
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let script = environment.memo::<Parsed>(absolute.as_path(), || {
        let script = Script::parse(&absolute.to_string_lossy(), &source.text, environment.dialect());
        for patch in script.patches() {
            let patches = environment.part::<Patches>().0.get_or_init(Mutex::default);
            Arc::make_mut(&mut patches.lock()).push(patch.clone());
        }
        Ok(Arc::new(script))
    })?;
    Ok((source, script))
}

/// By an absolute path, or one under the first `lib` folder that has it.
pub fn find(environment: &Environment, file: &str) -> Option<Arc<Script>> {
    let search = || {
        let path =
            environment.libs().map(|(_, lib)| Path::new(&*lib).join(file)).find(|path| environment.is_file(path));
        Ok(path.and_then(|path| read(environment, &path).ok()).map(|(_, script)| script))
    };
    environment.sharing(|| environment.memo::<Required>(file, search)).ok()?
}

/// Puppet knows all the functions of a legacy file once it has loaded that for one of them.
pub fn note_companions(environment: &Environment, path: &Path, script: &Script) -> Result<()> {
    for name in script.legacy_functions() {
        environment.memo::<Companions>(name.as_str(), || Ok(path.into()))?;
    }
    Ok(())
}

/// A function that has no file of its own.
pub fn companion_function(environment: &Environment, name: &str) -> Option<FunctionSource> {
    let path = environment.memoized::<Companions>(name)?;
    Some(FunctionSource::Ruby { module: environment.module_of(&path), path, api: RubyApi::Legacy })
}
