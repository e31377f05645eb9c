//! Providers turn one exchange into a typed verdict. They decide nothing else.

mod contract;

pub use contract::{Attempt, Invalid, Message, Outcome, Provider};
