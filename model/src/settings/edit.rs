//! Changes one setting in the text of `puppet.conf`, and leaves every other line as it is.

use super::file::{self, Entry};

/// The text with the setting at `value`, or without it. The error is a line of the text and what is wrong there.
pub fn with_setting(text: &str, section: &str, name: &str, value: Option<&str>) -> Result<String, (usize, String)> {
    let entries = file::parse(text)?;
    let section = section_in_use(&entries, section);
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    let in_section: Vec<_> = entries.iter().filter(|entry| entry.section == section).collect();
    let old: Vec<_> = in_section.iter().filter(|entry| entry.name == name).map(|entry| entry.line - 1).collect();
    let indent = old.first().map_or("", |&index| lines[index].trim_end_matches(lines[index].trim_start())).to_owned();
    for &index in old.iter().rev() {
        lines.remove(index);
    }
    if let Some(value) = value {
        let header = format!("[{section}]");
        let after_header = || Some(lines.iter().position(|line| line.trim() == header)? + 1);
        let place = old.first().copied().or(in_section.last().map(|entry| entry.line)).or_else(after_header);
        if place.is_none() {
            lines.push(header);
        }
        lines.insert(place.unwrap_or(lines.len()), format!("{indent}{name} = {value}"));
    }
    Ok(lines.into_iter().map(|line| line + ending).collect())
}

/// A first line under `[server]` would make everything under `[master]` stop counting.
fn section_in_use<'a>(entries: &[Entry], section: &'a str) -> &'a str {
    let has = |section| entries.iter().any(|entry| entry.section == section);
    match section {
        "server" | "master" if has("master") && !has("server") => "master",
        "master" => "server",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_setting_changes() {
        let text = "# ours\r\na = 1\r\n[agent]\r\n  a = 2\r\nb = 3\r\na = 4\r\n\r\n[user]\r\n[master]\r\nc = 5";
        let edited = |section, name, value| with_setting(text, section, name, value).unwrap().replace("\r\n", "|");
        assert_eq!(edited("agent", "a", Some("x")), "# ours|a = 1|[agent]|  a = x|b = 3||[user]|[master]|c = 5|");
        assert_eq!(edited("agent", "a", None), "# ours|a = 1|[agent]|b = 3||[user]|[master]|c = 5|");
        assert!(edited("main", "d", Some("x")).starts_with("# ours|a = 1|d = x|[agent]|"));
        assert!(edited("user", "d", Some("x")).ends_with("[user]|d = x|[master]|c = 5|"));
        assert!(edited("server", "d", Some("x")).ends_with("[master]|c = 5|d = x|"));
        assert_eq!(with_setting("", "master", "a", Some("1")).unwrap(), "[server]\na = 1\n");
    }
}
