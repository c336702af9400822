//! Modules in any language, which speak Ansible's protocol: arguments in a file, and an answer on standard output.

mod answer;
mod arguments;
mod library;
mod python;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use kukla_model::Value;
use kukla_system::disk::{self, PRIVATE};
use regex::bytes::Regex;
use tempfile::TempDir;

pub use answer::Answer;
pub use arguments::{Arguments, fields};
pub use library::Library;

use crate::script;
use crate::transaction::Step;
use kukla_system::command::{Command, Output};

const JSON_ARGS: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";
/// How much of a file is looked at to tell a binary from a script.
const SAMPLE: usize = 1024;

/// A module that was found, and what its text says about how to call it.
pub struct Module<'a> {
    pub path: PathBuf,
    name: String,
    text: Vec<u8>,
    style: Style,
    library: &'a Library,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// A script that takes `key='value'` pairs.
    Pairs,
    /// A script that says `WANT_JSON`.
    Json,
    /// A script in whose text the JSON takes the place of [`JSON_ARGS`].
    InText,
    Binary,
    /// Python that imports `ansible.module_utils`.
    Python,
}

/// One call of a module.
pub struct Call<'a> {
    pub arguments: &'a Arguments,
    pub step: Step,
    /// Asks the module to keep its arguments out of the system's log.
    pub is_secret: bool,
}

impl<'a> Module<'a> {
    pub fn at(path: PathBuf, library: &'a Library) -> Result<Self> {
        let text = fs::read(&path).with_context(|| format!("could not read the module {}", path.display()))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { style: Style::of(&text), path: std::path::absolute(path)?, name, text, library })
    }

    /// Whether the module promises to change nothing when it is given `_ansible_check_mode`.
    pub fn has_check_mode(&self) -> bool {
        let is_python = self.style == Style::Python || self.interpreter().iter().any(|word| word.contains("python"));
        match self.style {
            // A compiler packs strings together, so the word may touch its neighbours.
            Style::Binary => contains(&self.text, "SUPPORTS_CHECK_MODE"),
            Style::Python => declares(&self.text, b"supports_check_mode"),
            _ => {
                declares(&self.text, b"SUPPORTS_CHECK_MODE")
                    || is_python && declares(&self.text, b"supports_check_mode")
            }
        }
    }

    /// What the module printed, or `None` if a test was asked of one that has no check mode.
    pub fn run(&self, call: &Call) -> Result<Option<Output>> {
        if call.step == Step::Test && !self.has_check_mode() {
            return Ok(None);
        }
        let folder = self.private_folder()?;
        let file = folder.path().join("arguments");
        let arguments = self.argument_text(call)?;
        disk::write_unsynced(&file, &arguments, PRIVATE)?;
        let command = Command::in_user_locale(self.program(folder.path(), &arguments)?).args([text_of(&file)?]);
        // Modules expand `~`, so they keep the `HOME` that other commands lose.
        Command { environment: Vec::new(), ..command }.output().map(Some)
    }

    fn private_folder(&self) -> Result<TempDir> {
        let folder = if self.library.keeps_files {
            let mut builder = tempfile::Builder::new();
            builder.prefix("kukla-module-").permissions(Permissions::from_mode(0o700)).disable_cleanup(true).tempdir()
        } else {
            kukla_system::temporary::folder_in(&std::env::temp_dir())
        };
        let folder = folder.context("could not make a folder for the module's arguments")?;
        if self.library.keeps_files {
            tracing::warn!("The arguments of `{}` are kept in {}", self.name, folder.path().display());
        }
        Ok(folder)
    }

    fn argument_text(&self, call: &Call) -> Result<String> {
        let mut arguments = call.arguments.clone();
        for (name, is_on) in [("_ansible_check_mode", call.step == Step::Test), ("_ansible_no_log", call.is_secret)] {
            if is_on {
                arguments.add_internal(name, Value::Bool(true));
            }
        }
        match self.style {
            Style::Pairs => arguments.pairs(),
            Style::Json | Style::Binary => Ok(arguments.json()?.to_string()),
            Style::InText => arguments.embeddable_json(),
            Style::Python => {
                if self.library.ansible_core()?.is_command(&self.path) {
                    arguments.rename("cmd", "_raw_params");
                }
                arguments.add_internal("_ansible_module_name", self.name.as_str().into());
                Ok(serde_json::json!({ "ANSIBLE_MODULE_ARGS": arguments.json()? }).to_string())
            }
        }
    }

    /// The words that start the module. A script runs by its `#!` line, so it need not be executable.
    fn program(&self, scratch: &Path, arguments: &str) -> Result<Vec<String>> {
        match self.style {
            Style::Binary => Ok(vec![text_of(&self.path)?]),
            Style::Python => self.library.ansible_core()?.program(&self.path),
            Style::Pairs | Style::Json | Style::InText => {
                let mut words = self.interpreter();
                ensure!(!words.is_empty(), "the module {} does not begin with a `#!` line", self.path.display());
                words.push(text_of(&self.runnable_script(scratch, arguments)?)?);
                Ok(words)
            }
        }
    }

    fn interpreter(&self) -> Vec<String> {
        script::interpreter(&self.text)
    }

    /// A copy, if the script takes its arguments in its text, or has what shells choke on: a byte order mark or
    /// Windows line ends.
    fn runnable_script(&self, scratch: &Path, arguments: &str) -> Result<PathBuf> {
        let mut script = script::for_unix(&self.text);
        if self.style == Style::InText {
            script = script.replace(JSON_ARGS, arguments);
        }
        if script == self.text {
            return Ok(self.path.clone());
        }
        let copy = scratch.join("module");
        disk::write_unsynced(&copy, script, PRIVATE)?;
        Ok(copy)
    }
}

