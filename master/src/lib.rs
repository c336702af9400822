//! Serves catalogs, files and certificates over TLS.
