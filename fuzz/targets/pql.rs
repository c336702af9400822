//! Runs a query on an empty store.
#![no_main]

use std::sync::{Arc, LazyLock};

use kukla_compiler::inventory::Inventory;
use kukla_master::db::{Database, Location};
use kukla_master::store::Store;

static STORE: LazyLock<Store> = LazyLock::new(|| {
    let settings = Arc::new(kukla_fuzz::settings("").expect("the defaults are valid"));
    let database = Database::open(Location::configured(&settings)).expect("the folder is new");
    Store::new(Arc::new(database), &settings).expect("the store is new")
});

libfuzzer_sys::fuzz_target!(|text: &str| drop(STORE.query(&text.into())));
