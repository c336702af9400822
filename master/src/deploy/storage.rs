//! Trees in the database. A deployment adds only the pieces that no earlier one has.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kukla_model::{Map, Set, Str};

use super::records;
use super::tree::{Listing, PIECE_BYTES, digest_of};
use crate::db::{Database, Sql};
use crate::store::packed;
use crate::{params, refusal};

/// A tree that no deployment has is kept for this long, as its check may still be running.
const OFFER_LASTS: Duration = Duration::from_secs(3600);

/// Returns the digests of the pieces that are yet to come.
pub fn offer(database: &Database, listing: &Listing) -> Result<Set<Str>> {
    let json = listing.to_json()?;
    database.write(|sql| {
        let now = records::lock(sql)?;
        let upsert = "INSERT INTO code_trees VALUES ($1, $2, $3) ON CONFLICT (digest) DO UPDATE SET offered = $2";
        sql.execute(upsert, params![&digest_of(&json), now, packed::pack(&json)])?;
        missing(sql, listing)
    })
}

pub fn add_pieces(database: &Database, pieces: &[Vec<u8>]) -> Result<()> {
    database.write_buffered(|sql| {
        // Two uploads that share pieces would otherwise wait for each other.
        records::lock(sql)?;
        for piece in pieces {
            let insert = "INSERT INTO code_pieces VALUES ($1, $2) ON CONFLICT DO NOTHING";
            sql.execute(insert, params![&digest_of(piece), packed::pack(piece)])?;
        }
        Ok(())
    })
}

pub fn is_whole(sql: &mut dyn Sql, tree: &str) -> Result<bool> {
    listing(sql, tree)?.map_or(Ok(false), |listing| Ok(missing(sql, &listing)?.is_empty()))
}

/// Fills an empty folder.
pub fn unpack(database: &Database, tree: &str, folder: &Path) -> Result<()> {
    let listing = database.read(|sql| listing(sql, tree))?;
    let listing = listing.ok_or_else(|| refusal!(NOT_FOUND, "the database does not have this code"))?;
    let (mut wanted, mut ready) = (listing.pieces().peekable(), Vec::new().into_iter());
    let pieces = std::iter::from_fn(|| {
        if ready.as_slice().is_empty() {
            let mut bytes = 0;
            let mut has_room = |(_, size): &(&Str, usize)| {
                let had_room = bytes < PIECE_BYTES;
                bytes += size;
                had_room
            };
            let batch: Vec<_> = std::iter::from_fn(|| Some(wanted.next_if(&mut has_room)?.0)).collect();
            match fetch(database, &batch) {
                Ok(fetched) => ready = fetched.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        ready.next().map(Ok)
    });
    listing.unpack(folder, pieces)
}

/// Removes the other trees, and the pieces that only they had.
pub fn keep_only(sql: &mut dyn Sql, trees: &Set<Str>) -> Result<()> {
    let (before, names) = (records::lock(sql)? - OFFER_LASTS, sql.dialect().texts(1));
    let delete = format!("DELETE FROM code_trees WHERE offered < $2 AND digest NOT IN ({names})");
    if sql.execute(&delete, params![serde_json::to_string(trees)?, before])? == 0 {
        return Ok(());
    }
    let mut unused: Set<Str> = sql.column("SELECT digest FROM code_pieces", &[])?.into_iter().collect();
    for tree in sql.column::<Str>("SELECT digest FROM code_trees", &[])? {
        for (piece, _) in listing(sql, &tree)?.iter().flat_map(Listing::pieces) {
            unused.swap_remove(piece);
        }
    }
    let delete = format!("DELETE FROM code_pieces WHERE digest IN ({names})");
    sql.execute(&delete, params![serde_json::to_string(&unused)?])?;
    Ok(())
}

fn listing(sql: &mut dyn Sql, tree: &str) -> Result<Option<Listing>> {
    let row = sql.row("SELECT listing FROM code_trees WHERE digest = $1", params![tree])?;
    row.map(|row| packed::read(row.bytes(0)?)).transpose()
}

fn missing(sql: &mut dyn Sql, listing: &Listing) -> Result<Set<Str>> {
    let mut missing: Set<Str> = listing.pieces().map(|(digest, _)| digest.clone()).collect();
    let query = format!("SELECT digest FROM code_pieces WHERE digest IN ({})", sql.dialect().texts(1));
    for stored in sql.column::<Str>(&query, params![serde_json::to_string(&missing)?])? {
        missing.swap_remove(&stored);
    }
    Ok(missing)
}

fn fetch(database: &Database, digests: &[&Str]) -> Result<Vec<Vec<u8>>> {
    let query = format!("SELECT digest, bytes FROM code_pieces WHERE digest IN ({})", database.dialect().texts(1));
    let rows = database.read(|sql| sql.rows(&query, params![serde_json::to_string(digests)?]))?;
    let found = rows.iter().map(|row| Ok((row.text(0)?, row.bytes(1)?))).collect::<Result<Map<_, _>>>()?;
    let contents = |digest: &&Str| {
        let bytes = packed::unpack(found.get(digest.as_str()).context("the database lacks a part of the code")?)?;
        ensure!(digest_of(&bytes) == **digest, "a part of the code is damaged in the database");
        Ok(bytes)
    };
    digests.iter().map(contents).collect()
}
