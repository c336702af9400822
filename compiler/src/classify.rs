//! Classifies a node and chooses its environment, for the master and every command.

use std::time::Duration;

use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value, yaml};
use kukla_system::command::Command;

use crate::node::Node;
use crate::{Error, Result, bail};

const TIMEOUT: Duration = Duration::from_secs(120);

/// The environment that a node is to get if the classifier names none.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// The classifier outranks it, as it does for whatever changes a machine.
    Preferred(&'a str),
    /// It outranks the classifier, for a person who asks what a node would get there.
    Required(&'a str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classification {
    pub environment: Str,
    pub classes: Map<Str, Map<Str, Value>>,
    pub parameters: Map<Str, Value>,
}

/// Chooses a node's environment. Where `node_terminus = exec`, `external_nodes` has a say, and may add classes.
pub fn classify(settings: &Settings, name: &str, wanted: Wanted) -> Result<Classification> {
    let (Wanted::Preferred(environment) | Wanted::Required(environment)) = wanted;
    if !settings.has_classifier() {
        return Ok(Classification { environment: environment.into(), ..Classification::default() });
    }
    let answer = ask(&settings.external_nodes, name).and_then(|answer| Classification::parse(&answer, environment));
    let classification = answer.map_err(|error| Error::new(format!("could not classify {name}: {error}")))?;
    Ok(match wanted {
        Wanted::Preferred(_) => classification,
        Wanted::Required(_) => Classification { environment: environment.into(), ..classification },
    })
}

/// The command is split at spaces and meets no shell, as in Puppet.
fn ask(command: &str, name: &str) -> Result<String> {
    if !command.starts_with('/') {
        bail!("`node_terminus = exec` needs `external_nodes` to be a command with an absolute path");
    }
    if name.starts_with('-') {
        bail!("the classifier would take that name for an option");
    }
    let program = Command::in_user_locale(command.split_whitespace().chain([name]));
    let output = Command { timeout: Some(TIMEOUT), ..program }.output().map_err(|it| Error::new(format!("{it:#}")))?;
    if output.code != 0 {
        // This error goes to the node, which must see neither the command's arguments nor what it printed.
        tracing::error!(node = name, "the classifier said: {}", String::from_utf8_lossy(&output.stderr).trim());
        bail!("the external node classifier returned {}", output.code);
    }
    Ok(output.text())
}

impl Classification {
    /// Gives a node its classes and parameters.
    pub fn apply(self, node: Node) -> Node {
        Node { classes: self.classes, parameters: self.parameters, ..node }
    }

    fn parse(text: &str, default_environment: &str) -> Result<Self> {
        if text.trim().is_empty() {
            bail!("the external node classifier printed nothing, which means that it does not know the node");
        }
        let answer = yaml::load(text).map_err(|error| Error::new(format!("the answer is not YAML: {error}")))?;
        let answer = entries(&answer, "the answer")?;
        let field = |name| answer.get(name).filter(|value: &&Value| value.is_truthy()).unwrap_or(&Value::Undef);
        let mut parameters = entries(field("parameters"), "`parameters`")?;
        parameters.shift_remove("environment");
        let environment = match field("environment") {
            Value::Undef => default_environment.into(),
            name => text_of(name, "`environment`")?,
        };
        Ok(Self { environment, classes: classes(field("classes"))?, parameters })
    }
}

fn classes(listed: &Value) -> Result<Map<Str, Map<Str, Value>>> {
    match listed {
        Value::Undef | Value::Hash(_) => {
            let with_parameters = |(name, given): (Str, Value)| {
                let given = entries(&given, &format!("the parameters of class `{name}`"))?;
                Ok((name, given))
            };
            entries(listed, "`classes`")?.into_iter().map(with_parameters).collect()
        }
        names => names.flattened().map(|name| Ok((text_of(name, "a class's name")?, Map::default()))).collect(),
    }
}

fn entries(value: &Value, what: &str) -> Result<Map<Str, Value>> {
    match value {
        Value::Undef => Ok(Map::default()),
        Value::Hash(hash) => hash.iter().map(|(key, value)| Ok((text_of(key, "a key")?, value.clone()))).collect(),
        other => bail!("{what} must be a Hash, not {}", other.type_name()),
    }
}

fn text_of(value: &Value, what: &str) -> Result<Str> {
    let text = value.as_str().map(Str::from);
    text.ok_or_else(|| Error::new(format!("{what} must be a String, not {}", value.type_name())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_a_list_or_a_hash_of_parameters() {
        let listed =
            Classification::parse("classes: [ntp, ssh]\nenvironment: test\nparameters: ~", "production").unwrap();
        assert_eq!(listed.classes.keys().collect::<Vec<_>>(), ["ntp", "ssh"]);
        assert_eq!(listed.environment, "test");
        let text = ":classes:\n  ntp: {servers: [a]}\n  ssh:\nparameters: {rack: 4, environment: other}";
        let detailed = Classification::parse(text, "production").unwrap();
        assert_eq!(detailed.classes["ntp"]["servers"], Value::array(["a"]));
        assert!(detailed.classes["ssh"].is_empty());
        assert_eq!(detailed.parameters.into_iter().collect::<Vec<_>>(), [("rack".into(), 4.into())]);
    }

    #[test]
    fn an_answer_of_the_wrong_shape_is_an_error() {
        for (text, expected) in [
            (" \n", "printed nothing"),
            ("[ntp]", "the answer must be a Hash, not Array"),
            ("classes: {ntp: [a]}", "the parameters of class `ntp` must be a Hash"),
            ("classes: [1]", "a class's name must be a String"),
        ] {
            assert!(Classification::parse(text, "production").unwrap_err().message.contains(expected), "{text}");
        }
    }
}
