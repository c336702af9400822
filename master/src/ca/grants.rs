//! Which nodes may pull a named configuration: those whose registration key named it, or that were granted it.

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::Str;

use super::Authority;
use crate::db::{Database, Row};
use crate::x509::{Certificate, Subject};
use crate::{params, refusal};

const HOLDERS: &str = "SELECT pem, configurations FROM holders JOIN certificates USING (serial)
    WHERE serial NOT IN (SELECT serial FROM revocations) AND not_after > $1";

impl Authority {
    /// Changes which configurations a node may pull, and gives them all.
    pub fn change_grants(&self, name: &str, add: &[Str], remove: &[Str]) -> Result<Vec<Str>> {
        self.locked(|sql| {
            let old: Option<String> = sql.value("SELECT configurations FROM holders WHERE name = $1", params![name])?;
            let old = old.ok_or_else(|| refusal!(NOT_FOUND, "there is no certificate of {name}"))?;
            let mut names: Vec<Str> = serde_json::from_str(&old)?;
            names.extend_from_slice(add);
            names.retain(|name| !remove.contains(name));
            names.sort();
            names.dedup();
            let new = serde_json::to_string(&names)?;
            sql.execute("UPDATE holders SET configurations = $2 WHERE name = $1", params![name, new])?;
            Ok(names)
        })
    }
}

/// A grant goes with the key, so it outlasts a renewal but does not pass to or from another holder of the name.
pub fn may_pull(database: &Database, node: &Subject, configuration: &str) -> Result<bool> {
    let query = format!("{HOLDERS} AND holders.name = $2");
    let row = database.read(|sql| sql.row(&query, params![Timestamp::now(), &node.name]))?;
    let holder = row.map(|row| granted(&row, configuration)).transpose()?.flatten();
    Ok(holder.is_some_and(|holder| holder.public_key == node.public_key))
}

pub fn pullers(database: &Database, configuration: &str) -> Result<Vec<Subject>> {
    let rows = database.read(|sql| sql.rows(HOLDERS, params![Timestamp::now()]))?;
    rows.iter().filter_map(|row| granted(row, configuration).transpose()).collect()
}

/// What the certificate of this name says, if the CA has issued one.
pub fn certified(database: &Database, name: &str) -> Result<Option<Subject>> {
    Ok(database.read(|sql| super::holder(sql, name))?.map(|certificate| certificate.subject))
}

fn granted(row: &Row, configuration: &str) -> Result<Option<Subject>> {
    let names: Vec<String> = serde_json::from_str(row.text(1)?)?;
    let is_granted = names.iter().any(|name| name == configuration);
    is_granted.then(|| Ok(Certificate::from_pem(row.text(0)?)?.subject)).transpose()
}
