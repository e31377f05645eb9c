//! What a parked or held intent waits for. The relay's SQL knows the same spellings.

use std::fmt;

use uuid::Uuid;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Line {
    /// A process that has its route.
    UnknownRoute,
    Approval(String),
    /// The end of the intent that it repeats.
    First(Uuid),
    /// The same, or that intent's turning `unresolved`.
    Watch(Uuid),
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownRoute => f.write_str("unknown_route"),
            Self::Approval(name) => write!(f, "approval:{name}"),
            Self::First(id) => write!(f, "first:{id}"),
            Self::Watch(id) => write!(f, "watch:{id}"),
        }
    }
}
