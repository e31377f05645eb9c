//! Where the broker is, and how to log in to it.

use lapin::tcp::RustlsConnector;
use lapin::types::ShortString;
use lapin::uri::{AMQPScheme, AMQPUri};
use secrecy::ExposeSecret;

use crate::broker::BrokerError;
use crate::config::{self, ConfigError};

/// A connection counts as dead after two silent periods, which must fit well within a minute.
const MAX_HEARTBEAT_SECONDS: u16 = 15;

/// The client would ignore any other, such as `cacertfile`, without a word.
const PARAMETERS: [&str; 5] = ["heartbeat", "connection_timeout", "frame_max", "channel_max", "auth_mechanism"];

pub(in crate::broker) struct Server {
    settings: config::Broker,
    name: String,
}

pub(super) struct Address {
    pub(super) uri: AMQPUri,
    pub(super) tls: Option<RustlsConnector>,
}

impl Server {
    pub(in crate::broker) fn new(settings: &config::Broker) -> Result<Self, ConfigError> {
        Ok(Self { name: describe(&Address::read(settings)?.uri), settings: settings.clone() })
    }

    pub(in crate::broker) fn describe(&self) -> String {
        self.name.clone()
    }

    /// Reads the files again, so that rotated passwords and certificates need no restart.
    pub(super) fn address(&self) -> Result<Address, BrokerError> {
        Address::read(&self.settings).map_err(|error| self.unreachable(error))
    }

    pub(super) fn queue(&self, route: &str) -> Result<ShortString, BrokerError> {
        let queue = format!("{}.{route}", self.settings.prefix);
        ShortString::try_new(queue.as_str()).map_err(|error| BrokerError::Queue { queue, cause: error.to_string() })
    }

    pub(super) fn unreachable(&self, cause: impl ToString) -> BrokerError {
        BrokerError::Unreachable { server: self.describe(), cause: cause.to_string() }
    }
}

impl Address {
    fn read(settings: &config::Broker) -> Result<Self, ConfigError> {
        let invalid = |problem: String| ConfigError::invalid("broker.url", problem);
        let url = settings.url.as_ref().ok_or_else(|| invalid("not set".to_owned()))?;
        let mut uri = parse(url.read()?.expose_secret()).map_err(invalid)?;
        if let Some(password) = &settings.password {
            uri.authority.userinfo.password = password.read()?.expose_secret().to_owned();
        }
        let tls = match (&uri.scheme, settings.ca_file.as_deref()) {
            (AMQPScheme::AMQPS, ca_file) => {
                let config = crate::tls::client_config(ca_file);
                Some(config.map_err(|error| ConfigError::invalid("broker.ca_file", format!("{error:#}")))?.into())
            }
            (AMQPScheme::AMQP, None) => None,
            (AMQPScheme::AMQP, Some(_)) => {
                return Err(invalid("broker.ca_file is set, but amqp:// has no TLS; use amqps://".to_owned()));
            }
        };
        Ok(Self { uri, tls })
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
                    or set broker.password; elsewhere, write @ as %40"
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
