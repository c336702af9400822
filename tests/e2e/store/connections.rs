//! The ways to PostgreSQL: through a pooler, and with libpq's parameters for TLS and passwords.

use std::process::Command;

use super::{fleet, site};
use crate::support::{Master, Postgres, Run, Site, isolated, require, require_root};

const PGBOUNCER: &str = "/usr/sbin/pgbouncer";

/// As PostgreSQL's manual makes them: of version 1, with the host as the common name alone.
const MAKE_CERTIFICATES: &str = "
    key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    for ca in root other; do openssl req -x509 $key -keyout $ca.key -out $ca.crt -subj /CN=$ca; done
    for pair in server/localhost client/kukla; do
      openssl req $key -keyout ${pair%/*}.key -subj /CN=${pair#*/} | openssl x509 -req -CA root.crt -CAkey root.key -out ${pair%/*}.crt
    done
    touch index; printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=9\n' > ca.conf
    openssl ca -config ca.conf -cert root.crt -keyfile root.key -revoke server.crt
    openssl ca -config ca.conf -cert root.crt -keyfile root.key -gencrl -out root.crl";

#[test]
fn a_pooler_may_hand_each_transaction_to_another_server() {
    require(PGBOUNCER);
    require_root();
    isolated(|| {
        let _postgres = Postgres::start_on("127.0.0.1");
        let settings = "[databases]\npostgres = host=127.0.0.1 user=kukla\n[pgbouncer]\nlisten_addr = 127.0.0.1
unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1
server_reset_query_always = 1\nuser = nobody\n";
        let folder = Site::new(&[("pgbouncer.ini", settings)]);
        let mut pooler = Command::new(PGBOUNCER).arg(folder.path("pgbouncer.ini")).start();
        pooler.wait_for("process up");
        fleet::check("database_url = postgres://kukla@127.0.0.1:6432/postgres\n");
    });
}

#[test]
fn the_parameters_of_libpq_mean_what_they_do_there() {
    require("openssl");
    require_root();
    isolated(|| {
        let mut postgres = Postgres::start_on("127.0.0.1");
        let site = site(&format!("database_url = {}\n", postgres.url), "");
        drop(Master::start(&site));
        Command::new("sh").args(["-ec", MAKE_CERTIFICATES]).current_dir(site.root()).run().exits(0);
        Command::new("psql").args([&postgres.url, "-c", r"CREATE USER known SUPERUSER PASSWORD 'a:b'"]).run().exits(0);
        let access = "local all all trust\nhostssl all known all scram-sha-256\nhostssl all kukla all cert\n";
        postgres.use_tls(&site.read("server.crt"), &site.read("server.key"), &site.read("root.crt"), access);
        site.write("passwords", "localhost:5432:*:other:wrong\nlocalhost:*:postgres:known:a\\:b\n");
        let list = |place: &str, options: &str| {
            site.kukla(&["node", "list", &format!("--database_url=postgres://{place}/postgres?{options}")]).run()
        };
        let as_client = |host: &str, options: &str| {
            list(&format!("kukla@{host}"), &format!("sslcert=client.crt&sslkey=client.key&{options}"))
        };
        as_client("localhost", "sslmode=verify-full&sslrootcert=root.crt").exits(0);
        as_client("localhost", "sslmode=verify-full&sslrootcert=root.crt&ssl_max_protocol_version=TLSv1.2").exits(0);
        as_client("127.0.0.1", "sslmode=verify-ca&sslrootcert=root.crt").exits(0);
        as_client("127.0.0.1", "sslmode=verify-full&sslrootcert=root.crt").exits(1).says("NotValidForName");
        as_client("localhost", "sslmode=verify-ca&sslrootcert=other.crt").exits(1).says("certificate");
        as_client("localhost", "sslmode=verify-full&sslrootcert=system").exits(1).says("certificate");
        as_client("localhost", "sslmode=verify-full&sslrootcert=absent.crt").exits(1).says("absent.crt");
        as_client("localhost", "sslmode=verify-full&sslrootcert=root.crt&sslcrl=root.crl").exits(1).says("Revoked");
        list("kukla@localhost", "sslmode=verify-full&sslrootcert=root.crt").exits(1).says("client certificate");
        list("known@localhost", "sslrootcert=root.crt&passfile=passwords&keepalives_count=3&gssencmode=disable")
            .exits(0);
    });
}
