//! Generates the reference of settings and of commands.

use kukla_model::settings::{DECLARATIONS, Declaration, REFUSED_IN_3, unsupported, unused, unused_in_3};

use crate::support::{Run, assert_page_is_current, kukla};

const GENERATED: &str = "<!-- Generated from the code by `KUKLA_UPDATE_DOCS=1 cargo test page_is_current`. -->";

fn row(setting: &Declaration) -> String {
    let default = match setting.default {
        text if text.is_empty() || setting.is_computed() => text.to_owned(),
        text => format!("`{text}`"),
    };
    format!("| `{}` | {} | {default} | {} |\n", setting.name, setting.kind, setting.description.trim())
}

#[test]
fn the_settings_page_is_current() {
    let mut page = format!("{GENERATED}\n\n{}", include_str!("reference/settings.md"));
    for group in DECLARATIONS.chunk_by(|a, b| a.group == b.group) {
        page +=
            &format!("\n## {}\n\n| Setting | Value | Default | Meaning |\n| --- | --- | --- | --- |\n", group[0].group);
        page.extend(group.iter().map(row));
    }
    page += "\n## Settings that are refused\n\nAny other value would change a result, and is an error.\n\n";
    page += "| Setting | Accepted value |\n| --- | --- |\n";
    page.extend(unsupported().map(|(name, value)| match value {
        "" => format!("| `{name}` | empty |\n"),
        value => format!("| `{name}` | `{value}` |\n"),
    }));
    page.extend(REFUSED_IN_3.iter().map(|(name, value)| format!("| `{name}`, in dialect 3 | `{value}` |\n")));
    page += "\nA master passes over `default_schedules`, `ignoremissingtypes`, `ordering`, `pluginfactsource` and \
             `pluginsource`, which are for agents,\nand a `facts_terminus` that names a store.\n";
    let mut names: Vec<_> =
        unused().map(|(name, _)| name).chain(unused_in_3()).map(|name| format!("`{name}`")).collect();
    names.sort();
    let lines: Vec<_> = names.chunks(5).map(|line| line.join(", ")).collect();
    page +=
        &format!("\n## Settings that do nothing\n\nThese are accepted without a warning:\n{}.\n", lines.join(",\n"));
    assert_page_is_current("settings.md", &page);
}

/// The help of a command, then that of each command inside it.
fn describe(words: &[&str], page: &mut String) {
    let help = kukla(words).arg("-h").run().exits(0).stdout;
    let is_shared = |line: &&str| {
        ["-v, --verbose", "-d, --debug", "-h, --help", "Every setting"]
            .iter()
            .any(|start| line.trim().starts_with(start))
    };
    let own: Vec<_> = help.lines().filter(|line| words.is_empty() || !is_shared(line)).map(str::trim_end).collect();
    let text = own.join("\n");
    *page += &format!(
        "\n## {}\n\n```text\n{}\n```\n",
        [&["kukla"], words].concat().join(" "),
        text.trim().trim_end_matches("Options:").trim()
    );
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for name in listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help") {
        describe(&[words, &[name]].concat(), page);
    }
}

#[test]
fn the_commands_page_is_current() {
    let mut page = format!(
        "{GENERATED}\n\n# Commands\n\nResults go to standard output, and everything else to standard error. Wrong input exits 1.\n\
         Every command takes `--verbose`, `--debug` and any [setting](settings.md) as a flag.\n"
    );
    describe(&[], &mut page);
    assert_page_is_current("commands.md", &page);
}
