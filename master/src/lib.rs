//! Serves catalogs, files and certificates over TLS.

pub mod db;
