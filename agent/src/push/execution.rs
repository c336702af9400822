//! What a command or a task did on a host.

use anyhow::Result;

use serde::Serialize;

use super::{Call, Host, Transport, execute};

#[derive(Debug, Serialize)]
pub struct Execution {
    pub exit_code: i32,
    #[serde(flatten)]
    pub answer: Answer,
    pub stderr: String,
    /// Why it counts as failed.
    #[serde(skip)]
    pub error: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// A command's.
    Stdout(String),
    /// A task's, which is a hash.
    Value(serde_json::Value),
}

impl Execution {
    /// Runs a line with the host's `/bin/sh`.
    pub fn of_command(transport: &Transport, host: &Host, line: &str) -> Result<Self> {
        let call = Call { words: ["/bin/sh", "-c", line].map(Into::into).into(), ..Call::default() };
        let output = execute(transport, host, &[], |_| Ok(call))?;
        Ok(Self {
            exit_code: output.code,
            answer: Answer::Stdout(output.text()),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            error: (output.code != 0).then(|| format!("the command exited with {}", output.code)),
        })
    }
}
