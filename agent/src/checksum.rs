//! Checksums in the form that Puppet shows and sends, such as `{sha256}9f86...`.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kukla_model::checksum::Kind;

const BLOCK_BYTES: usize = 64 << 10;

pub fn kind(checksum_type: &str) -> Result<Kind> {
    Kind::named(checksum_type).with_context(|| format!("`{checksum_type}` is not a type of checksum"))
}

/// Copies in constant memory, and returns the checksum of what passed if its type looks at content.
pub fn copy(checksum_type: &str, from: &mut dyn Read, to: &mut dyn Write) -> Result<Option<String>> {
    struct Tee<'a>(&'a mut dyn Read, &'a mut dyn Write);

    impl Read for Tee<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            kukla_system::deadline::check().map_err(io::Error::other)?;
            let length = self.0.read(buffer)?;
            self.1.write_all(&buffer[..length]).map(|()| length)
        }
    }

    let mut content = BufReader::with_capacity(BLOCK_BYTES, Tee(from, to));
    let digest = kind(checksum_type)?.of_content(&mut content)?;
    io::copy(&mut content, &mut io::sink())?;
    Ok((!digest.is_empty()).then(|| format!("{{{checksum_type}}}{digest}")))
}

pub fn of_bytes(checksum_type: &str, bytes: &[u8]) -> Result<String> {
    let digest = kind(checksum_type)?.of_content(bytes)?;
    ensure!(!digest.is_empty(), "content has no `{checksum_type}`");
    Ok(format!("{{{checksum_type}}}{digest}"))
}

pub fn of_file(checksum_type: &str, file: &File) -> Result<String> {
    Ok(match kind(checksum_type)? {
        Kind::Mtime => of_time(checksum_type, Timestamp::from_second(file.metadata()?.mtime())?),
        Kind::Ctime => of_time(checksum_type, Timestamp::from_second(file.metadata()?.ctime())?),
        kind => format!("{{{checksum_type}}}{}", kind.of_content(BufReader::with_capacity(BLOCK_BYTES, file))?),
    })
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
    fn a_copy_is_whole_even_if_its_checksum_sees_only_the_start() {
        let (content, mut copied) = (vec![7; 3 * BLOCK_BYTES], Vec::new());
        let checksum = copy("sha1lite", &mut &content[..], &mut copied).unwrap();
        assert_eq!((checksum, copied), (of_bytes("sha1lite", &[7; 512]).ok(), content));
    }

    #[test]
    fn a_newer_file_is_current_whatever_the_zone() {
        assert!(is_current("{mtime}2024-01-01 12:00:00 +0000", "{mtime}2024-01-01 13:00:00 +0200"));
        assert!(!is_current("{mtime}2024-01-01 12:00:00 +0000", "{mtime}2024-01-01 13:00:00 UTC"));
    }
}
