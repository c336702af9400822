//! Checksums of files in Puppet's form, such as `{sha256}9f86...`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};
use aws_lc_rs::digest;
use jiff::Timestamp;
use md5::{Digest, Md5};

pub const TYPES: &[&str] = &[
    "sha256",
    "sha256lite",
    "md5",
    "md5lite",
    "sha1",
    "sha1lite",
    "sha512",
    "sha384",
    "sha224",
    "mtime",
    "ctime",
    "none",
];

/// The `lite` types look at this many bytes.
const LITE_LENGTH: usize = 512;

/// Hashes what is written to it.
pub struct Hasher {
    name: String,
    state: State,
    remaining: usize,
}

enum State {
    Md5(Md5),
    Sha(digest::Context),
}

impl Hasher {
    /// `None` for the types that do not look at the content.
    pub fn new(checksum_type: &str) -> Option<Self> {
        let lite = checksum_type.strip_suffix("lite");
        let sha = |algorithm| State::Sha(digest::Context::new(algorithm));
        let state = match lite.unwrap_or(checksum_type) {
            "md5" => State::Md5(Md5::new()),
            "sha1" => sha(&digest::SHA1_FOR_LEGACY_USE_ONLY),
            "sha224" => sha(&digest::SHA224),
            "sha256" => sha(&digest::SHA256),
            "sha384" => sha(&digest::SHA384),
            "sha512" => sha(&digest::SHA512),
            _ => return None,
        };
        Some(Self { name: checksum_type.into(), state, remaining: lite.map_or(usize::MAX, |_| LITE_LENGTH) })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let bytes = bytes.get(..self.remaining).unwrap_or(bytes);
        self.remaining -= bytes.len();
        match &mut self.state {
            State::Md5(state) => state.update(bytes),
            State::Sha(state) => state.update(bytes),
        }
    }

    pub fn finish(self) -> String {
        let digest = match self.state {
            State::Md5(state) => hex::encode(state.finalize()),
            State::Sha(state) => hex::encode(state.finish()),
        };
        format!("{{{}}}{digest}", self.name)
    }
}

/// Copies in constant memory, and returns the checksum of what passed if its type looks at content.
pub fn copy(checksum_type: &str, from: &mut dyn Read, to: &mut dyn Write) -> io::Result<Option<String>> {
    struct Tee<'a>(Option<Hasher>, &'a mut dyn Write);

    impl Write for Tee<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.iter_mut().for_each(|hasher| hasher.update(bytes));
            self.1.write_all(bytes).map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.flush()
        }
    }

    let mut tee = Tee(Hasher::new(checksum_type), to);
    io::copy(&mut io::BufReader::with_capacity(1 << 16, from), &mut tee)?;
    Ok(tee.0.map(Hasher::finish))
}

pub fn of_bytes(checksum_type: &str, bytes: &[u8]) -> Result<String> {
    let mut hasher = Hasher::new(checksum_type).with_context(|| format!("content has no `{checksum_type}`"))?;
    hasher.update(bytes);
    Ok(hasher.finish())
}

pub fn of_file(checksum_type: &str, file: &File) -> Result<String> {
    match checksum_type {
        "mtime" => Ok(of_time("mtime", Timestamp::from_second(file.metadata()?.mtime())?)),
        "ctime" => Ok(of_time("ctime", Timestamp::from_second(file.metadata()?.ctime())?)),
        "none" => Ok("{none}".into()),
        _ => {
            let length = if checksum_type.ends_with("lite") { LITE_LENGTH as u64 } else { u64::MAX };
            let checksum = copy(checksum_type, &mut file.take(length), &mut io::sink())?;
            checksum.with_context(|| format!("`{checksum_type}` is not a type of checksum"))
        }
    }
}

pub fn of_time(checksum_type: &str, time: Timestamp) -> String {
    format!("{{{checksum_type}}}{}", time.strftime("%Y-%m-%d %H:%M:%S +0000"))
}

/// The type and the value of `{md5}d41d...`.
pub fn split(checksum: &str) -> Option<(&str, &str)> {
    checksum.strip_prefix('{')?.split_once('}')
}

/// Whether a file with the checksum `current` needs no new copy. With a time, that is when it is not older.
pub fn is_current(current: &str, desired: &str) -> bool {
    let time = |checksum| {
        let (_, text) = split(checksum).filter(|(name, _)| name.ends_with("time"))?;
        Timestamp::strptime("%Y-%m-%d %H:%M:%S %z", text.replace("UTC", "+0000")).ok()
    };
    current == desired || time(current).zip(time(desired)).is_some_and(|(current, desired)| current >= desired)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lite_checksum_sees_only_the_start() {
        assert_eq!(of_bytes("md5", b"").unwrap(), "{md5}d41d8cd98f00b204e9800998ecf8427e");
        assert_eq!(of_bytes("sha1lite", &[7; 512]).unwrap(), of_bytes("sha1lite", &[7; 900]).unwrap());
        assert_ne!(of_bytes("sha1lite", &[7; 511]).unwrap(), of_bytes("sha1lite", &[7; 512]).unwrap());
    }

    #[test]
    fn a_newer_file_is_current_whatever_the_zone() {
        assert!(is_current("{mtime}2024-01-01 12:00:00 +0000", "{mtime}2024-01-01 13:00:00 +0200"));
        assert!(!is_current("{mtime}2024-01-01 12:00:00 +0000", "{mtime}2024-01-01 13:00:00 UTC"));
    }
}
