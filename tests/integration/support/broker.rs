//! A connection to RabbitMQ, for looking at tickets and meddling with them.

use lapin::{Channel, Connection};
use url::Url;

use super::block_on;

pub struct Broker(Connection);

impl Broker {
    pub fn connect(url: &Url) -> Self {
        let url = url.as_str().trim_end_matches('/');
        Self(block_on(Connection::connect(url, Default::default())).unwrap())
    }

    /// An error closes a channel, so each operation has its own.
    fn channel(&self) -> Channel {
        block_on(self.0.create_channel()).unwrap()
    }

    /// Removes one message, if the queue is there and has one.
    pub fn take(&self, queue: &str) -> Option<Vec<u8>> {
        let options = lapin::options::BasicGetOptions { no_ack: true };
        Some(block_on(self.channel().basic_get(queue.into(), options)).ok()??.delivery.data)
    }

    pub fn publish(&self, queue: &str, body: &[u8]) {
        let channel = self.channel();
        block_on(async {
            channel.confirm_select(Default::default()).await?;
            channel.basic_publish("".into(), queue.into(), Default::default(), body, Default::default()).await?.await
        })
        .unwrap();
    }

    /// A queue that is not ours: durable, with no arguments.
    pub fn declare_classic(&self, queue: &str) {
        let options = lapin::options::QueueDeclareOptions { durable: true, ..Default::default() };
        block_on(self.channel().queue_declare(queue.into(), options, Default::default())).unwrap();
    }

    pub fn delete(&self, queue: &str) {
        block_on(self.channel().queue_delete(queue.into(), Default::default())).unwrap();
    }
}
