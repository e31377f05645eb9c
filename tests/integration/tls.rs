//! TLS with a private authority, and passwords that URLs make awkward.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::support::*;

const PASSWORD: &str = "hush4711 @:/?#%+[]";

fn escaped_password() -> String {
    utf8_percent_encode(PASSWORD, NON_ALPHANUMERIC).to_string()
}

#[test]
fn each_sslmode_checks_what_it_promises_and_is_never_weakened() {
    let (postgres, authority) = (Server::postgres(), Authority::new());
    let (certificate, key) = postgres.install_certificate(&authority);
    // Each user can log in only one way, so a login shows whether TLS was used.
    let rules = "host all postgres 127.0.0.1/32 trust\n\
                 hostssl all secure 127.0.0.1/32 scram-sha-256\n\
                 hostnossl all plain 127.0.0.1/32 scram-sha-256\n";
    let rules = postgres.write("hba.conf", rules);
    postgres
        .configure(&format!("ssl = on\nssl_cert_file = '{certificate}'\nssl_key_file = '{key}'\nhba_file = '{rules}'"));
    postgres.start();
    let (lab, provider) = (Lab::unmigrated_on(postgres.url.clone()), Provider::accepting());
    lab.execute(&format!(
        "create user secure password '{PASSWORD}'; create user plain password '{PASSWORD}' in role secure;
         alter database {} owner to secure",
        lab.name
    ));
    lab.write("ours.pem", &authority.pem());
    lab.write("other.pem", &Authority::new().pem());
    let (port, password) = (postgres.url.port().unwrap(), escaped_password());
    let connect_as = |login: &str, query: &str| {
        lab.set("database.url", format!("postgres://{login}:{port}/{}?{query}", lab.name));
    };
    let check = |user: &str, host: &str, query: &str, fault: Option<&str>| {
        connect_as(&format!("{user}:{password}@{host}"), query);
        let output = lab.try_cli("migrate");
        assert_eq!(output.status == Some(0), fault.is_none(), "{user} at {host} with {query}: {output:?}");
        assert_mentions(&output.stderr, fault.unwrap_or_default());
        assert_hides(&output.stderr, "hush4711");
    };

    check("secure", "localhost", "sslmode=verify-full&sslrootcert=ours.pem", None);
    check("secure", "127.0.0.1", "sslmode=verify-full&sslrootcert=ours.pem", Some("certificate"));
    check("secure", "localhost", "sslmode=verify-full&sslrootcert=other.pem", Some("certificate"));
    check("secure", "localhost", "sslmode=verify-full&sslrootcert=absent.pem", Some("absent.pem"));
    check("secure", "localhost", "sslmode=verify-full", Some("certificate"));
    check("secure", "127.0.0.1", "sslmode=verify-ca&sslrootcert=ours.pem", None);
    check("secure", "127.0.0.1", "sslmode=verify-ca&sslrootcert=other.pem", Some("certificate"));
    check("secure", "127.0.0.1", "sslmode=require", None);
    check("secure", "127.0.0.1", "sslmode=require&sslrootcert=other.pem", Some("certificate"));
    check("secure", "127.0.0.1", "sslmode=prefer", None);
    check("secure", "127.0.0.1", "sslmode=disable", Some("encryption"));
    check("plain", "127.0.0.1", "sslmode=disable", None);
    check("plain", "127.0.0.1", "sslmode=require", Some("encryption"));

    connect_as("secure@localhost", "sslmode=verify-full&sslrootcert=ours.pem");
    lab.set("database.password", "hush4711 but wrong");
    assert_mentions(&lab.cli_fails(1, "status"), "password");
    lab.write("password", &format!("{PASSWORD}\n"));
    lab.set_toml("database.password", "{ file = 'password' }");
    lab.route("orders", &provider.url, "");
    let process = lab.start("run");
    lab.wait(&lab.send("orders", "x"), "acknowledged");
    process.kill();

    lab.execute("alter system set ssl = off");
    lab.execute("select pg_reload_conf()");
    until("TLS to be off", || lab.value::<String>("show ssl", &[]) == "off");
    lab.unset("database.password");
    check("plain", "localhost", "sslmode=prefer", None);
    for mode in ["require", "verify-ca", "verify-full"] {
        check("plain", "localhost", &format!("sslmode={mode}&sslrootcert=ours.pem"), Some("TLS"));
    }
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn amqps_verifies_the_broker_and_takes_any_password() {
    let (rabbitmq, authority, port) = (Server::rabbitmq(), Authority::new(), Port::reserve());
    let (certificate, key) = rabbitmq.install_certificate(&authority);
    let root = rabbitmq.write("ca.pem", &authority.pem());
    rabbitmq.configure(&format!(
        "listeners.ssl.default = {}\nssl_options.certfile = {certificate}\nssl_options.keyfile = {key}\n\
         ssl_options.cacertfile = {root}\nssl_options.verify = verify_none\n",
        port.address()
    ));
    rabbitmq.start();
    rabbitmq.control(&["ctl", "change_password", "guest", PASSWORD]);
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.write("ours.pem", &authority.pem());
    lab.write("other.pem", &Authority::new().pem());
    let run = |login: &str, ca_file: &str| {
        lab.set("broker.url", format!("amqps://{login}:{}", port.number));
        lab.set("broker.ca_file", ca_file);
        lab.spawn("run")
    };

    let sent = lab.send("orders", "x");
    for (host, ca_file) in [("localhost", "other.pem"), ("127.0.0.1", "ours.pem")] {
        let process = run(&format!("guest:{}@{host}", escaped_password()), ca_file);
        until("the complaint", || process.log().to_lowercase().contains("certificate"));
        process.kill();
        assert_hides(&process.log(), "hush4711");
    }
    assert_eq!(provider.count(), 0);

    let process = run(&format!("guest:{}@localhost", escaped_password()), "ours.pem");
    lab.wait(&sent, "acknowledged");
    process.kill();
    lab.set("broker.password", PASSWORD);
    run("guest@localhost", "ours.pem");
    lab.wait(&lab.send("orders", "y"), "acknowledged");
}

#[test]
fn every_spelling_of_the_default_vhost_connects() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    for ending in ["", "/", "/%2f"] {
        lab.set("broker.url", format!("{}{ending}", &lab.broker_url[..url::Position::AfterPort]));
        let process = lab.start("run");
        lab.wait(&lab.send("orders", ending), "acknowledged");
        process.kill();
    }
}

#[test]
fn a_provider_with_an_untrusted_certificate_is_sent_nothing_and_leaves_no_doubt() {
    let (lab, provider, authority) = (Lab::new(), Provider::accepting(), Authority::new());
    let https = Proxy::https(provider.address(), &authority);
    lab.write("ours.pem", &authority.pem());
    lab.write("other.pem", &Authority::new().pem());
    let url = https.url.as_str();
    lab.route("trusted", url, "ca_file = 'ours.pem'");
    lab.route("other-authority", url, "ca_file = 'other.pem'\nmax_attempts = 2");
    lab.route("other-name", &url.replace("localhost", "127.0.0.1"), "ca_file = 'ours.pem'\nmax_attempts = 2");
    lab.start("run");
    for route in ["other-authority", "other-name"] {
        let intent = lab.wait(&lab.send(route, route), "failed");
        assert_eq!((intent.outcome().1, intent.attempts), ("attempts_exhausted", 2));
    }
    lab.wait(&lab.send("trusted", "trusted"), "acknowledged");
    assert_eq!(provider.bodies(), ["trusted"]);
}
