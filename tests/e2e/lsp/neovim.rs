//! A real editor, set up as the manual says.

use std::path::Path;
use std::process::Command;

use super::{ROLE, repository};
use crate::support::{Run, require};

#[test]
fn neovim_edits_a_control_repository() {
    require("nvim");
    let site = repository();
    let manual = include_str!("../../../docs/editors.md");
    site.write("config/nvim/init.lua", manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap());
    site.write("session.lua", include_str!("neovim.lua"));
    let folder = Path::new(env!("CARGO_BIN_EXE_kukla")).parent().unwrap();
    let mut editor = Command::new("nvim");
    editor.args(["--headless", "-n", ROLE, "-c", "luafile ../session.lua"]).current_dir(site.path("repo"));
    editor.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    editor.env("HOME", site.root()).env("XDG_CONFIG_HOME", site.path("config")).run().exits(0);
    let expected = "class role::front {\n  notice('😀') web::vhost { 'b': root => web::join('a', 'b') }\n}\n";
    assert_eq!(site.read(&format!("repo/{ROLE}")), expected);
}
