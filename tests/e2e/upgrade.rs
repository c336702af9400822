//! `validate` and `diff` on a Puppet 3 site, and on its move to Puppet 7.

use crate::support::{Outcome, Run, Site};
use crate::validate::{findings, marks};

fn assert_has_the_marked_findings(files: &[(&str, &str)], flags: &[&str]) {
    let site = Site::new(files);
    let expected = marks(site.root(), site.root());
    assert_eq!(findings(site.kukla(&["validate"]).args(flags)), expected);
}

#[test]
fn a_puppet_3_site_is_judged_in_its_own_dialect() {
    let site = "import 'roles'
        $Flavour = Mint
        node base { }
        node urn inherits base { include role::tea-room }
        node pot inherits kettle { } # error: unknown-node";
    let roles = "class role::tea-room { include counter, cafe, cafe::cups }
        class role::counter {
          mailalias { 'tea': recipient => 'root', require => Class['counter'] }
          file { '/sign': mode => 644, content => template('sign.erb') }
          file { '/menu': content => template('menu.erb') } # error: missing-file
          include cellar # error: unknown-class
          $cups = [extlookup('cups'), fqdn_rand(4)]
          $pots = lookup_pots() # error: unknown-function
          Kettle { heat => 'high' } # warning: unknown-type
        }";
    let cafe = "Exec { path => '/bin' } # warning: stray-code
        class cafe {
          Table { legs => 4 }
          table { 'door': }
          table { 'yard': legs => 3, cloth => 'red' } # error: unknown-parameter
          stool { 'a': }
        }
        define stool() { } # warning: misplaced-definition";
    let files = [
        ("manifests/site.pp", site),
        ("manifests/roles.pp", roles),
        ("manifests/retired.pp", "class retired { include gone } # warning: unknown-class"),
        ("puppet.conf", "templatedir = $confdir/templates"),
        ("templates/sign.erb", "<%= kernel %>"),
        ("templates/torn.erb", "<%= [1, 2) %> <%# error: erb-template %>"),
        ("modules/cafe/manifests/init.pp", cafe),
        ("modules/cafe/manifests/table.pp", "define cafe::table($legs) { }"),
        ("modules/cafe/manifests/cups.rb", "hostclass 'cafe::cups' do\nend"),
        ("modules/cafe/manifests/pots.rb", "hostclass ENV['NAME'] do # error: syntax\nend"),
        ("modules/tea-urn/manifests/init.pp", "class tea-urn { }"),
    ];
    assert_has_the_marked_findings(&files, &[]);
}

#[test]
fn each_syntax_error_is_reported_and_the_definitions_around_it_are_known() {
    let site = "class cups { $a = = 1 } # error: syntax
        class pots($lid) { }
        class urns { notify { 'a' message => 1 } } # error: syntax
        include cups, urns
        class { 'pots': lid => 1, spout => 2 } # error: unknown-parameter";
    for dialect in ["--compatibility=3", "--compatibility=7"] {
        assert_has_the_marked_findings(&[("manifests/site.pp", site)], &[dialect]);
    }
}

#[test]
fn an_inferred_dialect_is_announced() {
    let site = Site::new(&[("manifests/site.pp", "notify { 'a': }")]);
    for flags in [&[][..], &["--syntax-only"], &["--syntax-only", "manifests/site.pp"], &["--upgrade-to=7"]] {
        let outcome = site.kukla(&["validate"]).args(flags).run().exits(0);
        assert!(outcome.stderr.contains("the dialect is Puppet 3, as the site has the classic layout"));
    }
}

