use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};

use super::*;

fn parse(url: &str) -> DatabaseUrl {
    DatabaseUrl::parse(url).unwrap()
}

#[test]
fn reads_hosts_ports_and_sockets() {
    for (url, described) in [
        ("postgres://app:pw@db/shop", "db:5432/shop"),
        ("postgresql://app@db:6432\r\n", "db:6432/app"),
        ("postgres://a:1,[::1]:2,[::2]/shop", "a:1,[::1]:2,[::2]:5432/shop"),
        ("postgres:///shop?host=a,b&port=7", "a:7,b:7/shop"),
        ("postgres://%2Frun%2Fpg/shop", "/run/pg:5432/shop"),
        ("postgres://app@/shop?host=/run/pg", "/run/pg:5432/shop"),
        ("postgres:///shop", "/var/run/postgresql:5432/shop"),
        ("postgres://db/shop?user=app@server&pgbouncer=true", "db:5432/shop"),
    ] {
        assert_eq!(parse(url).describe(), described);
    }
}

#[test]
fn options_have_defaults_that_the_url_overrides() {
    let plain = parse("postgres://db/shop").options;
    assert_eq!(plain.get_application_name(), Some("sendproof"));
    assert_eq!(plain.get_options(), None);
    let named = parse("postgres://a,b/shop?application_name=x+y&channel_binding=require").options;
    assert_eq!(named.get_application_name(), Some("x+y"));
    assert_eq!(named.get_channel_binding(), ChannelBinding::Require);
    assert_eq!(named.get_target_session_attrs(), TargetSessionAttrs::ReadWrite);
}

#[test]
fn each_sslmode_trusts_what_it_should() {
    let file = || Roots::File("ca.pem".into());
    for (query, mode, roots) in [
        ("", SslMode::Prefer, Roots::Unchecked),
        ("sslmode=disable&sslrootcert=ca.pem", SslMode::Disable, Roots::Unchecked),
        ("sslmode=allow", SslMode::Allow, Roots::Unchecked),
        ("ssl=true", SslMode::Require, Roots::Unchecked),
        ("sslmode=require&sslrootcert=ca.pem", SslMode::Require, file()),
        ("sslmode=verify-ca&sslrootcert=ca.pem", SslMode::VerifyCa, file()),
        ("sslmode=verify-full&sslrootcert=ca.pem", SslMode::VerifyFull, file()),
        ("sslmode=verify-full", SslMode::VerifyFull, Roots::System),
        ("sslrootcert=system", SslMode::VerifyFull, Roots::System),
    ] {
        let tls = parse(&format!("postgres://db/shop?{query}")).tls;
        assert_eq!((tls.mode, tls.roots), (mode, roots), "{query}");
    }
}

#[test]
fn errors_name_the_part_and_keep_the_secret() {
    for (url, part) in [
        ("mysql://app:SECRET@db/shop", "scheme"),
        ("host=db password=SECRET", "scheme"),
        ("postgres://app:12/SECRET@db/shop", "password"),
        ("postgres://app:12?SECRET=x@db/shop", "password"),
        ("postgres://app:SECRET%zz@db/shop", "password"),
        ("postgres://app:SECRET%00@db/shop", "password"),
        ("postgres://db/shop?password=a&SECRET=b", "password"),
        ("postgres://app:SECRET/shop", "port"),
        ("postgres://app:SECRET@[::1/shop", "IPv6"),
        ("postgres://db/shop?sslmode=SECRET", "sslmode"),
        ("postgres://db/shop?sslmod=require", "sslmod"),
        ("postgres://db/shop?sslcrl=list.pem", "sslcrl"),
        ("postgres://db/shop?sslmode=verify-ca", "sslrootcert"),
        ("postgres://db/shop?sslmode=require&sslrootcert=system", "verify-full"),
        ("postgres://db/shop?sslcert=me.pem", "sslkey"),
        ("postgres://db/shop?gssencmode=require", "gssencmode"),
        ("postgres://db/shop?channel_binding=SECRET", "channel_binding"),
    ] {
        let error = DatabaseUrl::parse(url).err().expect(url);
        assert!(error.contains(part) && !error.contains("SECRET"), "{url}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_encoded_password_arrives_whole(password in r"[@:/?#%+\[\] '\\&=aé]{1,20}") {
        let encoded = percent_encoding::utf8_percent_encode(&password, percent_encoding::NON_ALPHANUMERIC);
        let url = parse(&format!("postgres://app:{encoded}@db/shop"));
        prop_assert_eq!(url.options.get_password(), Some(password.as_bytes()));
        prop_assert_eq!(url.describe(), "db:5432/shop");
    }
}
