//! An INI file that is edited in place: comments, spacing and order stay as they are.

use kukla_model::Str;

#[derive(Clone, Debug)]
pub struct Style {
    pub separator: Str,
    pub prefix: Str,
    pub suffix: Str,
    pub indent: Str,
    /// By default, that of the section's least indented setting.
    pub indent_width: Option<usize>,
}

#[derive(Clone)]
pub struct Document {
    style: Style,
    /// The first has no name and no heading, and may have no lines.
    sections: Vec<Section>,
}

#[derive(Clone, Default)]
struct Section {
    name: String,
    /// With the heading, and without line ends.
    lines: Vec<String>,
}

impl Document {
    pub fn new(text: &str, style: Style) -> Self {
        let (mut sections, mut current) = (Vec::new(), Section::default());
        for line in text.split_terminator('\n') {
            let heading = line
                .trim()
                .strip_prefix(style.prefix.as_str())
                .and_then(|rest| rest.strip_suffix(style.suffix.as_str()));
            if let Some(name) = heading {
                sections.push(std::mem::replace(&mut current, Section { name: name.into(), lines: Vec::new() }));
            }
            current.lines.push(line.into());
        }
        sections.push(current);
        Self { style, sections }
    }

    pub fn text(&self) -> String {
        self.sections.iter().flat_map(|section| &section.lines).flat_map(|line| [line, "\n"]).collect()
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        let section = self.sections.iter().rfind(|known| known.name == section)?;
        section.lines.iter().rev().find_map(|line| self.style.value(line, key))
    }

    pub fn add_section(&mut self, name: &str) {
        if !self.has_section(name) {
            let gap = self.sections.iter().any(|section| !section.lines.is_empty()).then(String::new);
            let heading = format!("{}{name}{}", self.style.prefix, self.style.suffix);
            self.sections.push(Section { name: name.into(), lines: gap.into_iter().chain([heading]).collect() });
        }
    }

    /// A new setting goes below the same setting in a comment, or else before the blank lines that end its section.
    pub fn set(&mut self, section: &str, key: &str, value: &str) {
        self.add_section(section);
        let (style, has_others) = (&self.style, self.sections.len() > 1);
        let Some(Section { lines, .. }) = self.sections.iter_mut().rfind(|known| known.name == section) else { return };
        let mut is_set = false;
        for line in lines.iter_mut() {
            if let Some(old) = style.value(line, key) {
                line.replace_range(line.len() - old.len().., value);
                is_set = true;
            }
        }
        if is_set {
            return;
        }
        let indents =
            lines.iter().filter(|line| style.split(line).is_some()).map(|line| line.len() - line.trim_start().len());
        let indent = style.indent.repeat(style.indent_width.or(indents.min()).unwrap_or(0));
        let commented =
            lines.iter().position(|line| uncommented(line).and_then(|line| style.value(line, key)).is_some());
        let above = commented.or_else(|| lines.iter().rposition(|line| !line.trim().is_empty()));
        let gap = (lines.is_empty() && has_others).then(String::new);
        lines.insert(above.map_or(0, |above| above + 1), format!("{indent}{key}{}{value}", style.separator));
        lines.extend(gap);
    }

    /// A section that is left with nothing but its heading goes too.
    pub fn remove(&mut self, section: &str, key: &str) {
        let Some(Section { lines, .. }) = self.sections.iter_mut().rfind(|known| known.name == section) else { return };
        let before = lines.len();
        lines.retain(|line| self.style.value(line, key).is_none());
        if lines.len() == 1 && before > 1 && !section.is_empty() {
            lines.clear();
        }
    }
}

impl Style {
    /// The key and the value of a line that is a setting. The value runs to the end of the line.
    fn split<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        let line = Some(line.trim_start()).filter(|line| !line.starts_with(['#', ';']))?;
        let separator = Some(self.separator.trim()).filter(|separator| !separator.is_empty()).unwrap_or(" ");
        let (at, _) = line.match_indices(separator).find(|(at, _)| *at > 0)?;
        Some((line[..at].trim_end(), line[at + separator.len()..].trim_start_matches([' ', '\t'])))
    }

    fn value<'a>(&self, line: &'a str, key: &str) -> Option<&'a str> {
        self.split(line).filter(|(own, _)| *own == key).map(|(_, value)| value)
    }
}

fn uncommented(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix(['#', ';'])?.trim_start_matches(['#', ';']))
}
