//! Turns a template into a Ruby script, as ERB does in trim mode `-`.
//!
//! The script has the same lines and separators as ERB's, since they decide what a `#` comment swallows and which
//! templates are valid. Only the text differs: it is kept aside, and the script names it by number.

use std::ops::Range;

use kukla_model::Str;
use kukla_model::settings::Dialect;

use super::Failure;

/// The local variable that holds the output.
pub const OUTPUT: &str = "_erbout";

/// The made-up method of the output that appends a numbered text.
pub const APPEND_TEXT: &str = "__text";

#[derive(Default)]
pub struct Script {
    pub code: String,
    pub texts: Vec<Str>,
    pub origins: Origins,
    /// The template may open with a comment that changes how Ruby reads it.
    pub has_magic_comment: bool,
    is_mid_line: bool,
}

/// Where the code of each tag is in the script, and where it starts in the template.
#[derive(Default)]
pub struct Origins(Vec<(Range<usize>, usize)>);

impl Origins {
    /// Turns an offset in the script into one in the template.
    pub fn place(&self, failure: Failure) -> Failure {
        Failure { offset: self.offset(failure.offset as u32), ..failure }
    }

    pub fn offset(&self, in_script: u32) -> usize {
        let at = in_script as usize;
        let tags = &self.0[..self.0.partition_point(|(code, _)| code.start <= at)];
        tags.last().map_or(0, |(code, origin)| origin + at.min(code.end) - code.start)
    }
}

pub fn split(template: &str, dialect: Dialect) -> Script {
    let mut script = Script::default();
    let is_three = dialect == Dialect::Three;
    // Puppet 3's templates see a local variable of the method that runs them.
    script.statement(&format!("{OUTPUT} = {}nil", if is_three { "result = " } else { "" }));
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("<%") {
        let kind = after.chars().next().filter(|c| "%=#-".contains(*c));
        rest = &after[usize::from(kind.is_some())..];
        text.push_str(if kind == Some('-') { without_indentation(before) } else { before });
        if kind == Some('%') {
            text.push_str("<%");
            continue;
        }
        script.text(&std::mem::take(&mut text));
        let origin = template.len() - rest.len();
        let (code, end) = read_code(&mut rest);
        match end {
            End::Missing => text = code,
            _ => script.tag(kind, &code, origin),
        }
        if end == End::Trimmed
            && let Some(next_line) = rest.strip_prefix('\n').or_else(|| rest.strip_prefix("\r\n").filter(|_| !is_three))
        {
            rest = next_line;
            script.end_line();
        }
    }
    script.text(&(text + rest));
    script.statement("nil");
    script
}

/// For `<%-`. ERB takes the place where the previous tag ended for the start of a line too.
fn without_indentation(text: &str) -> &str {
    Some(text.trim_end_matches([' ', '\t'])).filter(|kept| kept.is_empty() || kept.ends_with('\n')).unwrap_or(text)
}

#[derive(PartialEq, Eq)]
enum End {
    Plain,
    Trimmed,
    /// ERB prints the code of a tag that is never closed.
    Missing,
}

fn read_code(rest: &mut &str) -> (String, End) {
    let mut code = String::new();
    while let Some((before, after)) = rest.split_once("%>") {
        *rest = after;
        match (before.strip_suffix('%'), before.strip_suffix('-')) {
            (Some(before), _) => code.extend([before, "%>"]),
            (_, Some(before)) => return (code + before, End::Trimmed),
            _ => return (code + before, End::Plain),
        }
    }
    (code + std::mem::take(rest), End::Missing)
}

impl Script {
    fn statement(&mut self, code: &str) {
        if std::mem::replace(&mut self.is_mid_line, true) {
            self.code.push_str("; ");
        }
        self.code.push_str(code);
    }

    fn end_line(&mut self) {
        self.code.push('\n');
        self.is_mid_line = false;
    }

    fn text(&mut self, text: &str) {
        if !text.is_empty() {
            let newline = if text.contains('\n') { "\n" } else { "" };
            self.statement(&format!("{OUTPUT}.{APPEND_TEXT} {}{newline}", self.texts.len()));
            self.texts.push(text.into());
        }
    }

    fn tag(&mut self, kind: Option<char>, code: &str, origin: usize) {
        match kind {
            Some('#') => {
                let is_magic =
                    ["coding", "frozen_string_literal", "frozen-string-literal"].map(|word| code.contains(word));
                self.has_magic_comment |=
                    self.texts.is_empty() && self.origins.0.is_empty() && is_magic.contains(&true);
            }
            Some('=') => {
                self.statement(&format!("{OUTPUT}.<<(("));
                self.origins.0.push((self.code.len()..self.code.len() + code.len(), origin));
                self.code.extend([code, ").to_s)"]);
            }
            _ => {
                self.statement("");
                self.origins.0.push((self.code.len()..self.code.len() + code.len(), origin));
                self.code.push_str(code);
                self.is_mid_line = !code.ends_with('\n');
            }
        }
    }
}
