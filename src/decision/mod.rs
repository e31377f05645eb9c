//! The rules, with no I/O and no clock.

mod rules;
mod verdict;

pub(crate) use rules::{Backoff, Rules};
pub use verdict::{Doubt, Proof, Verdict};
