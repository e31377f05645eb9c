use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use secrecy::ExposeSecret;

use super::{Config, Secret, starter};
use crate::decision::Rules;

const ROUTE: &str = "[routes.orders]\nurl = 'http://127.0.0.1/a'\n";

fn parse(text: &str) -> Config {
    Config::parse(Path::new("sendproof.toml"), text).unwrap()
}

fn refusal(text: &str) -> String {
    Config::parse(Path::new("sendproof.toml"), text).unwrap_err().to_string()
}

fn rules(settings: &str) -> Rules {
    parse(&format!("[routes.orders]\n{settings}")).routes["orders"].rules()
}

fn value(secret: &Option<Secret>) -> String {
    secret.as_ref().unwrap().read().unwrap().expose_secret().to_owned()
}

#[test]
fn the_starter_loads_and_its_comments_give_the_defaults() {
    let starter = starter("http").unwrap();
    let plain = parse(&starter);
    let is_setting = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let lines: Vec<_> =
        starter.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line)).collect();
    let full = parse(&lines.join("\n"));
    assert!(plain.database.url.is_none() && full.database.url.is_some());
    assert_eq!((plain.metrics.listen, plain.broker.prefix), (full.metrics.listen, full.broker.prefix));
    assert_eq!((plain.api.is_none(), full.api.unwrap().listen), (true, super::Api::default().listen));
    let unversioned = |rules| Rules { version: String::new(), ..rules };
    assert_eq!(unversioned(plain.routes["orders"].rules()), unversioned(full.routes["orders"].rules()));
}

#[test]
fn an_unknown_key_names_its_line_also_in_a_file_from_windows() {
    let text = "\u{feff}[routes.orders]\r\nurl = 'http://127.0.0.1'\r\n";
    assert_eq!(parse(text).routes.len(), 1);
    let error = refusal(&format!("{text}timeuot = '1s'\r\n"));
    assert!(error.starts_with("sendproof.toml, line 3") && error.contains("unknown key `timeuot`"), "{error}");
}

#[test]
fn errors_never_quote_a_value() {
    for setting in [
        "timeout = 'hunter2'",
        "concurrency = 'hunter2, expected hunter2'",
        "method = 'hunter2'",
        "method = 'a`, expected `hunter2'",
        "auth = 'hunter2'",
        "kind = 'hunter2'\nmethod = 'PUT'",
        "headers = 'hunter2'",
        "headers = { a = 2222 }",
        "headers = { a = hunter2 }",
        "headers = { a = 'hunter2 }",
        "headers = { a = \"\\hunter2\" }",
        "headers = { a = 222222222222222222222222222222222222222222222222 }",
        "headers = { a = 22222222222222222222222 }",
        "headers = { a = { env = 'Bearer hunter2' } }",
        "headers = { a = { value = 'hunter2' } }",
        "token = 'hunter2'",
    ] {
        let error = refusal(&format!("{ROUTE}{setting}"));
        assert!(error.contains("line 3") && !error.contains("unter2") && !error.contains("2222"), "{error}");
    }
}

#[test]
fn absurd_settings_name_their_route_key_and_line() {
    for (key, setting) in [
        ("timeout", "'0s'"),
        ("timeout", "'500years'"),
        ("timeout", "30"),
        ("concurrency", "0"),
        ("concurrency", "-1"),
        ("max_attempts", "4000000000"),
        ("backoff", "{ initial = '0s' }"),
        ("backoff", "{ initial = '2s', max = '1s' }"),
        ("receipt", "'id'"),
        ("id_placeholder", "''"),
        ("statuses", "{ retry = [503], rejected = [503] }"),
        ("statuses", "{ retry = [200] }"),
        ("statuses", "{ acknowledged = [99] }"),
    ] {
        let error = refusal(&format!("{ROUTE}{key} = {setting}"));
        assert!(error.contains(&format!("line 3: routes.orders.{key}")), "{error}");
    }
    assert_eq!(refusal("\n[routes.orders]"), "sendproof.toml, line 2: routes.orders.url: is required");
    assert!(refusal("[broker]\nprefix = 'amq'").contains("line 2: broker.prefix"));
    for name in ["", "-a", "a b", "é", &"a".repeat(101)] {
        assert!(refusal(&format!("[routes.'{name}']\nurl = 'http://127.0.0.1'")).contains("a name is"));
    }
}

