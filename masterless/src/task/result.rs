//! Reads what a task printed. Its result is a hash, and it has failed if that has `_error`.

use kukla_agent::push::{Answer, Execution};
use kukla_compiler::values::secrets::{HIDDEN, SecretTexts};
use kukla_system::command::Output;
use serde_json::{Map, Value as Json, json};

/// The kind that Bolt gives a failure that the task did not describe. Scripts that read results test for it.
const UNDESCRIBED: &str = "puppetlabs.tasks/task-error";

pub fn of(output: &Output, task: &str, secrets: Option<&SecretTexts>) -> Execution {
    let mut stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let mut result = Json::Object(hash(output, task));
    if let Some(secrets) = secrets {
        stderr = secrets.hide(&stderr);
        hide(&mut result, secrets);
        if let Some(sensitive) = result.get_mut("_sensitive") {
            *sensitive = HIDDEN.into();
        }
    }
    let message = result.get("_error").map(|error| &error["msg"]);
    let error = message.map(|message| message.as_str().map_or_else(|| message.to_string(), Into::into));
    Execution { exit_code: output.code, answer: Answer::Value(result), stderr, error }
}

fn hash(output: &Output, task: &str) -> Map<String, Json> {
    let undescribed = |message: String| {
        let details = json!({"exit_code": output.code});
        json!({"kind": UNDESCRIBED, "issue_code": "TASK_ERROR", "msg": message, "details": details})
    };
    let mut result = match str::from_utf8(&output.stdout) {
        Ok(text) => serde_json::from_str(text).unwrap_or_else(|_| Map::from_iter([("_output".into(), text.into())])),
        Err(_) => Map::from_iter([("_error".into(), undescribed("the task's output is not UTF-8 text".into()))]),
    };
    if output.code != 0 && result.get("_error").is_none_or(Json::is_null) {
        result.insert("_error".into(), undescribed(format!("the task exited with {}", output.code)));
    }
    match result.get_mut("_error") {
        Some(Json::Object(error)) if error.contains_key("msg") => {
            error.entry("kind").or_insert("bolt/error".into());
            error.entry("details").or_insert(json!({}));
        }
        Some(other) => {
            let message = format!("the task `{task}` gave an `_error` that is not an object with a `msg`");
            *other = json!({"kind": "bolt/invalid-task-error", "msg": message, "details": {"original_error": other}});
        }
        None => {}
    }
    result
}

fn hide(value: &mut Json, secrets: &SecretTexts) {
    match value {
        Json::String(text) => *text = secrets.hide(text),
        Json::Number(number) if secrets.hide(&number.to_string()) == HIDDEN => *value = HIDDEN.into(),
        Json::Array(items) => items.iter_mut().for_each(|item| hide(item, secrets)),
        Json::Object(entries) => {
            for (key, mut item) in std::mem::take(entries) {
                hide(&mut item, secrets);
                entries.insert(secrets.hide(&key), item);
            }
        }
        _ => {}
    }
}
