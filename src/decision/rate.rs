//! So many in so long, written `30/s`, `100/m` or `5/10s`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Rate {
    pub count: u32,
    pub per: Duration,
}

impl Rate {
    pub const fn per_second(count: u32) -> Self {
        Self { count, per: Duration::from_secs(1) }
    }

    /// The time from one to the next.
    pub fn interval(self) -> Duration {
        self.per / self.count
    }
}

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let rate = text.split_once('/').and_then(|(count, per)| {
            let per = per.trim().to_ascii_lowercase();
            let one = if per.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1" };
            Some(Self {
                count: count.trim().parse().ok()?,
                per: humantime::parse_duration(&format!("{one}{per}")).ok()?,
            })
        });
        let bounds = Duration::from_micros(1)..=Duration::from_hours(24);
        rate.filter(|rate| rate.count > 0 && bounds.contains(&rate.interval()))
            .ok_or("expected a rate such as \"30/s\" or \"100/m\", from 1 a day to a million a second")
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        format!("{}/{}", rate.count, humantime::format_duration(rate.per))
    }
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn any_text_is_refused_or_a_rate_that_survives_being_stored(
        text in arbitrary::text(&["30/s", "5/10s", "4294967295/200y", "1/1h 30m", "1/18446744073709551615s"])
    ) {
        if let Ok(rate) = Rate::try_from(text) {
            prop_assert!(!rate.interval().is_zero());
            prop_assert_eq!(Rate::try_from(String::from(rate)), Ok(rate));
        }
    }
}
