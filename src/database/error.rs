//! Database failures, split by what an operator would do about them.

use std::error::Error as _;
use std::io;

use tokio_postgres::error::Severity;

/// Stands in for a SQLSTATE when a value could not be encoded or decoded on our side.
const CLIENT_CODE: &str = "client";

/// Never holds the server's DETAIL or CONTEXT, which can quote a payload.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum DbError {
    /// A statement that was under way may or may not have committed.
    #[error("cannot use the database{}: {cause}", suffix(" at ", .server))]
    Unreachable { server: Option<String>, cause: String, code: Option<String> },
    #[error("sendproof's schema is missing or out of date ({message}); run `sendproof migrate`")]
    NotInstalled { code: String, message: String },
    #[error("{message}; give this database user a role with `sendproof grant`")]
    Denied { message: String },
    #[error("{message} ({code}){}", suffix("; hint: ", .hint))]
    Refused { code: String, message: String, hint: Option<String> },
}

impl DbError {
    /// The SQLSTATE, where the server gave one.
    pub(crate) fn code(&self) -> Option<&str> {
        match self {
            Self::Unreachable { code, .. } => code.as_deref(),
            Self::Denied { .. } => Some("42501"),
            Self::NotInstalled { code, .. } | Self::Refused { code, .. } => Some(code),
        }
    }

    /// The server's complaint, where a value that it was given is at fault.
    pub(crate) fn invalid_argument(&self) -> Option<&str> {
        match self {
            Self::Refused { code, message, .. } if code.starts_with("22") => {
                Some(message.trim_start_matches("sendproof: "))
            }
            _ => None,
        }
    }

    pub(super) fn lost(error: &tokio_postgres::Error) -> Self {
        Self::Unreachable { server: None, cause: cause(error), code: error.code().map(|code| code.code().to_owned()) }
    }

    /// Names the server in an `Unreachable`.
    pub(super) fn at(mut self, name: &str) -> Self {
        if let Self::Unreachable { server, .. } = &mut self {
            *server = Some(name.to_owned());
        }
        self
    }
}

impl From<tokio_postgres::Error> for DbError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(reply) = error.as_db_error() else {
            let io_error = error.source().and_then(|source| source.downcast_ref::<io::Error>());
            if error.is_closed() || io_error.is_some_and(|io_error| io_error.kind() != io::ErrorKind::InvalidInput) {
                return Self::lost(&error);
            }
            return Self::Refused { code: CLIENT_CODE.to_owned(), message: cause(&error), hint: None };
        };
        let code = reply.code().code().to_owned();
        let message = reply.message().to_owned();
        let ends_session = matches!(reply.parsed_severity(), Some(Severity::Fatal | Severity::Panic));
        // Class 08 is a connection fault, 57P a shutdown, and 25006 a server that is now a standby.
        if ends_session || code.starts_with("08") || code.starts_with("57P") || code == "25006" {
            return Self::lost(&error);
        }
        match code.as_str() {
            "3F000" | "42P01" | "42883" => Self::NotInstalled { code, message },
            "42501" => Self::Denied { message },
            _ => Self::Refused { code, message, hint: reply.hint().map(str::to_owned) },
        }
    }
}

fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(reply), _) => reply.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn suffix(lead: &str, text: &Option<String>) -> String {
    text.as_ref().map(|text| format!("{lead}{text}")).unwrap_or_default()
}
