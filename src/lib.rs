//! An outbox relay that retries only on proof that the provider did not accept the request.

mod broker;
mod config;
mod database;
mod decision;
mod providers;
mod tls;

pub use decision::{Doubt, Proof, Verdict};
pub use providers::{Attempt, Invalid, Message, Outcome, Provider};
