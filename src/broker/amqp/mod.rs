//! Tickets over RabbitMQ: a quorum queue for each route.

mod consumer;
mod inspect;
mod link;
mod publisher;
mod server;
mod trouble;

pub(super) use consumer::{Consumers, Subscription};
pub(super) use inspect::inspect;
pub(super) use publisher::Publisher;
pub(super) use server::Server;
