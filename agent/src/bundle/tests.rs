use std::fs;

use tempfile::TempDir;

use super::*;

fn file(text: &str) -> Entry {
    let content = Blob { sha256: hex::encode(digest(&SHA256, text.as_bytes())), size: text.len() as u64 };
    Entry::File { content, mode: 0o644 }
}

fn listing<const N: usize>(entries: [(&str, Entry); N]) -> Listing {
    Listing { entries: entries.map(|(path, entry)| (path.into(), entry)).into(), ..Listing::default() }
}

/// Installs a listing from a stream of the contents that are missing.
fn install(folder: &TempDir, listing: &Listing, mut stream: &[u8]) -> Result<Tree> {
    let mut installation = Store(folder.path().join("bundles")).begin(listing)?;
    for blob in installation.missing() {
        installation.receive(&blob, &mut stream)?;
    }
    assert!(stream.is_empty());
    installation.finish()
}

#[test]
fn a_file_travels_once() {
    let folder = TempDir::new().unwrap();
    install(&folder, &listing([("a/x", file("one")), ("b", file("one"))]), b"one").unwrap();
    let tree = install(&folder, &listing([("c", file("one")), ("d", file("two"))]), b"two").unwrap();
    assert_eq!(["c", "d"].map(|name| fs::read_to_string(tree.0.join(name)).unwrap()), ["one", "two"]);
}

#[test]
fn damaged_content_leaves_no_tree() {
    let folder = TempDir::new().unwrap();
    let error = install(&folder, &listing([("a", file("one"))]), b"two").unwrap_err();
    assert_eq!(error.to_string(), "a does not match its checksum");
    assert_eq!(fs::read_dir(folder.path().join("bundles")).unwrap().count(), 0);
}

#[test]
fn no_entry_leaves_its_folder() {
    for path in ["../a", "/a", "a/../../b", "", "link/a", "link//a", "./link/a"] {
        let link = Entry::Link { destination: "..".into() };
        assert!(listing([("link", link), (path, file(""))]).check().is_err(), "{path}");
    }
    assert!(Listing { format: FORMAT + 1, ..Listing::default() }.check().is_err());
}

#[test]
fn the_checksum_follows_the_files_and_not_the_compile() {
    let checksum = |version: i64, text| {
        let catalog = Catalog { version: version.into(), ..Catalog::default() };
        Bundle { catalog, listing: listing([("a", file(text))]) }.checksum().unwrap()
    };
    assert_eq!(checksum(1, "one"), checksum(2, "one"));
    assert_ne!(checksum(1, "one"), checksum(1, "two"));
}
