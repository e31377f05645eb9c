//! Looks at queues without creating one or taking a ticket.

use std::sync::Arc;

use lapin::options::QueueDeclareOptions;
use lapin::types::FieldTable;

use super::link::Link;
use super::server::Server;
use crate::broker::{BrokerError, QueueFacts};

pub(in crate::broker) async fn inspect(server: &Arc<Server>, routes: &[&str]) -> Result<Vec<QueueFacts>, BrokerError> {
    let link = Link::open(server, "doctor").await?;
    let mut facts = Vec::new();
    for route in routes {
        let queue = server.queue(route)?;
        let passive = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
        let channel = link.channel().await?;
        facts.push(
            match link.call_about(&queue, channel.queue_declare(queue.clone(), passive, FieldTable::default())).await {
                // Declaring a queue that exists only compares its arguments.
                Ok(found) => link.declare(&queue).await.map(|_| Some(found.consumer_count())),
                Err(BrokerError::Queue { cause, .. }) if cause.contains("NOT_FOUND") => Ok(None),
                Err(error) => Err(error),
            },
        );
    }
    Ok(facts)
}
