//! Where settings come from, and what a wrong one gets.

use crate::support::*;

const DATABASE: &str = "[database]\nurl = 'postgres://app@127.0.0.1:1/app'\n";

#[test]
fn check_is_offline_and_takes_a_file_saved_on_windows() {
    let (lab, watcher) = (Lab::unmigrated(), Port::reserve());
    let listener = std::net::TcpListener::bind(watcher.address()).unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = watcher.address();
    let config = format!(
        "\u{feff}[database]\nurl = 'postgres://app@{address}/app'\n[broker]\nurl = 'amqp://{address}'\n\
         [routes.orders]\nkind = 'http'\nurl = 'http://{address}'\n"
    );
    lab.write("sendproof.toml", &config.replace('\n', "\r\n"));
    lab.cli("config check");
    assert!(listener.accept().is_err());
}

#[test]
fn an_unknown_key_is_named_with_its_line() {
    let lab = Lab::unmigrated();
    let route = "[routes.orders]\nkind = 'http'\nurl = 'http://127.0.0.1:1'\ntimeuot = '1s'\n";
    lab.write("sendproof.toml", &format!("{DATABASE}{route}"));
    for command in ["config check", "run", "migrate"] {
        let complaint = lab.cli_fails(2, command);
        assert_mentions(&complaint, "unknown key `timeuot`; did you mean `timeout`?");
        assert!(complaint.contains("line 6") || complaint.contains("sendproof.toml:6"), "{complaint}");
    }
}

#[test]
fn a_wrong_setting_is_named() {
    let lab = Lab::unmigrated();
    for (settings, name) in [
        ("kind = 'pigeon'", "routes.orders.kind"),
        ("kind = 'htpp'", "did you mean `http`?"),
        ("statuses = { retry = ['5xx'] }", "not proof"),
        ("url = 'ftp://127.0.0.1'", "url"),
        ("url = { env = 'NEVER_SET' }", "NEVER_SET"),
        ("url = { file = 'no-such-file' }", "no-such-file"),
        ("ca_file = 'no-such-ca.pem'", "no-such-ca.pem"),
        ("timeout = 'soon'", "timeout"),
        ("concurrency = 0", "concurrency"),
        ("max_attempts = 0", "max_attempts"),
        ("statuses = { retry = [503], rejected = [503] }", "503"),
    ] {
        lab.route("orders", "https://127.0.0.1:1", settings);
        assert_mentions(&lab.cli_fails(2, "config check"), name);
    }
}

#[test]
fn the_file_is_chosen_by_flag_then_variable() {
    let lab = Lab::unmigrated();
    lab.write("good.toml", DATABASE);
    lab.set_env("SENDPROOF_CONFIG", "absent.toml");
    assert_mentions(&lab.cli_fails(2, "config check"), "absent.toml");
    lab.cli("--config good.toml config check");
}

#[test]
fn our_variables_override_the_file_and_database_url_is_the_fallback() {
    let (lab, provider, nobody) = (Lab::new(), Provider::accepting(), Port::reserve());
    let wrong = format!("postgres://app@{}/app", nobody.address());
    lab.set_env("DATABASE_URL", &wrong);
    lab.cli("status");

    lab.unset("database");
    lab.cli_fails(1, "status");
    lab.set_env("DATABASE_URL", &lab.database_url);
    lab.cli("status");

    lab.set("database.url", &wrong);
    lab.set("broker.url", format!("amqp://{}", nobody.address()));
    lab.set_env("SENDPROOF_DATABASE_URL", &lab.database_url);
    lab.set_env("SENDPROOF_AMQP_URL", &lab.broker_url);
    lab.route("orders", &provider.url, "");
    lab.start("run");
    lab.wait(&lab.send("orders", "x"), "acknowledged");
}

#[test]
fn a_lone_relay_or_worker_needs_a_broker() {
    let lab = Lab::new();
    lab.route("orders", "http://127.0.0.1:1", "");
    lab.unset("broker");
    for role in ["relay", "worker"] {
        let process = lab.spawn(role);
        assert_eq!(process.wait_for_exit().code(), Some(2));
        assert_mentions(&process.log(), "broker");
    }
}

#[test]
fn check_refuses_settings_that_contradict_each_other_and_serving_only_warns() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.set("retention.records", "1h");
    lab.route("orders", &provider.url, "repeats.within = '2h'\nreplay_within = '10s'");
    let (complaint, process) = (lab.cli_fails(2, "config check"), lab.start("run"));
    for name in ["orders.repeats.within", "retention.records", "orders.replay_within", "orders.timeout"] {
        assert_mentions(&complaint, name);
        assert_mentions(&process.log(), name);
    }
    lab.wait(&lab.send("orders", "x"), "acknowledged");
}

#[test]
fn a_database_url_that_was_written_for_another_driver_works() {
    let lab = Lab::new();
    let joint = if lab.database_url.query().is_some() { '&' } else { '?' };
    let (_, place) = lab.database_url.as_str().split_once("://").unwrap();
    for (scheme, query) in [
        ("postgresql", "schema=public&connection_limit=5&pgbouncer=true"),
        ("jdbc:postgresql", "currentSchema=shop&ApplicationName=shop&reWriteBatchedInserts=true"),
        ("postgresql+asyncpg", "prepared_statement_cache_size=0"),
    ] {
        lab.set("database.url", format!("{scheme}://{place}{joint}{query}"));
        lab.cli("status");
    }
    lab.set("database.url", format!("postgres://{place}{joint}schema=public&sslidentity=me.p12"));
    assert_mentions(&lab.cli_fails(2, "status"), "sslidentity");
}
