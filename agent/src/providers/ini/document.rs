//! An INI file that is edited in place: comments, spacing and order stay as they are.

use kukla_model::Str;
use kukla_model::schema::stand_in::Inifile;

#[derive(Clone, Debug)]
pub struct Style {
    pub release: Inifile,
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

    /// Of a key that is repeated, only the last value counts unless the module knows of several.
    pub fn get(&self, section: &str, key: &str) -> Vec<&str> {
        let lines = self.sections.iter().rfind(|known| known.name == section).into_iter().flat_map(|it| &it.lines);
        let mut values = lines.filter_map(|line| self.style.value(line, key));
        if self.style.release == Inifile::RepeatsKeys {
            values.collect()
        } else {
            values.next_back().into_iter().collect()
        }
    }

    pub fn add_section(&mut self, name: &str) {
        if !self.has_section(name) {
            let gap = self.sections.iter().any(|section| !section.lines.is_empty()).then(String::new);
            let heading = format!("{}{name}{}", self.style.prefix, self.style.suffix);
            self.sections.push(Section { name: name.into(), lines: gap.into_iter().chain([heading]).collect() });
        }
    }

    /// A new setting goes below the same setting in a comment, or else before the blank lines that end its section.
    pub fn set(&mut self, section: &str, key: &str, values: &[Str]) {
        self.add_section(section);
        let (style, has_others) = (&self.style, self.sections.len() > 1);
        let Some(Section { lines, .. }) = self.sections.iter_mut().rfind(|known| known.name == section) else { return };
        let blank = [Str::new()];
        let values = if values.is_empty() && style.release != Inifile::RepeatsKeys { &blank } else { values };
        if let Some(last) = lines.iter().rposition(|line| style.value(line, key).is_some()) {
            let mut changed = Vec::new();
            for (position, line) in lines.drain(..).enumerate() {
                match style.value(&line, key).map(|old| &line[..line.len() - old.len()]) {
                    None => changed.push(line),
                    Some(_) if position < last && style.release == Inifile::RepeatsKeys => {}
                    Some(start) => changed.extend(values.iter().map(|value| format!("{start}{value}"))),
                }
            }
            *lines = changed;
            return;
        }
        let indents =
            lines.iter().filter(|line| style.split(line).is_some()).map(|line| line.len() - line.trim_start().len());
        let indent = style.indent.repeat(style.indent_width.or(indents.min()).unwrap_or(0));
        let commented =
            lines.iter().position(|line| uncommented(line).and_then(|line| style.value(line, key)).is_some());
        let above = commented.or_else(|| lines.iter().rposition(|line| !line.trim().is_empty()));
        let gap = (lines.is_empty() && has_others).then(String::new);
        let place = above.map_or(0, |above| above + 1);
        lines.splice(place..place, values.iter().map(|value| format!("{indent}{key}{}{value}", style.separator)));
        lines.extend(gap);
    }

    pub fn remove(&mut self, section: &str, key: &str) {
        let Some(Section { lines, .. }) = self.sections.iter_mut().rfind(|known| known.name == section) else { return };
        let before = lines.len();
        lines.retain(|line| self.style.value(line, key).is_none());
        let goes_too = match self.style.release {
            Inifile::RemovesBareSections => lines.len() == 1,
            Inifile::RemovesBlankSections => lines.iter().skip(1).all(String::is_empty),
            Inifile::KeepsSections | Inifile::RepeatsKeys => false,
        };
        if goes_too && lines.len() < before && !section.is_empty() {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn document(release: Inifile, text: &str) -> Document {
        let [separator, prefix, suffix, indent] = [" = ", "[", "]", " "].map(Str::from);
        Document::new(text, Style { release, separator, prefix, suffix, indent, indent_width: None })
    }

    #[test]
    fn the_release_decides_whether_an_emptied_section_stays() {
        for (release, left) in [
            (Inifile::RemovesBareSections, "[a]\n\n"),
            (Inifile::RemovesBlankSections, ""),
            (Inifile::KeepsSections, "[a]\n\n[b]\n"),
        ] {
            let mut file = document(release, "[a]\nx=1\n\n[b]\nx=1\n");
            file.remove("a", "x");
            file.remove("b", "x");
            assert_eq!(file.text(), left);
        }
    }

    #[test]
    fn repeated_keys_are_gathered_where_the_last_one_was() {
        let mut file = document(Inifile::RepeatsKeys, "[a]\nx = 1\ny=2\nx=3\n");
        assert_eq!(file.get("a", "x"), ["1", "3"]);
        file.set("a", "x", &["4".into(), "5".into()]);
        assert_eq!(file.text(), "[a]\ny=2\nx=4\nx=5\n");
    }
}