#[test]
fn the_environment_overrides_the_file_which_overrides_the_fallback() {
    let database = |text: &str, own: &str| {
        let mut config = parse(text);
        let lookup = |name: &str| match name {
            "SENDPROOF_DATABASE_URL" => Some(own.to_owned()),
            "DATABASE_URL" => Some("fallback".to_owned()),
            _ => None,
        };
        config.apply_environment(lookup).unwrap();
        value(&config.database.url)
    };
    assert_eq!(database("database.url = 'file'", "own"), "own");
    assert_eq!(database("database.url = 'file'", ""), "file");
    assert_eq!(database("", ""), "fallback");

    let mut config = parse("broker.url = 'file'");
    config.apply_environment(|_| Some("0.0.0.0:1".to_owned())).unwrap();
    assert_eq!((value(&config.broker.url).as_str(), config.metrics.listen.port()), ("0.0.0.0:1", 1));
    let error = config.apply_environment(|_| Some("x".to_owned())).unwrap_err();
    assert!(error.to_string().starts_with("SENDPROOF_METRICS_LISTEN"));
}

#[test]
fn the_environment_moves_the_api_and_never_turns_it_on() {
    for (text, port) in [("[api]\nlisten = '127.0.0.1:1'", Some(2)), ("", None)] {
        let mut config = parse(text);
        config.apply_environment(|name| (name == "SENDPROOF_API_LISTEN").then(|| "127.0.0.1:2".to_owned())).unwrap();
        assert_eq!(config.api.map(|api| api.listen.port()), port);
    }
}

#[test]
fn a_named_file_must_exist() {
    let folder = tempfile::tempdir().unwrap();
    let error =
        super::ConfigFile { path: Some(folder.path().join("absent.toml")), ..Default::default() }.load().unwrap_err();
    assert!(error.to_string().contains("absent.toml"));
}

