//! An outbox relay that retries only on proof that the provider did not accept the request.
//!
//! A host stores an [`Intent`] in its own transaction with [`enqueue()`]. The `sendproof` program
//! delivers it, or records why it cannot say that it did.
//!
//! | feature | what it adds |
//! | --- | --- |
//! | `tokio-postgres` (default) | `enqueue`, on a tokio-postgres client or transaction |
//! | `sqlx` | `sqlx::enqueue`, on a SQLx transaction, connection or pool |
//! | `server` (default) | The program, and `Program` and `Provider` to extend it. A host does not need it. |

#![warn(missing_docs)]

// What a host uses. None of it imports the server.
#[cfg(feature = "tokio-postgres")]
mod enqueue;
mod host;
#[cfg(feature = "sqlx")]
pub mod sqlx;

// The server.
#[cfg(feature = "server")]
#[macro_use]
mod fail_points;

#[cfg(feature = "server")]
mod amqp;
#[cfg(feature = "server")]
mod api;
#[cfg(all(test, feature = "server"))]
mod arbitrary;
#[cfg(feature = "server")]
mod broker;
#[cfg(feature = "server")]
mod callbacks;
#[cfg(feature = "server")]
mod cli;
#[cfg(feature = "server")]
mod config;
#[cfg(feature = "server")]
mod database;
#[cfg(feature = "server")]
mod decision;
#[cfg(feature = "server")]
mod doctor;
#[cfg(feature = "server")]
mod endpoints;
#[cfg(feature = "server")]
mod mcp;
#[cfg(feature = "server")]
mod operations;
#[cfg(feature = "server")]
mod presence;
#[cfg(feature = "server")]
mod providers;
#[cfg(feature = "server")]
mod relay;
#[cfg(feature = "server")]
mod scheduler;
#[cfg(feature = "server")]
mod serve;
#[cfg(feature = "server")]
mod signing;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod telemetry;
#[cfg(feature = "server")]
mod tls;
#[cfg(feature = "server")]
mod traces;
#[cfg(feature = "server")]
mod worker;

#[cfg(feature = "server")]
pub use cli::Program;
#[cfg(feature = "server")]
pub use decision::{Doubt, Proof, Status, Verdict};
#[cfg(feature = "tokio-postgres")]
pub use enqueue::{EnqueueError, enqueue};
pub use host::{Enqueued, Intent, OnConflict, State, Stored};
#[cfg(feature = "server")]
pub use providers::{Attempt, Invalid, Message, Outcome, Provider, Setup};
