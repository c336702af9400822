//! The Ruby side, embedded so that the binary needs no files beside it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use kukla_ruby::worker::SHIM_BOOT;
use kukla_system::disk::create_parent;

macro_rules! files {
    ($($name:literal)*) => {
        &[$((concat!("kukla/test/", $name, ".rb"), include_str!(concat!("../../ruby/kukla/test/", $name, ".rb")))),*]
    };
}

const FILES: &[(&str, &str)] = files! {
    "catalog" "configuration" "coverage" "events" "example" "facter" "facts" "jobs" "main" "mocks" "parallel"
    "relationships" "releases" "resource" "runner" "scenario" "settings" "stand_ins" "unsupported"
    "helpers/fact_sets" "helpers/fixtures" "helpers/puppetlabs" "helpers/supported_os" "helpers/voxpupuli"
    "matchers/contain" "matchers/count" "matchers/parameter"
    "errors" "functions" "open_compile" "rehearsal" "type_aliases" "matchers/compile" "matchers/run"
    "types/attribute" "types/parents" "types/provider" "types/resource" "types/resource_api" "types/type" "types/values"
};

pub const PROGRAM: &str = "kukla/test/main.rb";

/// Fills a folder for Ruby's load path.
pub fn unpack(folder: &Path) -> Result<()> {
    for (name, text) in FILES.iter().chain(&[("kukla/boot.rb", SHIM_BOOT)]) {
        let path = folder.join(name);
        create_parent(&path)?;
        fs::write(path, text)?;
    }
    Ok(())
}