#[test]
fn a_file_secret_is_read_late_from_beside_the_configuration_and_keeps_its_last_good_value() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::parse(&folder.path().join("a.toml"), "database.password = { file = 'key' }").unwrap();
    let (secret, file) = (&config.database.password, folder.path().join("key"));
    assert!(secret.as_ref().unwrap().read().is_err());
    fs::write(&file, "\u{feff}first \r\n").unwrap();
    assert_eq!(value(secret), "first ");

    fs::write(&file, "").unwrap();
    let emptied = Instant::now();
    while emptied.elapsed() < Duration::from_millis(1200) {
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(value(secret), "first ");
    }
    fs::write(&file, "second").unwrap();
    while value(secret) != "second" {
        assert!(emptied.elapsed() < Duration::from_secs(30));
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn debug_output_hides_secrets() {
    assert!(!format!("{:?}", parse("database.url = 'hunter2'")).contains("hunter2"));
}

#[test]
fn the_version_follows_settings_and_the_endpoint_follows_the_url_but_neither_follows_secrets() {
    let base = rules("url = 'http://u:one@a/x'\nheaders.key = 'one'");
    assert_eq!(base.version.len(), 16);
    assert_eq!(base, rules("url = 'http://u:two@a/x'\nheaders.key = 'two'"));

    let slower = rules("url = 'http://u:one@a/x'\nheaders.key = 'one'\ntimeout = '1m'");
    assert!(slower.version != base.version && slower.endpoint == base.endpoint);
    for moved in ["url = 'http://b/x'", "url = 'http://a/y'", "url = 'http://a/x'\nmethod = 'PUT'", "url.env = 'A'"] {
        let moved = rules(&format!("{moved}\nheaders.key = 'one'"));
        assert!(moved.version != base.version && moved.endpoint != base.endpoint);
    }

    let text = "[routes.a]\nurl.file = 'url'\nca_file = 'ca.pem'";
    let from = |file| Config::parse(Path::new(file), text).unwrap().routes["a"].rules();
    assert_eq!(from("/here/a.toml"), from("/there/a.toml"));
}

#[test]
fn our_variables_lose_their_line_end() {
    let mut config = parse("database.url = 'file'\n[api]");
    config.apply_environment(|_| Some("127.0.0.1:1\r\n".to_owned())).unwrap();
    assert_eq!([value(&config.database.url), value(&config.broker.url)], ["127.0.0.1:1"; 2]);
    assert_eq!((config.metrics.listen.port(), config.api.unwrap().listen.port()), (1, 1));

    let mut config = parse("database.url = 'file'");
    config.apply_environment(|_| Some("\n".to_owned())).unwrap();
    assert_eq!(value(&config.database.url), "file");
}

#[test]
fn a_contradiction_names_both_settings() {
    let lookup = "lookup = { url = 'http://127.0.0.1/{id}', within = '1h', settle";
    let token = "[api]\ntokens = [{ name = 'a', role = 'host', token = 'x', routes = ['chat'], scope = 'orders' }]";
    for (settings, one, other) in [
        ("repeats.within = '91d'", "line 3: routes.orders.repeats.within", "retention.records"),
        ("repeats.within = '2h'\n[retention]\nrecords = '1h'", "repeats.within", "retention.records"),
        ("replay_within = '30s'", "routes.orders.replay_within", "routes.orders.timeout"),
        ("replay_within = '1h'\nmax_attempts = 1", "routes.orders.replay_within", "routes.orders.max_attempts"),
        (&format!("{lookup} = '2h' }}"), "routes.orders.lookup.settle", "routes.orders.lookup.within"),
        (&format!("{lookup} = '59m 30s' }}"), "routes.orders.lookup.settle", "routes.orders.timeout"),
        ("notify = { route = 'orders', on = ['failed'] }", "routes.orders.notify.route", "routes.orders itself"),
        ("allow = [{ sender = '*' }, { destination = 'vault', approval = true }]", "rule 2", "rule 1"),
        ("[retention]\npayloads = '2d'\nrecords = '1d'", "line 4: retention.payloads", "retention.records"),
        ("[api]\nlisten = '127.0.0.1:9464'", "api.listen", "metrics.listen"),
        (token, "`scope`", "`routes`"),
    ] {
        let error = parse(&format!("{ROUTE}{settings}")).refuse_contradictions().expect_err(settings).to_string();
        assert!(error.contains(one) && error.contains(other) && error.lines().count() == 2, "{error}");
    }
    for settings in [
        "repeats.within = '90d'",
        "replay_within = '31s'",
        &format!("{lookup} = '59m' }}"),
        "notify = { route = 'served-elsewhere', on = ['failed'] }",
        "allow = [{ destination = 'vault', approval = true }, {}]",
        "allow = [{ sender = 'a' }, { sender = 'b', approval = true }]",
        "[retention]\nrecords = '1d'",
        "[api]",
    ] {
        parse(&format!("{ROUTE}{settings}")).refuse_contradictions().expect(settings);
    }
}

/// Each fixed word stands between `<` and `>`.
const WORDS: [&str; 13] = [
    "kind = '<http>'\nurl = 'http://a'\nmethod = '<PATCH>'\noperations.a = '<PUT> /a'",
    "kind = '<smtp>'\nurl = 'smtp://a'\nfrom = 'a@a'\ntls = '<off>'",
    "kind = '<slack>'\ntoken = 't'\npayload_format = '<json>'",
    "kind = '<stripe>'\ntoken = 't'",
    "kind = '<spool>'",
    "url = 'http://a'\nrepeats = { within = '1h', then = '<suppress>' }",
    "url = 'http://a'\nrequire = ['<key>', '<sender_evidence>']",
    "url = 'http://a'\nnotify = { route = 'b', on = ['<failed>', '<unresolved>'] }",
    "url = 'http://a'\n[[routes.a.replies]]\nstatus = [409]\nverdict = '<retry>'",
    "url = 'http://a'\n[routes.a.callback]\nsignature = '<standard_webhooks>'\nformat = '<form>'\nid = '/id'\n\
     rules = [{ when = { '/type' = ['Sent'] }, status = '<confirmed>' }]",
    "url = 'http://a'\nrate = '5/<s>'",
    "url = 'http://a'\n[[api.tokens]]\nname = 'Ann'\nrole = '<operator>'\ntoken = 't'",
    "url = 'http://a'\n[api]\npublic_url = 'https://a'\n\
     oidc = { issuer = 'https://b', client_id = 'c', client_secret = 's', roles.Staff = '<viewer>' }",
];

fn spelt(text: &str, spell: fn(&str) -> String) -> String {
    let piece = |(index, piece): (usize, &str)| if index % 2 == 1 { spell(piece) } else { piece.to_owned() };
    text.split(['<', '>']).enumerate().map(piece).collect()
}

#[test]
fn every_fixed_word_means_the_same_in_any_letter_case() {
    let capital = |word: &str| word[..1].to_uppercase() + &word[1..].to_lowercase();
    let profile = "title = 'A'\napi_url = 'https://a'\nencoding = '<flat_form>'\n\
        replies = [{ status = [409], verdict = '<rejected>' }]\n\
        operations.send = { request = '<POST> /a', payload = '<json>' }\n[examples]\n\
        requests = [{ name = 'a', payload = '{}', invalid = 'a' }]\n\
        replies = [{ name = 'a', status = 409, verdict = '<rejected>' }]";
    for spell in [str::to_uppercase, str::to_lowercase, capital] {
        for settings in WORDS {
            let [usual, other] = [str::to_owned, spell].map(|spell| {
                let text = format!("[routes.a]\n{}", spelt(settings, spell));
                let config = Config::parse_with(Path::new("a.toml"), &text, &["spool"]).expect(&text);
                (config.routes["a"].rules(), format!("{:?}", config.api))
            });
            assert_eq!(usual, other, "{settings}");
        }
        let [usual, other] = [str::to_owned, spell].map(|spell| {
            let profile = super::Profile::parse(Path::new("a.toml"), &spelt(profile, spell)).unwrap();
            format!("{:?}", (profile.encoding, profile.replies, profile.operations, profile.examples))
        });
        assert_eq!(usual, other);
    }
}

#[test]
fn a_misspelt_key_or_word_is_offered_the_nearest() {
    for (setting, nearest) in [
        ("timeuot = '1s'", "timeout"),
        ("TIMEOUT = '1s'", "timeout"),
        ("maxAttempts = 3", "max_attempts"),
        ("backoff.inital = '1s'", "initial"),
        ("breaker.cool-down = '1s'", "cooldown"),
        ("headers.a.evn = 'A'", "env"),
        ("auth.Bearer = 't'", "bearer"),
        ("auth.basic = { user = 'a', pasword = 'b' }", "password"),
        ("lookup.statuses.confirmd = ['a']", "confirmed"),
        ("allow = [{ aproval = true }]", "approval"),
        ("[databse]", "database"),
        ("repeats = { within = '1h', then = 'supress' }", "suppress"),
        ("method = 'psot'", "POST"),
        ("kind = 'htpp'\nmethod = 'PUT'", "http"),
        ("kind = 'strpie'\ntoken = 't'", "stripe"),
        ("notify = { route = 'b', on = ['delivered'] }", ""),
        ("lookup.statuses.accepted = ['a']", ""),
    ] {
        let error = refusal(&format!("{ROUTE}{setting}"));
        let offered = error.split_once("; did you mean `").map_or("", |(_, rest)| rest.trim_end_matches("`?"));
        assert!(error.contains("line 3") && offered == nearest, "{setting}: {error}");
    }
    assert_eq!(
        refusal(&format!("{ROUTE}Timeout = '1s'")),
        "sendproof.toml, line 3: routes.orders: unknown key `Timeout`; did you mean `timeout`?"
    );
}

#[test]
fn a_class_of_statuses_is_told_what_to_write() {
    for (statuses, advice) in [
        ("['5xx']", "such as [503]. A whole class is not proof"),
        ("[429, '500-599']", "A whole class is not proof"),
        ("'5XX'", "A whole class is not proof"),
        ("[5xx]", "A whole class is not proof"),
        ("[429, 500-599]", "A whole class is not proof"),
        ("['4XX']", "such as [409, 422]"),
        ("['503']", "a number without quotes"),
        ("503", "a list of statuses"),
        ("['hunter2']", "a list of statuses"),
    ] {
        for setting in ["statuses.retry = @", "statuses.account = @", "replies = [{ status = @, verdict = 'retry' }]"] {
            let error = refusal(&format!("{ROUTE}{}", setting.replace('@', statuses)));
            assert!(error.contains("line 3") && error.contains(advice) && !error.contains("hunter2"), "{error}");
        }
    }
}

#[test]
fn what_came_along_from_a_page_is_named() {
    for (line, cause) in [("```", "Markdown"), ("timeout\u{a0}= '1s'", "no-break space"), ("timeout = “1s”", "curly")]
    {
        let error = refusal(&format!("{ROUTE}{line}"));
        assert!(error.contains("line 3") && error.contains(cause), "{error}");
    }
    assert!(refusal(&format!("{ROUTE}timeuot = '1s' # “soon”")).contains("did you mean"));
}