#[test]
fn validate_lists_what_puppet_7_refuses() {
    let site = "import 'more' # warning: site-habit
        import '../private/keys' # warning: site-habit
        class cafe::kettle { }
        class cafe {
          include kettle # error: relative-name
          file { '/sign': mode => 644 } # error: removed-feature
          notify { 'a': message => template('sign.erb') } # error: missing-file
          notify { 1: } # error: removed-feature
          notice(inline_template('<%= kernel %>')) # warning: erb-template
          nagios_host { 'urn': } # error: unknown-type
          $tea = Mint # error: unknown-type
          $pots = extlookup('pots') # error: removed-feature
          include broken_already, keys
        }";
    let files = [
        ("manifests/site.pp", site),
        ("private/keys.pp", "class keys { }\nclass spare-keys { } # error: syntax"),
        ("modules/kit/manifests/cups.rb", "hostclass 'kit::cups' do # warning: syntax\nend"),
        ("manifests/more.pp", "class tea-room { } # error: syntax"),
        ("puppet.conf", "templatedir = $confdir/templates"),
        ("templates/sign.erb", "<%= kernel %> <%# warning: erb-template %>"),
    ];
    assert_has_the_marked_findings(&files, &["--upgrade-to=7"]);
}

#[test]
fn validate_lists_what_means_something_else() {
    let site = r#"$town = 'Leeds'
        node urn { } # warning: short-node-name
        class kettle { }
        class cafe::kettle { $heat = 'high' }
        class cafe($milk = '', $sugar = undef) {
          include kettle # warning: changed-name
          include ::kettle, cafe::kettle, sign
          File { backup => false }
          $heat = $kettle::heat # warning: changed-name
          $where = $cafe::kettle::town # warning: changed-name
          Notify { withpath => true } # warning: late-default
          $mask = 0022 # warning: changed-syntax
          $sum = 010 + 22
          $share = 'a\\b' # warning: changed-syntax
          $kind = Package # warning: changed-syntax
          $cups = 1 + $milk ? { 'yes' => 10, default => 2 } # warning: changed-syntax
          $pots = 1 + ($milk ? { 'yes' => 10, default => 2 })
          if $milk { notice('white') } # warning: empty-string-test
          if $sugar == '' { notice('plain') } # warning: changed-comparison
          if $::lsbmajdistrelease == 6 { notice('six') } # warning: changed-comparison
          if $::lsbmajdistrelease == '6' and $::processorcount > 2 { notice('six') }
          if $::lsbdistrelease >= '12.04' { notice('new') } # warning: changed-comparison
          if $::is_virtual == 'true' { notice('guest') } # warning: changed-comparison
          if $::kernel in ['Linux'] { notice('penguin') } # warning: changed-comparison
          if $sugar =~ /two/ { notice('sweet') } # warning: changed-comparison
          $teas = ['black', 'green']
          notice("teas: ${teas}") # warning: changed-interpolation
          notice(fqdn_rand(60)) # warning: changed-function
          notice(size('a')) # warning: changed-function
        }
        class sign { notify { 'a': message => template('kit/sign') } } # warning: changed-template"#;
    let size = "Puppet::Parser::Functions.newfunction(:size, :type => :rvalue) { |_| 'medium' }";
    let files = [
        ("manifests/site.pp", site),
        ("modules/kit/lib/puppet/parser/functions/size.rb", size),
        ("modules/kit/templates/sign", "a@teas <%= @milk %> <%= @town != :undef %> <%# warning: changed-template %>"),
    ];
    assert_has_the_marked_findings(&files, &["--upgrade-to=7"]);
}

#[test]
fn only_a_puppet_3_site_has_an_upgrade_to_validate() {
    let site = Site::new(&[("code/environments/production/manifests/site.pp", "notify { 'a': }")]);
    site.kukla(&["validate", "--upgrade-to=7"]).run().exits(1).says("--compatibility 3");
}

const NODES: &str = "node base { notify { 'base': } }
    node 'same.example.com' inherits base {
      user { 'tea': uid => 500, groups => ['cafe'], managehome => true }
      cron { 'brew': command => 'brew', minute => [0, 30], require => [User['tea'], Notify['base']] }
    }
    node 'changed.example.com' {
      $milk = ''
      if $milk { notify { 'white': } }
      exec { 'mask': command => ['/bin/true now'] }
      cron { 'pour': command => 'pour', minute => 010 }
    }
    node 'broken.example.com' { notify { 'a': message => extlookup('tea', 'mint') } }";

