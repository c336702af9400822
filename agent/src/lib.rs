//! Gathers facts, fetches catalogs and applies them.
