//! What an environment keeps of the Ruby that it has run in process, and when it lets go of it.

use crate::ruby_workers::Compiler;
use crate::support::Site;

const PRODUCTION: &str = "code/environments/production";

fn site(files: &[(&str, &str)]) -> Site {
    let site = Site::new(&[]);
    for (path, text) in files {
        site.write(&format!("{PRODUCTION}/{path}"), text);
    }
    site
}

#[test]
fn a_kept_result_ends_with_a_helper_or_a_file_that_it_read() {
    let function = "require_relative '../../puppet_x/mark'
        Puppet::Functions.create_function(:marked) do
          def marked(name); MARK + File.read(File.join(__dir__, name)); end
        end";
    let site = site(&[
        ("manifests/site.pp", "notify { 'm': message => marked($facts['code']) }"),
        ("modules/app/lib/puppet/functions/marked.rb", function),
        ("modules/app/lib/puppet/functions/word", "one"),
        ("modules/app/lib/puppet_x/mark.rb", "MARK = '>'"),
    ]);
    let compiler = Compiler::new(&site, "0");
    assert_eq!([compiler.run("word"), compiler.run("word")], [">one".into(), ">one".into()]);
    site.write(&format!("{PRODUCTION}/modules/app/lib/puppet/functions/word"), "other");
    assert_eq!(compiler.run("word"), ">other".into());
    site.write(&format!("{PRODUCTION}/modules/app/lib/puppet_x/mark.rb"), "MARK = '>>'");
    assert_eq!(compiler.run("word"), ">>other".into());
}

#[test]
fn a_result_or_a_miss_that_depends_on_the_node_is_not_kept() {
    let backend = "Puppet::Functions.create_function(:'app::by_node') do
          def by_node(key, options, context)
            context.not_found unless key == 'wanted' && closure_scope['facts']['code'] == 'b'
            'found'
          end
        end";
    let function = "Puppet::Parser::Functions.newfunction(:own, type: :rvalue) { |all| lookupvar(all.first) }";
    let site = site(&[
        (
            "manifests/site.pp",
            "notify { 'm': message => \"${own('code')} ${lookup('wanted', undef, undef, 'none')}\" }",
        ),
        ("hiera.yaml", "{ version: 5, hierarchy: [{ name: n, lookup_key: 'app::by_node' }] }"),
        ("modules/app/lib/puppet/functions/app/by_node.rb", backend),
        ("modules/app/lib/puppet/parser/functions/own.rb", function),
    ]);
    let compiler = Compiler::new(&site, "0");
    assert_eq!([compiler.run("a"), compiler.run("b")], ["a none".into(), "b found".into()]);
}

#[test]
fn a_backend_finds_a_file_that_it_has_missed_before() {
    let backend = "Puppet::Functions.create_function(:'app::by_file') do
          def by_file(key, options, context)
            path = File.join(options['path'], key)
            File.exist?(path) ? File.read(path) : context.not_found
          end
        end";
    let site = site(&[
        ("manifests/site.pp", "notify { 'm': message => lookup($facts['code'], undef, undef, 'none') }"),
        ("hiera.yaml", "{ version: 5, hierarchy: [{ name: n, lookup_key: 'app::by_file', path: keys }] }"),
        ("data/keys/first", "1"),
        ("modules/app/lib/puppet/functions/app/by_file.rb", backend),
    ]);
    let compiler = Compiler::new(&site, "0");
    assert_eq!([compiler.run("second"), compiler.run("first")], ["none".into(), "1".into()]);
    site.write(&format!("{PRODUCTION}/data/keys/second"), "2");
    assert_eq!(compiler.run("second"), "2".into());
}
