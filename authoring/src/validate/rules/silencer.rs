//! A comment or a line of `.kuklaignore` names no rule that exists.

use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::source::{Source, Span};

use super::Rule;
use crate::validate::check::Check;
use crate::validate::silence::{MARK, named_in, unknown_rule};
use crate::validate::survey::Content;

pub const RULE: Rule =
    Rule { file, ..Rule::new("silencer", "A comment or a line of `.kuklaignore` names no rule that exists.") };

fn file(check: &mut Check) {
    let source = &check.file.source;
    for (start, _) in source.text.match_indices(MARK) {
        let number = source.line(start as u32);
        let line = check.text(source.line_span(number));
        let mut faults: Vec<_> = named_in(line).filter_map(unknown_rule).collect();
        if named_in(line).next().is_none() && line.contains('#') {
            faults.push(Error::new(format!("`{MARK}` needs the name of a rule")));
        }
        // Data holds secrets, so its lines are not shown.
        let place = match check.file.content {
            Content::Data(_) => {
                let blank = "\n".repeat(number as usize - 1);
                Source::new(source.path.clone(), blank.clone() + MARK).at(Span::new(blank.len(), blank.len()))
            }
            _ => source.at(Span { start: start as u32, end: source.line_span(number).end }),
        };
        for fault in faults {
            check.report(Severity::Warning, fault.at(place.clone()));
        }
    }
}
