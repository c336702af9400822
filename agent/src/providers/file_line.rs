//! stdlib's `file_line`: one line in a file that is otherwise left alone.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kukla_model::Str;
use kukla_model::regex::Regex;
use kukla_model::schema::stand_in::FILE_LINE;

use super::{Attributes, Prepared, Type, behaviour_of, presence};
use crate::disk::{self, Permissions};
use crate::transaction::{AutomaticEdge, Identity, Index, Property, Provider, Refusal, System};

pub static TYPE: Type = Type {
    name: "File_line",
    summary: "Adds, replaces or removes a line in a file. From stdlib.",
    attributes: "ensure after append_on_no_match encoding line match match_for_absence multiple path replace \
                 replace_all_matches_not_matching_line",
    providers: &["ruby"],
    prepare,
    instances: None,
};

struct FileLine {
    name: Str,
    path: Str,
    is_wanted: bool,
    line: Option<Str>,
    pattern: Option<Str>,
    after: Option<Str>,
    match_for_absence: bool,
    multiple: bool,
    replace: bool,
    replace_all: bool,
    append: bool,
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    behaviour_of(&FILE_LINE, system)?;
    match attributes.text("encoding").filter(|name| !name.eq_ignore_ascii_case("utf-8")) {
        Some(name) => Err(Refusal::Unsupported(format!("the encoding `{name}` of `file_line` is not native"))),
        None => Ok(Box::new(FileLine::new(attributes)?)),
    }
}

impl FileLine {
    fn new(attributes: Attributes) -> Result<Self> {
        let own = Self {
            name: attributes.name("name"),
            path: attributes.absolute_path("path")?.context("`path` must be set")?,
            is_wanted: attributes.presence(&[])? != Some("absent"),
            line: attributes.text("line"),
            pattern: attributes.text("match"),
            after: attributes.text("after"),
            match_for_absence: attributes.strict_flag("match_for_absence")?.unwrap_or(false),
            multiple: attributes.strict_flag("multiple")?.unwrap_or(false),
            replace: attributes.strict_flag("replace")?.unwrap_or(true),
            replace_all: attributes.strict_flag("replace_all_matches_not_matching_line")?.unwrap_or(false),
            append: attributes.strict_flag("append_on_no_match")?.unwrap_or(true),
        };
        let is_limited = !own.replace || attributes.strict_flag("multiple")? == Some(false);
        ensure!(
            !(own.replace_all && is_limited),
            "`replace_all_matches_not_matching_line` needs `multiple` and `replace`"
        );
        ensure!(
            own.line.is_some() || (!own.is_wanted && own.match_for_absence && own.pattern.is_some()),
            "`line` must be set"
        );
        Ok(own)
    }

    fn is_the_line(&self, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        self.line.as_ref().is_some_and(|own| own.as_bytes() == line.strip_suffix(b"\r").unwrap_or(line))
    }

    /// Which lines match, and how many of them count.
    fn matching(&self, pattern: Option<&Str>, lines: &[&[u8]]) -> Result<(Vec<bool>, usize)> {
        let regex = pattern.map(|pattern| Regex::new(pattern)).transpose()?;
        let matches =
            |line: &&[u8]| regex.as_ref().map_or(Ok(false), |regex| regex.is_match(&String::from_utf8_lossy(line)));
        let marks: Vec<bool> = lines.iter().map(matches).collect::<Result<_, _>>()?;
        let count = marks
            .iter()
            .zip(lines)
            .filter(|(is_match, line)| **is_match && !(self.replace_all && self.is_the_line(line)))
            .count();
        Ok((marks, count))
    }

    fn exists(&self, lines: &[&[u8]]) -> Result<bool> {
        let has_line = lines.iter().any(|line| self.is_the_line(line));
        let has_match = self.matching(self.pattern.as_ref(), lines)?.1 > 0;
        Ok(match (self.is_wanted, has_match) {
            _ if self.pattern.is_none() => has_line,
            (true, false) => has_line || !self.append,
            (true, true) => !self.replace_all && (has_line || !self.replace),
            (false, _) => has_line || (has_match && self.match_for_absence),
        })
    }

    /// The line replaces those that match; failing that it follows `after`; failing that it comes last.
    fn with_line(&self, lines: &[&[u8]]) -> Result<Vec<u8>> {
        let own = self.line.as_deref().unwrap_or_default().as_bytes();
        let (replaced, matches) = self.matching(self.pattern.as_ref(), lines)?;
        let (followed, places) = self.matching(self.after.as_ref(), lines)?;
        self.check_single(if self.pattern.is_some() { matches } else { places })?;
        let (mut result, mut is_placed) = (Vec::new(), matches > 0);
        for ((&line, is_replaced), is_followed) in lines.iter().zip(replaced).zip(followed) {
            push_line(&mut result, if is_replaced { own } else { line });
            if is_followed && (!is_placed || self.pattern.is_none()) {
                push_line(&mut result, own);
                is_placed = true;
            }
        }
        if !is_placed {
            push_line(&mut result, own);
        }
        Ok(result)
    }

    fn without_line(&self, lines: &[&[u8]]) -> Result<Vec<u8>> {
        let pattern = self.pattern.as_ref().filter(|_| self.match_for_absence);
        let (marks, count) = self.matching(pattern, lines)?;
        self.check_single(count)?;
        let stays =
            |(line, is_match): &(&&[u8], bool)| if pattern.is_some() { !is_match } else { !self.is_the_line(line) };
        Ok(lines.iter().zip(marks).filter(stays).flat_map(|(line, _)| line.iter().copied()).collect())
    }

    fn check_single(&self, count: usize) -> Result<()> {
        ensure!(count < 2 || self.multiple, "{count} lines of {} match, and `multiple` is not set", self.path);
        Ok(())
    }

    fn content(&self) -> Result<Option<Vec<u8>>> {
        disk::read_file(Path::new(self.path.as_str()))
    }
}

impl Provider for FileLine {
    /// A missing file is an error only when it comes to writing, since under noop its maker has not run.
    fn read(&mut self, _: &System) -> Result<Vec<Property>> {
        let exists = self.content()?.map(|content| self.exists(&split(&content))).transpose()?;
        Ok(vec![Property::new("ensure", exists.map_or("no file", presence), presence(self.is_wanted))])
    }

    fn write(&mut self, _: &Property, _: &System) -> Result<()> {
        let content = self.content()?.with_context(|| format!("{} does not exist", self.path))?;
        let new = if self.is_wanted { self.with_line(&split(&content)) } else { self.without_line(&split(&content)) }?;
        disk::rewrite_file(Path::new(self.path.as_str()), &new, Permissions::default())
    }

    fn name(&self) -> Option<Str> {
        Some("ruby".into())
    }

    fn identity(&self) -> Option<Identity> {
        Some(self.name.as_str().into())
    }

    fn automatic_edges(&self, _: &Index) -> Vec<AutomaticEdge> {
        vec![AutomaticEdge::require("File", &self.path)]
    }
}

fn split(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|&byte| byte == b'\n').collect()
}

fn push_line(content: &mut Vec<u8>, line: &[u8]) {
    content.extend_from_slice(line);
    content.extend((!line.ends_with(b"\n")).then_some(b'\n'));
}
