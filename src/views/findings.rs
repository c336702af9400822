//! What `validate` found, for people and for code hosts.

use kukla_authoring::validate::{Finding, Name, RULES, Report};
use kukla_compiler::error::Severity;
use kukla_preview::text::count;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn summary(report: &Report) -> String {
    format!("checked {}: {}", count(report.files, "file"), tally(&report.findings))
}

pub fn left_out(findings: &[Finding]) -> String {
    format!("third-party code that this site does not reach has {}; `--all` shows them", tally(findings))
}

fn tally(findings: &[Finding]) -> String {
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    format!("{}, {}", count(errors, "error"), count(findings.len() - errors, "warning"))
}

pub fn map(names: &[Name]) -> String {
    let width = names.iter().map(|named| named.name.len()).max().unwrap_or_default().min(80);
    let line = |Name { kind, name, file, line }: &Name| format!("{kind:8} {:width$}  {file}:{line}", name.as_str());
    names.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A line that GitHub Actions reads as a workflow command.
pub fn annotation(finding: &Finding) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let place = finding.position().map(|(file, line, column)| {
        format!("file={},line={line},col={column},", escape(file).replace(':', "%3A").replace(',', "%2C"))
    });
    format!("::{} {}title={}::{}\n", finding.level(), place.unwrap_or_default(), finding.rule, escape(&text(finding)))
}

pub fn sarif(findings: &[Finding]) -> Value {
    let rules = RULES.iter().map(|rule| json!({ "id": rule.id, "shortDescription": { "text": rule.summary } }));
    let driver = json!({ "name": "kukla", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules) });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.iter().map(sarif_result)),
        }],
    })
}

fn sarif_result(finding: &Finding) -> Value {
    let location = finding.position().map(|(file, line, column)| {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        json!({ "physicalLocation": {
            "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED_IN_URI)) },
            "region": { "startLine": line, "startColumn": column },
        }})
    });
    json!({
        "ruleId": finding.rule,
        "level": finding.level(),
        "message": { "text": text(finding) },
        "locations": Value::from_iter(location),
    })
}

/// All that a finding says, without its source lines.
fn text(Finding { diagnostic, .. }: &Finding) -> String {
    let related = diagnostic.related.iter().map(|(location, label)| format!("{label}: {location}"));
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    let lines = [diagnostic.message.clone()].into_iter().chain(related).chain(diagnostic.notes.clone()).chain(help);
    lines.collect::<Vec<_>>().join("\n")
}
