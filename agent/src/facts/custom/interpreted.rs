//! Runs facts in kukla's own interpreter of Ruby.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use kukla_model::Value;
use kukla_model::settings::Dialect;
use kukla_model::versioncmp::compare_versions;
use kukla_ruby::interpreter::{Script, run_program};
use kukla_ruby::question::EnvironmentQuestion::{CompareVersions, Log, PuppetVersion, Setting};
use kukla_ruby::question::{LogLevel, Question};
use kukla_ruby::{Host, HostError};

use super::{Answer, FACTER, PROVIDED, Request, questions};

const OWN_PART: (&str, &str) = ("facter/interpreted", include_str!("../../../helper/facter/interpreted.rb"));

static SCRIPTS: LazyLock<Vec<Arc<Script>>> = LazyLock::new(|| {
    FACTER.into_iter().chain([OWN_PART]).map(|(name, source)| parse(&format!("/<kukla>/{name}.rb"), source)).collect()
});

/// The error says what only Ruby can run.
pub(super) fn resolve(request: Request) -> Result<Answer> {
    let argument = Value::hash_of([
        ("groups", serde_json::from_value(serde_json::to_value(request.groups)?)?),
        ("wanted", Value::array(request.wanted.iter().copied())),
        ("core", request.core.clone()),
        ("settled", request.settled.clone()),
        ("puppet", request.puppet.clone()),
    ]);
    let answer = run_program(&SCRIPTS, "Kukla::Collection", "resolve", &[argument], &mut Surroundings(request));
    let answer = answer.map_err(|failure| {
        let place = failure.inner.map(|place| format!(", at {place}")).unwrap_or_default();
        anyhow!("only Ruby can run {}{place}", failure.fault)
    })?;
    Ok(serde_json::from_value(serde_json::to_value(answer)?)?)
}

fn parse(path: &str, source: &str) -> Arc<Script> {
    Script::parse(path, source, Dialect::Seven).into()
}

struct Surroundings<'a>(Request<'a>);

impl Host for Surroundings<'_> {
    fn variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn template_variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        let about = |topic| self.0.puppet.get(topic);
        let answer = match question {
            Question::Environment(PuppetVersion) => about("version").cloned(),
            Question::Environment(Setting { name }) => {
                Some(Value::array(about("settings").and_then(|it| it.get(&name)).cloned()))
            }
            Question::Environment(CompareVersions { left, right }) => {
                Some((compare_versions(&left, &right) as i64).into())
            }
            Question::Environment(Log { level: LogLevel::Debug, .. }) => Some(Value::Undef),
            _ => None,
        };
        answer.ok_or_else(|| "this call of Puppet's".into())
    }

    fn find_script(&mut self, file: &str) -> Option<Arc<Script>> {
        let name = file.trim_end_matches(".rb");
        if PROVIDED.contains(&name) {
            return None;
        }
        let mut places = self.0.libraries.iter().map(|library| library.join(file));
        match places.find(|path| path.is_file()) {
            Some(path) => {
                Some(parse(std::path::absolute(&path).ok()?.to_str()?, &std::fs::read_to_string(&path).ok()?))
            }
            // The interpreter would take it for granted that Puppet has such a file.
            None if ["puppet", "facter"].iter().any(|own| Path::new(name).starts_with(own)) => {
                Some(parse(&format!("/{file}"), "Kukla.lack('this part of Puppet or Facter')"))
            }
            None => None,
        }
    }

    fn tell_program(&mut self, question: &str, subject: &Value) -> Result<Value, String> {
        match (question, subject.as_str()) {
            ("lack", Some(what)) => Err(what.into()),
            _ => questions::answer(question, subject).ok_or_else(|| format!("this use of `{question}`")),
        }
    }
}
