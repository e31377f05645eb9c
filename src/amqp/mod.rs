//! Reaching an AMQP server: our own broker, or that of an `amqp` route.

mod address;
mod connection;

pub(crate) use address::Address;
pub(crate) use connection::{SocketCutter, connect};

/// The delivery mode of a message that survives the server's restart.
pub(crate) const PERSISTENT: u8 = 2;
