//! Where the broker is, and how to log in to it.

use lapin::types::ShortString;

use crate::amqp::Address;
use crate::broker::BrokerError;
use crate::config::{self, ConfigError};

pub(in crate::broker) struct Server {
    settings: config::Broker,
    name: String,
}

impl Server {
    pub(in crate::broker) fn new(settings: &config::Broker) -> Result<Self, ConfigError> {
        Ok(Self { name: address(settings)?.describe(), settings: settings.clone() })
    }

    pub(in crate::broker) fn describe(&self) -> String {
        self.name.clone()
    }

    /// Reads the files again, so that rotated passwords and certificates need no restart.
    pub(super) fn address(&self) -> Result<Address, BrokerError> {
        address(&self.settings).map_err(|error| self.unreachable(error))
    }

    pub(super) fn queue(&self, route: &str) -> Result<ShortString, BrokerError> {
        let queue = format!("{}.{route}", self.settings.prefix);
        ShortString::try_new(queue.as_str()).map_err(|error| BrokerError::Queue { queue, cause: error.to_string() })
    }

    pub(super) fn unreachable(&self, cause: impl ToString) -> BrokerError {
        BrokerError::Unreachable { server: self.describe(), cause: cause.to_string() }
    }
}

fn address(settings: &config::Broker) -> Result<Address, ConfigError> {
    let url = settings.url.as_ref().ok_or_else(|| ConfigError::invalid("broker.url", "not set"))?;
    Address::read(url, settings.password.as_ref(), settings.ca_file.as_deref())
        .map_err(|(key, problem)| ConfigError::invalid(format!("broker.{key}"), problem))
}
