//! Registration keys. Only a hash of each is stored.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use globset::Glob;
use jiff::Timestamp;
use kukla_model::Str;
use kukla_model::registration::RegistrationKey;
use serde::Serialize;

use super::Authority;
use crate::db::{Row, Sql};
use crate::{params, refusal, refuse};

/// The start of a key's hash names it to operators.
const ID_LENGTH: usize = 12;

pub struct KeyTerms {
    /// A glob for the names that it signs.
    pub pattern: String,
    pub ttl: Duration,
    pub uses: u32,
    /// The named configurations that its nodes may pull.
    pub configurations: Vec<Str>,
}

#[derive(Serialize)]
pub struct KeyRecord {
    pub id: String,
    pub pattern: String,
    pub expires: Timestamp,
    pub uses_left: i64,
    pub configurations: Vec<Str>,
}

impl Authority {
    pub fn create_key(&self, terms: &KeyTerms) -> Result<(RegistrationKey, KeyRecord)> {
        Glob::new(&terms.pattern)?;
        let ca_fingerprint = digest(&SHA256, self.bundle.as_bytes()).as_ref().try_into()?;
        let mut key = RegistrationKey { secret: [0; 16], ca_fingerprint };
        aws_lc_rs::rand::fill(&mut key.secret).map_err(|_| anyhow!("the system gave no random numbers"))?;
        let expires = Timestamp::now().checked_add(terms.ttl)?;
        let configurations = serde_json::to_string(&terms.configurations)?;
        let row = self.locked(|sql| {
            sql.execute("DELETE FROM registration_keys WHERE expires <= $1", params![Timestamp::now()])?;
            sql.row(
                "INSERT INTO registration_keys VALUES ($1, $2, $3, $4, $5) RETURNING *",
                params![hash(&key), terms.pattern.to_lowercase(), expires, terms.uses, configurations],
            )
        })?;
        Ok((key, KeyRecord::read(&row.context("the key was not stored")?)?))
    }

    /// The keys that can still be used.
    pub fn keys(&self) -> Result<Vec<KeyRecord>> {
        let query = "SELECT * FROM registration_keys WHERE expires > $1 AND uses_left > 0 ORDER BY expires, hash";
        self.database.read(|sql| sql.rows(query, params![Timestamp::now()]))?.iter().map(KeyRecord::read).collect()
    }

    pub fn delete_key(&self, id: &str) -> Result<()> {
        let statement = "DELETE FROM registration_keys WHERE substr(hash, 1, $2) = $1";
        let deleted = self.locked(|sql| sql.execute(statement, params![id, ID_LENGTH]))?;
        ensure!(deleted > 0, "no key has that id; `kukla ca key --list` shows them");
        Ok(())
    }
}

impl KeyRecord {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.text(0)?.chars().take(ID_LENGTH).collect(),
            pattern: row.get(1)?,
            expires: row.get(2)?,
            uses_left: row.get(3)?,
            configurations: serde_json::from_str(row.text(4)?)?,
        })
    }
}

/// Takes one use of a key for a name.
pub fn spend(sql: &mut dyn Sql, text: &str, name: &str) -> Result<KeyRecord> {
    let hash = hash(&text.parse().map_err(|error| refusal!(FORBIDDEN, "{error}"))?);
    let Some(row) = sql.row("SELECT * FROM registration_keys WHERE hash = $1", params![&hash])? else {
        refuse!(FORBIDDEN, "the registration key is not known");
    };
    let key = KeyRecord::read(&row)?;
    if key.expires <= Timestamp::now() {
        refuse!(FORBIDDEN, "the registration key expired at {}", key.expires);
    } else if key.uses_left <= 0 {
        refuse!(FORBIDDEN, "the registration key is used up");
    } else if !Glob::new(&key.pattern)?.compile_matcher().is_match(name) {
        refuse!(FORBIDDEN, "the registration key is for names like {}, not for {name}", key.pattern);
    }
    sql.execute("UPDATE registration_keys SET uses_left = uses_left - 1 WHERE hash = $1", params![&hash])?;
    Ok(key)
}

/// The secret is random and long, so a fast hash with no salt hides it.
fn hash(key: &RegistrationKey) -> String {
    hex::encode(digest(&SHA256, &key.secret))
}
