//! Codes, numbers and times, as people read them.

use std::borrow::Borrow;
use std::fmt;

use chrono::Utc;

use crate::decision::{State, Time};

/// A number that may be only a lower bound.
#[derive(Clone, Copy, Default)]
pub(in crate::api) struct Count {
    pub number: i64,
    pub is_capped: bool,
}

impl Count {
    pub fn is_zero(self) -> bool {
        self.number == 0
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, count| Self {
            number: sum.number + count.number,
            is_capped: sum.is_capped || count.is_capped,
        })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", grouped(self.number), if self.is_capped { "+" } else { "" })
    }
}

pub(in crate::api) fn grouped(number: impl ToString) -> String {
    let mut digits = number.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

pub(in crate::api) fn counted(number: impl ToString, noun: &str) -> String {
    let number = grouped(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub(in crate::api) fn period(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub(in crate::api) fn ago(at: impl Borrow<Time>) -> String {
    format!("{} ago", period((Utc::now() - at.borrow()).num_seconds()))
}

pub(in crate::api) fn moment(at: impl Borrow<Time>) -> String {
    at.borrow().format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub(in crate::api) fn span(from: impl Borrow<Time>, to: impl Borrow<Time>) -> String {
    let (from, to) = (from.borrow(), to.borrow());
    match (from.date_naive() == to.date_naive(), from.timestamp() == to.timestamp()) {
        (_, true) => moment(from),
        (true, false) => format!("{} to {}", from.format("%Y-%m-%d %H:%M:%S"), to.format("%H:%M:%S UTC")),
        (false, false) => format!("{} to {}", moment(from), moment(to)),
    }
}

pub(in crate::api) fn capitalized(text: impl ToString) -> String {
    let text = text.to_string();
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A snake_case code, as a label.
pub(in crate::api) fn label(code: impl ToString) -> String {
    capitalized(code).replace('_', " ")
}

pub(in crate::api) fn meaning(state: impl Borrow<State>) -> &'static str {
    match state.borrow() {
        State::Pending => "Stored, and waiting for a first attempt or a retry that is proven safe.",
        State::Queued => "Handed to the broker, and waiting for a worker.",
        State::Held => "Policy stopped it before an attempt.",
        State::Attempted => "A request may be on its way.",
        State::Unresolved => "The provider may or may not have accepted it. It is not sent again on a guess.",
        State::Acknowledged => "The provider accepted it.",
        State::Confirmed => "The provider accepted it, and it reached the recipient.",
        State::Undelivered => "The provider accepted it, and it did not reach the recipient.",
        State::Failed => "It is proven that the provider never accepted it.",
        State::Cancelled => "It was withdrawn, and never accepted.",
        State::Abandoned => "An operator closed it without knowing whether it was accepted.",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn digits_are_grouped_in_threes() {
        let numbers = [0, 999, 1000, 12_345, 100_000, 1_234_567];
        assert_eq!(numbers.map(super::grouped), ["0", "999", "1,000", "12,345", "100,000", "1,234,567"]);
    }
}
