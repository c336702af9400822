//! `kukla lsp`, as editors use it.

mod client;
mod findings;
mod names;
mod neovim;
mod protocol;

use crate::support::Site;

const WEB: &str = "site/web/manifests/init.pp";
const ROLE: &str = "site/role/manifests/front.pp";

/// A control repository.
fn repository() -> Site {
    Site::new(&[
        ("repo/environment.conf", "modulepath = site:modules\n"),
        (
            "repo/hiera.yaml",
            "version: 5\nhierarchy: [{name: all, paths: ['nodes/%{trusted.certname}.yaml', common.yaml]}]\n",
        ),
        ("repo/data/common.yaml", "web::port: 8080\nadmin: hunter2\n"),
        ("repo/data/nodes/one.yaml", "# The first.\nweb::port: 81\nowner: \"%{lookup('admin')}\"\n"),
        ("repo/manifests/site.pp", "$region = 'north'\nnode default { include role::front }\n"),
        (
            "repo/site/role/manifests/front.pp",
            "class role::front {\n  class { 'web': port => 80 }\n  web::vhost { 'a': root => web::join('a', lookup('admin')) }\n}\n",
        ),
        (
            "repo/site/web/manifests/init.pp",
            "# @summary Serves pages.\n#\n# @param port\n#   Where it listens.\nclass web (\n  Web::Port $port = 80,\n) {\n  \
             $user = 'www'\n  file { '/etc/web':\n    content => epp('web/main.epp', { 'port' => $port }),\n  }\n  \
             file { '/etc/old': content => template('web/old.erb') }\n  file { '/etc/logo': source => 'puppet:///modules/web/logo' }\n}\n",
        ),
        (
            "repo/site/web/manifests/vhost.pp",
            "define web::vhost (Boolean $tls = false, String $root) {\n  gadget { $title: size => shout($web::user) }\n}\n",
        ),
        ("repo/site/web/types/port.pp", "# A port of TCP.\ntype Web::Port = Integer[1, 65535]\n"),
        ("repo/site/web/functions/join.pp", "function web::join(String $a, $b) >> String { \"${a}/${b}\" }\n"),
        ("repo/site/web/templates/main.epp", "<%- | Integer $port | -%>\nlisten <%= $port %>\n"),
        ("repo/site/web/templates/old.erb", "user <%= @user %>\n"),
        ("repo/site/web/files/logo", "o"),
        (
            "repo/modules/tools/lib/puppet/functions/shout.rb",
            "# Makes text loud.\nPuppet::Functions.create_function(:shout) do\n  dispatch :shout do\n    \
             param 'String', :text\n  end\n  def shout(text) = text.upcase\nend\n",
        ),
        (
            "repo/modules/tools/lib/puppet/type/gadget.rb",
            "Puppet::Type.newtype(:gadget) do\n  newparam(:name)\n  newproperty(:size) do\n    desc 'How large it is.'\n  end\nend\n",
        ),
    ])
}
