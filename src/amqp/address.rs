//! Where an AMQP server is, and how to log in to it.

use std::path::Path;

use lapin::tcp::RustlsConnector;
use lapin::uri::{AMQPScheme, AMQPUri};
use secrecy::ExposeSecret;

use crate::config::Secret;

/// A connection counts as dead after two silent periods, which must fit well within a minute.
const MAX_HEARTBEAT_SECONDS: u16 = 15;

/// The client would ignore any other, such as `cacertfile`, without a word.
const PARAMETERS: [&str; 5] = ["heartbeat", "connection_timeout", "frame_max", "channel_max", "auth_mechanism"];

#[derive(Clone)]
pub(crate) struct Address {
    pub(super) uri: AMQPUri,
    pub(super) tls: Option<RustlsConnector>,
}

impl Address {
    /// An error comes with the key that is at fault.
    pub(crate) fn read(
        url: &Secret,
        password: Option<&Secret>,
        ca_file: Option<&Path>,
    ) -> Result<Self, (&'static str, String)> {
        let read = |key, secret: &Secret| secret.read().map_err(|error| (key, error.to_string()));
        let mut uri = parse(read("url", url)?.expose_secret()).map_err(|problem| ("url", problem))?;
        if let Some(password) = password {
            uri.authority.userinfo.password = read("password", password)?.expose_secret().to_owned();
        }
        let tls = match (&uri.scheme, ca_file) {
            (AMQPScheme::AMQPS, _) => {
                Some(crate::tls::client_config(ca_file).map_err(|error| ("ca_file", format!("{error:#}")))?.into())
            }
            (AMQPScheme::AMQP, None) => None,
            (AMQPScheme::AMQP, Some(_)) => {
                return Err(("url", "`ca_file` is set, but amqp:// has no TLS; use amqps://".to_owned()));
            }
        };
        Ok(Self { uri, tls })
    }

    /// The host, port and vhost.
    pub(crate) fn describe(&self) -> String {
        describe(&self.uri)
    }
}

/// An error names the faulty part and never quotes a value.
fn parse(url: &str) -> Result<AMQPUri, String> {
    let url = url.trim();
    let rest = url
        .strip_prefix("amqp://")
        .or_else(|| url.strip_prefix("amqps://"))
        .ok_or("the scheme must be amqp:// or amqps://")?;
    // A late `@` suggests that a password was cut short, and that its pieces would pass for names.
    if rest.split_once(['/', '?', '#']).is_some_and(|(_, after_host)| after_host.contains('@')) {
        return Err("there is an @ after the host; in a password, write / as %2F, ? as %3F and # as %23, \
                    or use the `password` key; elsewhere, write @ as %40"
            .to_owned());
    }
    let query = rest.split_once('?').map_or("", |(_, query)| query);
    for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
        if !PARAMETERS.contains(&&*key) {
            return Err(format!("the parameter {key:?} is not supported; these are: {}", PARAMETERS.join(", ")));
        }
        let alone = url::form_urlencoded::Serializer::new(String::new()).append_pair(&key, &value).finish();
        format!("amqp://host?{alone}").parse::<AMQPUri>().map_err(|_| format!("the value of {key} is not valid"))?;
    }
    let mut uri: AMQPUri = url.parse()?;
    // By the specification a bare `/` is the vhost with an empty name, which nobody means.
    if uri.vhost.is_empty() {
        uri.vhost = "/".to_owned();
    }
    let asked = uri.query.heartbeat.filter(|seconds| (1..=MAX_HEARTBEAT_SECONDS).contains(seconds));
    uri.query.heartbeat = asked.or(Some(MAX_HEARTBEAT_SECONDS));
    Ok(uri)
}

fn describe(uri: &AMQPUri) -> String {
    let (host, port) = (&uri.authority.host, uri.authority.port);
    let address = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    if uri.vhost == "/" { address } else { format!("{address}/{}", uri.vhost) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_endings_mean_the_default_vhost() {
        for ending in ["", "/", "/%2f", "/%2F\r\n", "/?heartbeat=5"] {
            assert_eq!(parse(&format!("amqp://mq{ending}")).unwrap().vhost, "/", "{ending}");
        }
    }

    #[test]
    fn an_encoded_password_arrives_whole_and_is_not_described() {
        let uri = parse("amqps://app:%40%3A%2F%3F%23%25+%5B%5D%20@[::1]/shop").unwrap();
        assert_eq!(uri.authority.userinfo.password, "@:/?#%+[] ");
        assert_eq!(describe(&uri), "[::1]:5671/shop");
    }

    #[test]
    fn heartbeats_can_only_be_made_faster() {
        for (query, seconds) in [("", 15), ("?heartbeat=0", 15), ("?heartbeat=600", 15), ("?heartbeat=2", 2)] {
            assert_eq!(parse(&format!("amqp://mq{query}")).unwrap().query.heartbeat, Some(seconds));
        }
    }

    #[test]
    fn errors_name_the_part_and_keep_the_secret() {
        for (url, part) in [
            ("http://app:SECRET@mq", "scheme"),
            ("amqp://app:12/SECRET@mq", "password"),
            ("amqp://app:12?SECRET@mq", "password"),
            ("amqp://app:12#SECRET@mq", "password"),
            ("amqp://app:SECRET", "port"),
            ("amqps://app:SECRET@mq?cacertfile=ca.pem", "cacertfile"),
            ("amqp://mq?heartbeat=SECRET", "heartbeat"),
        ] {
            let error = parse(url).unwrap_err();
            assert!(error.contains(part) && !error.contains("SECRET"), "{url}: {error}");
        }
    }
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn any_text_is_refused_or_has_a_vhost_and_a_heartbeat(
        url in arbitrary::text(&["amqp://app:pw@mq:5672/%2f?heartbeat=5&frame_max=8192", "amqps://[::1]/shop"])
    ) {
        if let Ok(uri) = parse(&url) {
            prop_assert!(!uri.vhost.is_empty() && matches!(uri.query.heartbeat, Some(1..=MAX_HEARTBEAT_SECONDS)));
        }
    }

    #[test]
    fn no_unescaped_password_is_shown(middle in arbitrary::text(&["p@ss:/?#&=", "12/a?b=c"])) {
        let uri = parse(&format!("amqp://app:SECRET{middle}SECRET@mq/shop"));
        let shown = uri.map_or_else(|error| error, |uri| describe(&uri));
        prop_assert!(!shown.to_uppercase().contains("SECRET"), "{shown}");
    }
}
