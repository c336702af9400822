//! The commands that the manual shows.

use std::path::Path;
use std::process::Command;

use crate::support::{Run, Site, kukla, require};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(PROJECT).join(name)).unwrap()
}

/// The arguments of kukla in a line of shell, if it starts kukla.
fn arguments(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line.trim().trim_start_matches("$ ").trim_end_matches('\\'))?;
    let mut words = words.into_iter().skip_while(|word| ["sudo", "-u", "puppet"].contains(&word.as_str()));
    (words.next()? == "kukla")
        .then(|| words.take_while(|word| !["|", ">", "<", "&&", "--"].contains(&word.as_str())).collect())
}

#[test]
fn every_command_of_the_manual_has_arguments_that_kukla_takes() {
    let mut count = 0;
    for entry in std::fs::read_dir(Path::new(PROJECT).join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with("commands.md") {
            continue;
        }
        let text = std::fs::read_to_string(path).unwrap();
        let mut is_fenced = false;
        for line in text.lines() {
            is_fenced ^= line.trim().starts_with("```");
            let Some(arguments) = arguments(line).filter(|_| is_fenced || line.starts_with("    ")) else { continue };
            // Help ends the parsing, so it is only reached past good arguments.
            let outcome = kukla(&[]).args(arguments).arg("--help").run();
            assert_eq!(outcome.code, Some(0), "{line}\n{}", outcome.stderr);
            count += 1;
        }
    }
    assert!(count > 50, "only {count} commands were found");
}

fn copy_of(fixture: &str) -> Site {
    let site = Site::new(&[]);
    Command::new("cp").args(["-R", &format!("{PROJECT}/fixtures/{fixture}/.")]).arg(site.root()).run().exits(0);
    site
}

/// Runs each of a page's transcripts. A line of three dots stands for any lines, and the notice of the dialect is left out.
fn assert_transcripts_hold(name: &str, site: &Site, flags: &[&str]) {
    let text = page(name);
    let transcripts: Vec<_> =
        text.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!transcripts.is_empty());
    for transcript in transcripts {
        let (line, expected) = transcript.split_once('\n').unwrap();
        let mut running = kukla(&[]).args(arguments(line).unwrap()).args(flags).current_dir(site.root()).start();
        running.wait();
        let said: String =
            running.log().split_inclusive('\n').filter(|line| !line.contains("the dialect is")).collect();
        match expected.split_once("\n...\n") {
            Some((start, end)) => assert!(said.starts_with(start) && said.ends_with(end), "{line}\n{said}"),
            None => assert_eq!(said, expected, "{line}"),
        }
    }
}

#[test]
fn the_previews_print_what_the_manual_shows() {
    assert_transcripts_hold("docs/preview.md", &copy_of("shop"), &["--confdir", ".", "--facts", "facts"]);
}

#[test]
fn validate_prints_what_the_manual_shows() {
    assert_transcripts_hold("docs/validate.md", &copy_of("faulty"), &[]);
}

#[test]
fn diff_prints_what_the_manual_shows() {
    require("git");
    let (site, data) = (copy_of("shop"), "environments/production/data/role/web.yaml");
    crate::preview::commit(&site, ".");
    site.write(data, &site.read(data).replace("workers: 4", "workers: 8"));
    assert_transcripts_hold("docs/diff.md", &site, &[]);
}

#[test]
fn the_first_site_compiles_as_the_manual_says() {
    let (site, text) = (Site::new(&[]), page("docs/getting-started.md"));
    let section = text.split("## ").find(|section| section.starts_with("A first site")).unwrap();
    let run = |arguments| kukla(&[]).args::<Vec<_>, _>(arguments).current_dir(site.root()).run().exits(0);
    let mut outcomes: Vec<_> = section.lines().filter_map(arguments).map(run).collect();
    outcomes.pop().unwrap().says("File[/var/tmp/kukla-starter/motd]");
}
