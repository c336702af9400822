//! The order of version strings of any form, as Puppet's `versioncmp` sees it.

use std::cmp::Ordering;

pub fn compare_versions(a: &str, b: &str) -> Ordering {
    let is_count = |piece: &str| piece.starts_with(|c| matches!(c, '1'..='9'));
    match pieces(a).zip(pieces(b)).find(|(a, b)| a != b) {
        None => a.cmp(b),
        Some(("-", _)) => Ordering::Less,
        Some((_, "-")) => Ordering::Greater,
        Some((".", _)) => Ordering::Less,
        Some((_, ".")) => Ordering::Greater,
        Some((a, b)) if is_count(a) && is_count(b) => (a.len(), a).cmp(&(b.len(), b)),
        Some((a, b)) => a.to_uppercase().cmp(&b.to_uppercase()),
    }
}

/// Each dot, each dash, and the runs of digits and of other characters between them.
fn pieces(mut version: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = version.chars().next()?;
        let ends_run = |c: char| c == '.' || c == '-' || c.is_ascii_digit() != first.is_ascii_digit();
        let (piece, rest) = version.split_at(version.find(ends_run).unwrap_or(version.len()).max(1));
        version = rest;
        Some(piece)
    })
}
