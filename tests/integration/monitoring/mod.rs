//! The shipped alerts, dashboard and metrics reference, held against each other and against real processes.

mod fleet;
mod reference;
mod rules;
