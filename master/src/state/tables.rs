//! The tables that hold the state, in an order in which they can be filled.

use anyhow::Result;

use crate::db::{Param, Sql};

pub struct Table {
    pub name: &'static str,
    /// The version of the database that added it.
    pub since: usize,
    /// A restore only adds to such a table: what a CA has signed, revoked or spent since must not be forgotten.
    pub only_grows: bool,
}

pub const ALL: &[Table] = &[
    Table { name: "authority", since: 1, only_grows: true },
    Table { name: "certificates", since: 1, only_grows: true },
    Table { name: "holders", since: 1, only_grows: true },
    Table { name: "revocations", since: 1, only_grows: true },
    Table { name: "certificate_requests", since: 1, only_grows: true },
    Table { name: "registration_keys", since: 1, only_grows: true },
    Table { name: "revoked_names", since: 3, only_grows: true },
    Table { name: "starts", since: 3, only_grows: true },
    Table { name: "export_revisions", since: 2, only_grows: true },
    Table { name: "nodes", since: 2, only_grows: false },
    Table { name: "facts", since: 2, only_grows: false },
    Table { name: "catalogs", since: 2, only_grows: false },
    Table { name: "exports", since: 2, only_grows: false },
    Table { name: "reports", since: 2, only_grows: false },
    Table { name: "run_counts", since: 2, only_grows: false },
    Table { name: "failed_compiles", since: 4, only_grows: false },
    Table { name: "disabled_agents", since: 4, only_grows: false },
    Table { name: "good_runs", since: 4, only_grows: false },
    Table { name: "code_pieces", since: 5, only_grows: false },
    Table { name: "code_trees", since: 5, only_grows: false },
    Table { name: "deployments", since: 5, only_grows: false },
    Table { name: "node_code", since: 5, only_grows: false },
];

/// The tables that have gained columns, and how many they have now.
const WIDENED: &[(&str, usize)] = &[("nodes", 13), ("reports", 6)];

impl Table {
    pub fn select(&self) -> String {
        format!("SELECT * FROM {}", self.name)
    }

    /// A row that is there already stays as it is. One from an earlier version lacks the last columns.
    pub fn insert(&self, sql: &mut dyn Sql, row: &[Param<'_>]) -> Result<()> {
        let mut places: Vec<_> = (1..=row.len()).map(|number| format!("${number}")).collect();
        if let Some(&(_, width)) = WIDENED.iter().find(|(name, _)| *name == self.name) {
            places.resize(width, "NULL".into());
        }
        sql.execute(&format!("INSERT INTO {} VALUES ({}) ON CONFLICT DO NOTHING", self.name, places.join(", ")), row)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::db::{Database, Location};

    #[test]
    fn no_table_is_left_out_but_those_that_describe_one_database() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(Location::File(folder.path().join("kukla.sqlite3"))).unwrap();
        let query = "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name";
        let mut names: Vec<String> = database.read(|sql| sql.column(query, &[])).unwrap();
        names.retain(|name| super::ALL.iter().all(|table| table.name != name));
        names.retain(|name| !crate::store::index::TABLES.contains(&name.as_str()));
        assert_eq!(
            names,
            ["cadirs", "deployment_lock", "index_lock", "preparations", "run_requests", "schema_version", "sessions"]
        );
        for &(table, width) in super::WIDENED {
            let query = "SELECT COUNT(*) FROM pragma_table_info($1)";
            assert_eq!(database.read(|sql| sql.value(query, crate::params![table])).unwrap(), Some(width));
        }
    }
}