impl Style {
    fn of(text: &[u8]) -> Self {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?m-u)^\s*(from|import)\s+(ansible\.|\.\.+)module_utils\b|^\s*from\s+ansible\s+import\s+module_utils\b",
            )
        });
        if text.iter().take(SAMPLE).any(|&byte| byte == 0) {
            Self::Binary
        } else if IMPORT.is_match(text) {
            Self::Python
        } else if contains(text, JSON_ARGS) {
            Self::InText
        } else if contains(text, "WANT_JSON") {
            Self::Json
        } else {
            Self::Pairs
        }
    }
}

/// Whether the text has the word, other than to set it to false.
fn declares(text: &[u8], word: &[u8]) -> bool {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i-u)\b(supports_check_mode)\b(["']?\s*[=:]\s*["']?(?:false|no|0)\b)?"#));
    MENTION.captures_iter(text).any(|found| &found[1] == word && found.get(2).is_none())
}

fn contains(text: &[u8], word: &str) -> bool {
    memchr::memmem::find(text, word.as_bytes()).is_some()
}

fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("the patterns of this file are valid")
}

fn text_of(path: &Path) -> Result<String> {
    path.to_str().map(String::from).with_context(|| format!("{} is not UTF-8", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_says_how_it_takes_its_arguments() {
        assert_eq!(Style::of(b"#!/bin/sh\n. \"$1\""), Style::Pairs);
        assert_eq!(Style::of(b"#!/usr/bin/perl\n# WANT_JSON"), Style::Json);
        assert_eq!(Style::of(b"\x7fELF\x02\x01\x01\0"), Style::Binary);
        assert_eq!(Style::of(b"# WANT_JSON\nfrom ansible.module_utils.basic import AnsibleModule"), Style::Python);
        assert_eq!(Style::of(b"#!/bin/sh\n# unlike ansible.module_utils"), Style::Pairs);
    }

    #[test]
    fn check_mode_that_is_denied_is_not_declared() {
        let word = b"supports_check_mode";
        assert!(declares(b"AnsibleModule(spec, supports_check_mode=True)", word));
        assert!(!declares(b"AnsibleModule(spec, supports_check_mode = False)", word));
        assert!(!declares(b"# never_supports_check_mode, SUPPORTS_CHECK_MODE", word));
    }
}
