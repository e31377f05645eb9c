//! What a parked or held intent waits for. The relay's SQL knows the same spellings.

use std::fmt;

use uuid::Uuid;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Line {
    /// A process that has its route.
    UnknownRoute,
    Approval(String),
    /// The end of the intent that it repeats.
    First(Uuid),
    /// The same, or that intent's turning `unresolved`.
    Watch(Uuid),
    /// The gate of one destination.
    To(String),
    /// The gate of `max_unresolved`.
    Cap,
    /// The route's own gate. Nothing is parked on it, since nothing could go in its place.
    Route,
}

impl Line {
    /// Intents with no destination share one.
    pub fn to(destination: Option<&str>) -> Self {
        Self::To(destination.unwrap_or_default().to_owned())
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownRoute => f.write_str("unknown_route"),
            Self::Approval(name) => write!(f, "approval:{name}"),
            Self::First(id) => write!(f, "first:{id}"),
            Self::Watch(id) => write!(f, "watch:{id}"),
            Self::To(destination) => write!(f, "to:{destination}"),
            Self::Cap => f.write_str("cap"),
            Self::Route => f.write_str("route"),
        }
    }
}
