//! Puppet's HTTP clients in a module's Ruby, over TLS. The master itself is the server that they ask.

use serde_json::json;

use super::open_site;
use crate::support::{Master, require};

const FUNCTION: &str = r#"Puppet::Functions.create_function(:ask) do
  def ask(port)
    path, client, contexts = '/puppet/v3/environments', Puppet.runtime[:http], Puppet::SSL::SSLProvider.new
    url = URI("https://user:hunter2@localhost:#{port}#{path}")
    authorities = Puppet::X509::CertProvider.new.load_cacerts
    with = ->(context) { client.get(url, options: { ssl_context: context }).code }
    attempts = [
      -> { client.get(url).code },
      -> { client.get(url, options: { include_system_store: true }).code },
      -> { Puppet::Network::HttpPool.http_instance('localhost', port).get(path).code },
      -> { with[contexts.create_root_context(cacerts: authorities, revocation: false)] },
      -> { with[contexts.create_insecure_context] },
      -> { with[contexts.create_root_context(cacerts: [], revocation: false)] },
      -> { client.get(URI("https://127.0.0.1:#{port}#{path}")) },
      -> { client.get(URI('https://user:hunter2@127.0.0.1:9/?token=hunter2')) }
    ]
    attempts.map do |attempt|
      attempt.call
    rescue Puppet::Error => e
      e.message.include?('hunter2') ? e.message : e.class.name
    end
  end
end"#;

#[test]
fn they_show_the_masters_certificate_and_check_the_servers() {
    require("ruby");
    let site = open_site(&[
        ("code/environments/production/manifests/site.pp", "notify { 'a': message => ask($facts['port']) }"),
        ("code/environments/production/lib/puppet/functions/ask.rb", FUNCTION),
    ]);
    let master = Master::start(&site);
    let catalog = master.enrol("web").catalog_in("production", "web", json!({"port": master.port})).is(200).json();
    let errors = ["Puppet::SSL::CertVerifyError", "Puppet::SSL::CertMismatchError", "Puppet::HTTP::ConnectionError"];
    let expected = json!([200, 200, "200", 403, 403, errors[0], errors[1], errors[2]]);
    assert_eq!(catalog["resources"].as_array().unwrap().last().unwrap()["parameters"]["message"], expected);
}
