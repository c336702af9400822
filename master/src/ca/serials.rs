//! Chooses serials that were never given, even by a CA whose every file has since been restored from a backup.
//!
//! A serial counts up, but is never below the clock, and leaps at a master's start. Random ones would be simpler, but
//! Puppet Server can only count on from a serial below 2^31.

use std::ops::Range;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::revocation;
use crate::db::Sql;
use crate::params;
use crate::x509::Serial;

/// Serials above this were drawn at random by some other tool, and counting will never reach them.
const MAX_COUNTED: i64 = 1 << 60;

/// The start of 2026, and the 34 years from then in which the clock is believed.
const EPOCH: i64 = 1_767_225_600;
const CREDIBLE_SECONDS: Range<i64> = 0..1 << 30;

/// Covers a burst of enrolments that ran ahead of the clock. It varies, since a backup may be restored twice.
const LEAP: Range<i64> = 2_000..10_000;

pub fn take(sql: &mut dyn Sql) -> Result<Serial> {
    let seconds = Timestamp::now().as_second() - EPOCH;
    let mut number = next(sql)?.max(if CREDIBLE_SECONDS.contains(&seconds) { seconds } else { 0 });
    while revocation::is_revoked(sql, &Serial::from_number(number))? {
        number += 1;
    }
    raise(sql, number + 1)?;
    Ok(Serial::from_number(number))
}

pub fn next(sql: &mut dyn Sql) -> Result<i64> {
    sql.value("SELECT next_serial FROM authority", &[])?.context("the CA has left the database")
}

pub fn leap(sql: &mut dyn Sql) -> Result<()> {
    let chance = i64::try_from(uuid::Uuid::new_v4().as_u64_pair().0 >> 32)?;
    let (next, length) = (next(sql)?, LEAP.start + chance % (LEAP.end - LEAP.start));
    // A master that restarts in a loop must not use up the serials.
    let is_looping = next - highest(sql)? > 100 * LEAP.end;
    raise(sql, next + if is_looping { length / 50 } else { length })
}

/// Moves past every certificate on record.
pub fn catch_up(sql: &mut dyn Sql) -> Result<()> {
    let next = highest(sql)? + 1;
    raise(sql, next)
}

pub fn raise(sql: &mut dyn Sql, next: i64) -> Result<()> {
    if next < MAX_COUNTED {
        sql.execute("UPDATE authority SET next_serial = $1 WHERE next_serial < $1", params![next])?;
    }
    Ok(())
}

fn highest(sql: &mut dyn Sql) -> Result<i64> {
    let used: Vec<String> = sql.column("SELECT serial FROM certificates", &[])?;
    let numbers = used.iter().filter_map(|serial| Serial::from_hex(serial).ok()?.to_number());
    Ok(numbers.filter(|&number| number < MAX_COUNTED).max().unwrap_or(0))
}
