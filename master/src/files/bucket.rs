//! The filebucket, in Puppet's layout: `a/b/c/d/e/f/0/1/DIGEST/` holds `contents`, and the `paths` that it came from.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kukla_model::checksum::Kind;
use kukla_system::disk::{self, Replacement};

use crate::{refusal, refuse};

pub struct Entry {
    folder: PathBuf,
    kind: Kind,
    digest: String,
    origin: Option<String>,
}

impl Entry {
    /// A key is `KIND/DIGEST`, or `KIND/DIGEST/PATH`.
    pub fn new(bucket: &Path, key: &str) -> Result<Self> {
        let mut parts = key.splitn(3, '/');
        let kind = parts.next().and_then(Kind::named).filter(|kind| kind.is_whole_digest());
        let is_digest = |text: &&str| (32..=128).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_hexdigit());
        let Some((kind, digest)) = kind.zip(parts.next().filter(is_digest)) else {
            refuse!(BAD_REQUEST, "a file in the bucket is named like sha256/DIGEST");
        };
        let levels: PathBuf = digest.chars().take(8).map(String::from).collect();
        let origin = parts.next().filter(|path| !path.is_empty()).map(String::from);
        Ok(Self { folder: bucket.join(levels).join(digest), kind, digest: digest.into(), origin })
    }

    pub fn open(&self) -> Result<File> {
        let file = if self.knows_origin()? { File::open(self.folder.join("contents")).ok() } else { None };
        file.ok_or_else(|| refusal!(NOT_FOUND, "Could not find file_bucket_file {}", self.digest))
    }

    /// Takes a file that was written inside the bucket, if it is what its key says.
    pub fn keep(&self, upload: Replacement) -> Result<()> {
        if self.kind.of_file(upload.path())? != self.digest {
            refuse!(BAD_REQUEST, "the content does not have the checksum {}", self.digest);
        }
        let contents = self.folder.join("contents");
        disk::create_parent(&contents)?;
        // Never replaced: with MD5 or SHA-1, a second node could forge other content for the same digest.
        if !contents.exists() {
            upload.commit(&contents)?;
        }
        if let (Some(origin), false) = (&self.origin, self.knows_origin()?) {
            let mut paths =
                OpenOptions::new().append(true).create(true).mode(disk::PRIVATE).open(self.folder.join("paths"))?;
            paths.write_all(format!("{origin}\n").as_bytes())?;
        }
        Ok(())
    }

    fn knows_origin(&self) -> Result<bool> {
        let Some(origin) = &self.origin else { return Ok(true) };
        Ok(disk::read(&self.folder.join("paths"))?.is_some_and(|paths| paths.lines().any(|line| line == origin)))
    }
}
