//! `generate`, and the outputs that `pure_commands` lets it keep.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use kukla_model::checksum::Kind;
use kukla_ruby::format;
use kukla_system::command::{Command, MAX_OUTPUT};
use kukla_system::disk;

use super::legacy_argument;
use crate::functions::prelude::*;
use crate::profile::Category;

const KEPT_OUTPUTS: &str = "pure_commands/v1";

builtins!(
    /// Runs a program on the compiling machine, in its own directory and with no shell, and gives its output.
    #[example("generate('/bin/echo', '-n', 'a', 1)", "'a 1'")]
    fn generate(evaluator: &mut Evaluator, program: &str, arguments: Rest<&Value>) -> Result<Value> {
        let words = arguments.iter().flat_map(Value::flattened).map(|word| format::to_s(&legacy_argument(word)));
        output(evaluator, program, words)
    }
);

pub fn output(
    evaluator: &mut Evaluator,
    program: &str,
    arguments: impl Iterator<Item = kukla_model::Str>,
) -> Result<Value> {
    let words: Vec<_> = [program.into()].into_iter().chain(arguments).collect();
    for word in &words {
        evaluator.environment().note_unseen_read(word);
    }
    let replayed = evaluator.ruby.commands.replay(&words);
    let outcome = replayed.unwrap_or_else(|| new_output(evaluator, program, &words[1..]));
    evaluator.ruby.commands.note(words, &outcome);
    outcome
}

fn new_output(evaluator: &mut Evaluator, program: &str, arguments: &[kukla_model::Str]) -> Result<Value> {
    let is_plain = program.chars().all(|c| c.is_ascii_alphanumeric() || "-/_.+".contains(c));
    if !program.starts_with('/') || !is_plain || program.contains("..") {
        bail!("`generate` needs an absolute path of letters, digits and `-_.+`, without `..`");
    }
    let directory = Path::new(program).parent().map(Path::to_owned);
    let command = Command { directory, merge_output: true, ..Command::new([program]).args(arguments.iter().cloned()) };
    let settings = evaluator.environment().settings();
    let is_pure = settings.pure_commands.iter().any(|pure| pure == program);
    let Some(kept) = is_pure.then(|| KeptOutput::of(program, &command, &settings.vardir)).flatten() else {
        return evaluator.timed(Category::Command, program, |_| run(program, &command)).map(Value::from);
    };
    if let Some(text) = kept.read() {
        return Ok(text.into());
    }
    let text = evaluator.timed(Category::PureCommand, program, |_| run(program, &command))?;
    kept.write(&text);
    Ok(text.into())
}

fn run(program: &str, command: &Command) -> Result<String> {
    let output = command.output().map_err(|error| Error::new(format!("{error:#}")))?;
    if output.stdout.len() >= MAX_OUTPUT {
        bail!("{program} printed more than {} MiB", MAX_OUTPUT >> 20);
    }
    if output.code != 0 {
        bail!("{program} failed with exit code {}: {}", output.code, output.complaint());
    }
    Ok(output.text())
}

/// A file for one version of a program and one list of arguments. Each day has a folder, so none grows for ever.
struct KeptOutput {
    days: PathBuf,
    today: PathBuf,
    name: String,
}

impl KeptOutput {
    fn of(program: &str, command: &Command, vardir: &Path) -> Option<Self> {
        let file = fs::metadata(program).ok()?;
        let call = serde_json::to_vec(&(&command.words, file.ino(), file.ctime(), file.ctime_nsec())).ok()?;
        let days = vardir.join(KEPT_OUTPUTS);
        let today = days.join(Timestamp::now().strftime("%F").to_string());
        Some(Self { days, today, name: Kind::Sha256.of_content(&call[..]).ok()? })
    }

    /// As JSON, a file that a power cut has shortened is not taken for an output.
    fn read(&self) -> Option<String> {
        serde_json::from_slice(&fs::read(self.today.join(&self.name)).ok()?).ok()
    }

    fn write(&self, text: &str) {
        let json = serde_json::Value::from(text).to_string();
        if let Err(error) = disk::write_unsynced(&self.today.join(&self.name), json, disk::PRIVATE) {
            tracing::warn!("the output of a pure command cannot be kept: {error:#}");
        }
        for day in disk::list(&self.days).iter().flatten().filter(|day| **day != self.today) {
            // Another compile may be removing it too.
            let _ = fs::remove_dir_all(day);
        }
    }
}