fn fleet() -> Site {
    Site::new(&[
        ("site/manifests/site.pp", "import 'nodes'\n$extlookup_datadir = '$ROOT'\n$extlookup_precedence = []"),
        ("site/manifests/nodes.pp", NODES),
        ("site/manifests/retired.pp", "not puppet {"),
        ("facts/same.example.com.json", "{}"),
        ("facts/changed.example.com.json", "{}"),
        ("facts/broken.example.com.json", "{}"),
    ])
}

/// In the site's folder, which the settings know nothing of.
fn diff(site: &Site, arguments: &[&str]) -> Outcome {
    let mut command = crate::support::kukla(&["diff", "--facts=../facts"]);
    command.arg("--config").arg("/dev/null").args(arguments).current_dir(site.path("site")).run()
}

#[test]
fn diff_shows_what_the_move_does_to_each_node() {
    let outcome = diff(&fleet(), &["--upgrade-to=7", "--exit-code"]).exits(1);
    let outcome = outcome.says("3 nodes: 1 would stop compiling, 1 would change, 1 would stay the same.");
    let expected = "1 node would change: changed.example.com
+ Notify[white]
~ Exec[mask]
-   command => '/bin/true now'
+   command => ['/bin/true now']
~ Cron[pour]
-   minute => '010'
+   minute => 8
";
    outcome.says("extlookup").says(expected);
}

#[test]
fn diff_compares_revisions_of_a_classic_checkout() {
    let site = fleet();
    crate::preview::commit(&site, "site");
    site.write("site/manifests/nodes.pp", &NODES.replace("if $milk {", "if $milk != '' {").replace("500", "501"));
    let outcome = diff(&site, &[]).exits(0).says("3 nodes: 1 would change, 2 would stay the same.");
    outcome.says("-   uid => '500'\n+   uid => '501'\n");
    let outcome = diff(&site, &["HEAD", "--upgrade-to=7"]).exits(0).says("From HEAD to the working folder as Puppet 7");
    outcome.says("+   uid => 501\n").never_says("Notify[white]");
}

#[test]
fn nodes_that_meet_one_fault_by_different_ways_are_one_group() {
    let site = fleet();
    site.write(
        "site/manifests/nodes.pp",
        "class a { $b = Mint }\nnode /same/ { include a }\nnode default { include a }",
    );
    diff(&site, &["--upgrade-to=7"]).exits(0).says("3 nodes would stop compiling");
    site.write("site/manifests/nodes.pp", "$b = Mint\nfail('closed')");
    diff(&site, &["--upgrade-to=7"]).exits(0).says("`Mint`").says("before, it failed with: closed");
}

#[test]
fn diff_reads_a_catalog_of_puppet_3() {
    let site = fleet();
    let compile = ["compile", "same.example.com", "--facts=facts", "--format=json", "--confdir=site"];
    let mut catalog = site.kukla(&compile).run().exits(0).json();
    for resource in catalog["resources"].as_array_mut().unwrap().iter_mut().filter(|it| it["type"] == "User") {
        resource["parameters"]["uid"] = "499".into();
        resource["parameters"]["groups"] = serde_json::json!(["cafe"]);
    }
    let document = serde_json::json!({"document_type": "Catalog", "data": catalog, "metadata": {"api_version": 1}});
    site.write("catalogs/same.example.com.json", &document.to_string());
    let outcome = diff(&site, &["--against-catalogs=../catalogs", "--node=same*", "."]).exits(0);
    outcome.says("~ User[tea]\n-   uid => '499'\n+   uid => '500'\n").never_says("groups");
}

#[test]
fn a_template_in_latin_1_is_no_fault_in_puppet_3() {
    let site =
        Site::new(&[("manifests/site.pp", "$a = template('kit/sign.erb')"), ("modules/kit/templates/sign.erb", "")]);
    std::fs::write(site.path("modules/kit/templates/sign.erb"), b"caf\xe9 <%= @name %>").unwrap();
    site.kukla(&["validate"]).run().exits(0);
    site.kukla(&["validate", "--upgrade-to=7"]).run().exits(1).says("UTF-8");
}
