//! A file per command. Each has a struct of options, whose comment is its help, with a method `run`.

use std::process::ExitCode;

use crate::cli::Flags;

macro_rules! commands {
    ($($file:ident::$options:ident,)+) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($options($file::$options),)+
        }

        impl Command {
            pub fn run(self, flags: Flags) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$options(options) => options.run(flags),)+
                }
            }
        }
    };
}

mod agent;
mod apply;
mod ca;
mod compile;
mod config;
mod demo;
mod deploy;
mod diff;
mod document;
mod explain;
mod facts;
mod graph;
mod init;
mod lookup;
mod lsp;
mod manual;
mod master;
mod module;
mod node;
mod publish;
mod push;
mod receive;
mod resource;
mod run;
mod ssl;
mod store;
mod test;
mod validate;
mod why;

commands! {
    agent::Agent,
    apply::Apply,
    compile::Compile,
    demo::Demo,
    init::Init,
    master::Master,
    ca::Ca,
    ssl::Ssl,
    node::Node,
    why::Why,
    run::Run,
    store::Store,
    config::Config,
    document::Document,
    diff::Diff,
    deploy::Deploy,
    publish::Publish,
    explain::Explain,
    graph::Graph,
    facts::Facts,
    module::Module,
    push::Push,
    receive::Receive,
    resource::Resource,
    validate::Validate,
    test::Test,
    lsp::Lsp,
    lookup::Lookup,
    manual::Manual,
}
