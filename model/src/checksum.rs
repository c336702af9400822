//! Puppet's kinds of file checksum.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use aws_lc_rs::digest;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use md5::{Digest, Md5};

/// The `lite` kinds read only this much.
const LITE_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Md5,
    Md5Lite,
    Sha1,
    Sha1Lite,
    Sha224,
    Sha256,
    Sha256Lite,
    Sha384,
    Sha512,
    Mtime,
    Ctime,
    None,
}

const NAMES: [(Kind, &str); 12] = [
    (Kind::Md5, "md5"),
    (Kind::Md5Lite, "md5lite"),
    (Kind::Sha1, "sha1"),
    (Kind::Sha1Lite, "sha1lite"),
    (Kind::Sha224, "sha224"),
    (Kind::Sha256, "sha256"),
    (Kind::Sha256Lite, "sha256lite"),
    (Kind::Sha384, "sha384"),
    (Kind::Sha512, "sha512"),
    (Kind::Mtime, "mtime"),
    (Kind::Ctime, "ctime"),
    (Kind::None, "none"),
];

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|(kind, _)| *kind)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// Whether the checksum stands for all of the content.
    pub fn is_whole_digest(self) -> bool {
        matches!(self, Self::Md5 | Self::Sha1 | Self::Sha224 | Self::Sha256 | Self::Sha384 | Self::Sha512)
    }

    /// A file's checksum, without the `{kind}` in front.
    pub fn of_file(self, path: &Path) -> io::Result<String> {
        let seconds = match self {
            Self::None => return Ok(String::new()),
            Self::Mtime => path.metadata()?.mtime(),
            Self::Ctime => path.metadata()?.ctime(),
            _ => return self.of_content(BufReader::with_capacity(64 << 10, File::open(path)?)),
        };
        let time = Timestamp::from_second(seconds).map_err(io::Error::other)?.to_zoned_datetime(TimeZone::system());
        Ok(time.strftime("%Y-%m-%d %H:%M:%S %z").to_string())
    }

    /// The digest in hexadecimal. It is empty for the kinds that do not look at content.
    pub fn of_content(self, content: impl BufRead) -> io::Result<String> {
        let is_lite = matches!(self, Self::Md5Lite | Self::Sha1Lite | Self::Sha256Lite);
        let content = Read::take(content, if is_lite { LITE_BYTES } else { u64::MAX });
        let algorithm = match self {
            Self::Mtime | Self::Ctime | Self::None => return Ok(String::new()),
            Self::Md5 | Self::Md5Lite => {
                return Ok(hex::encode(feed(content, Md5::new(), |it, b| it.update(b))?.finalize()));
            }
            Self::Sha1 | Self::Sha1Lite => &digest::SHA1_FOR_LEGACY_USE_ONLY,
            Self::Sha224 => &digest::SHA224,
            Self::Sha256 | Self::Sha256Lite => &digest::SHA256,
            Self::Sha384 => &digest::SHA384,
            Self::Sha512 => &digest::SHA512,
        };
        Ok(hex::encode(feed(content, digest::Context::new(algorithm), digest::Context::update)?.finish()))
    }
}

fn feed<T>(mut content: impl BufRead, mut hasher: T, update: fn(&mut T, &[u8])) -> io::Result<T> {
    loop {
        let block = content.fill_buf()?;
        let length = block.len();
        if length == 0 {
            return Ok(hasher);
        }
        update(&mut hasher, block);
        content.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lite_kinds_read_only_the_start() {
        assert!(NAMES.iter().all(|&(kind, name)| kind.name() == name));
        let sum = |kind: Kind, length| kind.of_content(&vec![b'a'; length][..]).unwrap();
        assert_eq!(sum(Kind::Md5, 1), "0cc175b9c0f1b6a831c399e269772661");
        assert_eq!(sum(Kind::Sha256Lite, 9000), sum(Kind::Sha256, 512));
    }
}
