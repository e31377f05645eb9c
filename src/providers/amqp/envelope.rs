//! All of a publish but its body.

use std::collections::BTreeMap;

use lapin::BasicProperties;
use lapin::types::{AMQPValue, ShortString};
use secrecy::ExposeSecret;

use crate::amqp::PERSISTENT;
use crate::config::{ConfigError, Route};
use crate::providers::{Invalid, Message};

const ATTEMPT: &str = "sendproof-attempt";
/// RabbitMQ takes `CC` and `BCC` for more routing keys.
const RESERVED: [&str; 3] = [ATTEMPT, "CC", "BCC"];
/// Headers cannot be split over frames, and RabbitMQ's hold 128 KiB by default.
const HEADER_BYTES: usize = 64 * 1024;
/// A header's name length, type and value length.
const BYTES_AROUND_HEADER: usize = 6;
const TOO_LONG: &str = "is over AMQP's limit of 255 bytes";

pub(super) struct Envelopes {
    pub exchange: ShortString,
    content_type: ShortString,
    headers: BTreeMap<ShortString, AMQPValue>,
}

pub(super) struct Envelope {
    pub exchange: ShortString,
    pub routing_key: ShortString,
    pub properties: BasicProperties,
}

impl Envelopes {
    pub(super) fn new(name: &str, route: &Route) -> Result<Self, ConfigError> {
        let short = |key: &str, text: &str| ShortString::try_new(text).map_err(|_| route.error(name, key, TOO_LONG));
        let mut headers = BTreeMap::new();
        for (header, secret) in &route.headers {
            let key = format!("headers.{header}");
            if RESERVED.contains(&header.as_str()) {
                return Err(route.error(name, &key, "a route cannot set this header"));
            }
            let value = secret.read().map_err(|error| route.error(name, &key, error))?;
            headers.insert(short(&key, header)?, text(value.expose_secret()));
        }
        Ok(Self {
            exchange: short("exchange", &route.exchange)?,
            content_type: short("content_type", route.content_type.as_deref().unwrap_or("application/json"))?,
            headers,
        })
    }

    pub(super) fn address(&self, message: &Message, attempt: u32) -> Result<Envelope, Invalid> {
        let short = |what, text: &str| ShortString::try_new(text).map_err(|_| Invalid(format!("{what} {TOO_LONG}")));
        let destination = message.destination.as_deref().unwrap_or_default();
        if destination.is_empty() && self.exchange.as_str().is_empty() {
            return Err(Invalid("a route with no `exchange` needs a queue's name as the destination".to_owned()));
        }
        let bytes = message.headers.iter().map(|(name, value)| name.len() + value.len() + BYTES_AROUND_HEADER);
        if bytes.sum::<usize>() > HEADER_BYTES {
            return Err(Invalid(format!("an intent can have at most {HEADER_BYTES} bytes of headers")));
        }
        let mut headers = self.headers.clone();
        for (name, value) in message.headers.iter().filter(|(name, _)| !RESERVED.contains(&name.as_str())) {
            headers.entry(short("a header's name", name)?).or_insert_with(|| text(value));
        }
        headers.insert(ATTEMPT.into(), AMQPValue::LongLongInt(attempt.into()));
        let properties = BasicProperties::default()
            .with_message_id(message.id.to_string().into())
            .with_delivery_mode(PERSISTENT)
            .with_content_type(self.content_type.clone())
            .with_headers(headers.into());
        Ok(Envelope {
            exchange: self.exchange.clone(),
            routing_key: short("the destination", destination)?,
            properties,
        })
    }
}

fn text(value: &str) -> AMQPValue {
    AMQPValue::LongString(value.into())
}
