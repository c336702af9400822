//! When a native function stands in for stdlib's. What each one does is in the conformance cases, on the real stdlib.

use std::path::Path;

use crate::support::{Outcome, Run, Site, real_modules, require};

/// A site with its own copy of the real stdlib's functions.
fn site(modules: &Path) -> Site {
    let site = Site::for_puppet_7(&[("facts.json", "{}")]);
    for folder in ["stdlib/lib/puppet/functions", "stdlib/lib/puppet/parser/functions"] {
        for entry in modules.join(folder).read_dir().unwrap().map(Result::unwrap) {
            if let Ok(code) = std::fs::read_to_string(entry.path()) {
                site.write(&format!("modules/{folder}/{}", entry.file_name().display()), &code);
            }
        }
    }
    site
}

fn compile(site: &Site, manifest: &str) -> Outcome {
    site.write("manifests/site.pp", manifest);
    site.kukla(&["compile", "web1.example.com", "--facts=facts.json", "--format=json"]).run()
}

fn legacy(name: &str, result: &str) -> String {
    format!("Puppet::Parser::Functions.newfunction(:{name}, type: :rvalue) {{ |_| {result} }}")
}

#[test]
fn a_function_that_the_site_lacks_does_not_exist() {
    compile(&Site::for_puppet_7(&[("facts.json", "{}")]), "has_key({}, 'a')").exits(1).says("`has_key` was not found");
}

#[test]
fn an_edit_of_a_function_takes_effect() {
    let modules = real_modules();
    let (site, manifest) = (site(&modules), "notify { 'm': message => pick(undef, 'picked') }");
    compile(&site, manifest).says(r#""message":"picked""#);
    site.write("modules/stdlib/lib/puppet/parser/functions/pick.rb", &legacy("pick", "'edited'"));
    compile(&site, manifest).says(r#""message":"edited""#);
}

#[test]
fn an_edit_of_a_function_that_it_calls_takes_effect() {
    require("ruby");
    let modules = real_modules();
    let site = site(&modules);
    let manifest = "ensure_packages('git')\nnotify { 'm': message => defined(Package['git']) }";
    compile(&site, manifest).says(r#""message":true"#);
    let edited = legacy("defined_with_params", "true");
    site.write("modules/stdlib/lib/puppet/parser/functions/defined_with_params.rb", &edited);
    compile(&site, manifest).says(r#""message":false"#);
}
