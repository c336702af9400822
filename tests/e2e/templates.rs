//! ERB templates: which stay in process, and what the others say.

use std::path::PathBuf;

use kukla_ruby::interpreter::Template;

use crate::support::{Run, Site, real_modules, require};

fn site(template: &str) -> Site {
    Site::for_puppet_7(&[
        ("manifests/site.pp", "$port = 80\nnotify { 'm': message => template('app/t.erb') }"),
        ("modules/app/templates/t.erb", template),
    ])
}

#[test]
fn nearly_all_templates_of_real_modules_stay_in_process() {
    let modules = real_modules();
    let files = walkdir::WalkDir::new(modules).follow_links(true).into_iter().map(|entry| entry.unwrap().into_path());
    let templates: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "erb")).collect();
    let refusal = |path: &PathBuf| {
        let failure =
            Template::parse(&std::fs::read_to_string(path).unwrap(), kukla_model::settings::Dialect::Seven).err()?;
        Some(format!("{}: {}", path.display(), failure.fault))
    };
    let refusals: Vec<_> = templates.iter().filter_map(refusal).collect();
    assert!(templates.len() > 200 && refusals.len() * 100 <= templates.len() * 3, "these need Ruby: {refusals:#?}");
}

#[test]
fn a_puppet_3_site_reads_bare_variables_without_ruby() {
    let site = site("port <%= port.to_i + 1 %>");
    site.kukla(&["compile", "web", "--compatibility=3"]).env("PATH", "").run().exits(0).says("port 81");
}

#[test]
fn an_error_names_the_line_of_the_template_without_ruby() {
    let site = site("first\n<% @servers.each do %>\n<% end %>");
    let outcome = site.kukla(&["compile", "web"]).env("PATH", "").run().exits(1);
    outcome.says("undefined method `each` for nil").says("t.erb:2").says("site.pp:2");
}

#[test]
fn the_profile_says_why_a_template_went_to_ruby() {
    require("ruby");
    let outcome = site("\n<%= Time.at(0).utc.year %>").kukla(&["compile", "web", "--profile"]).run().exits(0);
    outcome.says("1970").says("line 2 has the method `utc`");
}
