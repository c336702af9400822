//! Remembers the checksums of files, since every node asks for the same ones at every run.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use kukla_model::checksum::Kind;
use parking_lot::RwLock;

/// All are forgotten at this count, which takes about 50 MB.
const CAPACITY: usize = 250_000;
/// A file that changed this lately could change again with no new time.
const SETTLING_SECONDS: i64 = 2;

#[derive(Default)]
pub struct Checksums(RwLock<HashMap<Version, String>>);

/// Any write changes `ctime`, and nobody can set it back.
#[derive(PartialEq, Eq, Hash)]
struct Version {
    file: (u64, u64),
    size: u64,
    changed: (i64, i64),
    kind: Kind,
}

impl Checksums {
    pub fn of(&self, path: &Path, status: &Metadata, kind: Kind) -> io::Result<String> {
        let changed = (status.ctime(), status.ctime_nsec());
        let version = Version { file: (status.dev(), status.ino()), size: status.size(), changed, kind };
        if let Some(known) = self.0.read().get(&version) {
            return Ok(known.clone());
        }
        let has_settled = Timestamp::now().as_second().saturating_sub(status.ctime()) > SETTLING_SECONDS;
        let checksum = kind.of_file(path)?;
        if has_settled {
            let mut known = self.0.write();
            if known.len() == CAPACITY {
                known.clear();
            }
            known.insert(version, checksum.clone());
        }
        Ok(checksum)
    }
}
