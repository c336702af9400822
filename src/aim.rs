//! The options that say what a preview compiles, and on which system.

use kukla_preview::inputs::{Aim, parse_override};

pub const TARGET_HELP: &str = "A node's certificate name, a manifest such as examples/init.pp, or a class such as ::ntp or \
                               ntp::server; in a module's folder, its main class by default";

#[derive(Clone, clap::Args)]
pub struct SystemOptions {
    /// Take the facts of a system, such as rocky-9, from FacterDB
    #[arg(long = "os", value_name = "SYSTEM")]
    pub systems: Vec<String>,
}

#[derive(clap::Args)]
pub struct CodeOptions {
    /// Compile this code in place of the site's manifests
    #[arg(short, long, value_name = "CODE")]
    execute: Option<String>,
    /// Give the class a parameter; the value is JSON if it reads as that, and otherwise text
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_override, conflicts_with = "execute")]
    parameters: Vec<(String, String)>,
    #[command(flatten)]
    systems: SystemOptions,
}

#[derive(clap::Args)]
pub struct AimOptions {
    #[command(flatten)]
    code: CodeOptions,
    /// The node whose facts a manifest, a class or `-e` gets
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
}

impl AimOptions {
    pub fn at(self, target: Option<String>) -> Aim {
        Aim { target, node: self.node, ..self.code.into() }
    }
}

impl From<CodeOptions> for Aim {
    fn from(CodeOptions { execute, parameters, systems }: CodeOptions) -> Self {
        Self { code: execute, parameters, systems: systems.systems, ..Self::default() }
    }
}
