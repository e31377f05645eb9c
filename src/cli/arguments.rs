//! The commands and their flags.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand};
use uuid::Uuid;

use super::endpoints::{EndpointsCommand, Publish};
use crate::config::Role;
use crate::decision::{Reason, State, Time};
use crate::operations::{Attempts, Finding};
use crate::store::{Filter, OnConflict};
use crate::telemetry::LogFormat;

/// An outbox relay that retries only on proof that the provider did not accept the request
#[derive(Parser)]
#[command(
    name = "sendproof",
    version,
    after_help = "Exit status: 0 done, 1 refused or failed, 2 wrong usage or configuration."
)]
pub(super) struct Cli {
    /// The configuration file [default: sendproof.toml]
    #[arg(long, global = true, env = "SENDPROOF_CONFIG", value_name = "FILE", help_heading = "Global options")]
    pub config: Option<PathBuf>,
    /// Keep to one of `[databases]`; sending needs it where there are several
    #[arg(long, global = true, value_name = "NAME", help_heading = "Global options")]
    pub database: Option<String>,
    /// Print JSON
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// How to write logs; RUST_LOG sets their level
    #[arg(long, global = true, env = "SENDPROOF_LOG_FORMAT", default_value = "auto", value_name = "FORMAT")]
    #[arg(help_heading = "Global options")]
    pub log_format: LogFormat,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write a configuration file to start from
    Init {
        /// The kind of its route, such as stripe or smtp
        #[arg(long, default_value = "http")]
        kind: String,
    },
    /// Work with the files that describe providers
    #[command(subcommand)]
    Profile(ProfileCommand),
    /// Work with the configuration
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Install or upgrade the schema
    Migrate {
        /// Write the SQL for your own migration tool, and connect to nothing
        #[arg(long)]
        print: bool,
        /// The release that the database has, such as 0.1.0; by default it has none
        #[arg(long, value_name = "VERSION", requires = "print")]
        from: Option<String>,
        /// Add sendproof.simulate, to a new database for an application's tests
        #[arg(long)]
        for_tests: bool,
    },
    /// Give a database user one of sendproof's roles
    Grant {
        /// host, viewer, witness, approver, operator or service
        role: Role,
        db_user: String,
    },
    /// Take all of sendproof's roles from a database user
    Revoke { db_user: String },
    /// Check the database, the broker and the way to each provider, without sending anything
    Doctor,
    /// Serve every role in one process
    Run,
    /// Publish due intents to the broker, and sweep for lapsed and expired ones
    Relay,
    /// Take tickets from the broker and call the providers
    Worker,
    /// Serve the `[api]` listener
    Api,
    /// Store one intent
    Send(Box<Send>),
    /// Store an event for each of a tenant's endpoints that subscribes to it
    Publish(Publish),
    /// Manage customers' endpoints, on a route of the webhooks kind
    #[command(subcommand)]
    Endpoints(EndpointsCommand),
    /// Give a model the tools send_message and message_status, over standard input and output
    Mcp {
        /// The only route that it can use
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        route: String,
        /// Who it sends as, and whose intents it can read
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        sender: Option<String>,
        /// Use this HTTP API in place of the database, with the token in SENDPROOF_API_TOKEN
        #[arg(long, value_name = "URL")]
        api: Option<url::Url>,
    },
    /// Count the intents of each route
    Status,
    /// List intents, oldest first
    List(List),
    /// Print each step that closed an intent, changed a closed one, or made it held or unresolved
    Changes {
        /// Start behind this cursor, which is the first field of a line
        #[arg(long, value_name = "CURSOR")]
        after: Option<String>,
        /// Keep printing them as they come
        #[arg(long)]
        follow: bool,
    },
    /// Print one intent and its history
    Show {
        #[arg(value_parser = id)]
        id: Uuid,
        /// Also print its payload, its headers and the excerpt of the last reply
        #[arg(long)]
        payload: bool,
    },
    /// Find the first thing about an intent that is unproved, and what to do next
    Explain {
        #[arg(value_parser = id)]
        id: Uuid,
    },
    /// Print an intent's record for an incident, without its payload or exact recipient
    Evidence {
        #[arg(value_parser = id)]
        id: Uuid,
    },
    /// Check or export the history
    #[command(subcommand)]
    Audit(AuditCommand),
    /// Settle intents with evidence
    Resolve(Resolve),
    /// Send unresolved intents once more, with the same id and bytes
    Replay {
        /// The provider may have accepted them already
        #[arg(long, required = true)]
        accept_duplicate_risk: bool,
        #[command(flatten)]
        acting: Acting,
    },
    /// Reopen failed intents, with a fresh budget of attempts
    Retry(Acting),
    /// Withdraw pending, queued or held intents
    Cancel(Acting),
    /// Remove the payload, headers, reply and destination of intents, and send them no more
    Erase(Acting),
    /// Approve intents, each for its own destination and payload
    Approve {
        /// How long the approval lasts, such as 1h
        #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
        period: Duration,
        #[command(flatten)]
        acting: Acting,
    },
    /// Waive a repeat hold, or have any other hold checked again
    Release(Acting),
    /// Pause, resume or probe a route on the whole fleet
    #[command(subcommand)]
    Route(RouteCommand),
    /// Say that the database was restored: every intent that was open and due turns unresolved
    Restored {
        /// Say instead, beforehand, that the next failover or move will lose nothing
        #[arg(long)]
        lossless: bool,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub(super) enum ConfigCommand {
    /// Check the file and its secrets, without connecting to anything
    Check,
}

#[derive(Subcommand)]
pub(super) enum ProfileCommand {
    /// Print the profile of a built-in kind
    Show { kind: String },
    /// Run a profile's example exchanges against its rules
    Check { file: PathBuf },
}

#[derive(Subcommand)]
pub(super) enum AuditCommand {
    /// Check every hash chain, that each step was legal, and that every retry follows proof
    Verify {
        /// Check this export, with no database
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// Write the closed records that no export has had, with their history, as JSON lines
    Export {
        /// Add to this file, and wait for the disk; by default it writes to standard output
        #[arg(long)]
        file: Option<PathBuf>,
        /// Also write those that an earlier export had
        #[arg(long)]
        all: bool,
    },
}

#[derive(Subcommand)]
pub(super) enum RouteCommand {
    /// Start no new attempt; those under way finish, and nothing is lost
    Pause { route: String },
    /// Let a paused route go on
    Resume { route: String },
    /// Send the next probe of each open breaker at once, as after mending a credential
    Probe { route: String },
}

#[derive(Args)]
pub(super) struct Send {
    pub route: String,
    /// The bytes to send, or - to read them from standard input
    pub payload: OsString,
    /// The event's stable identity; the same key never makes a second intent
    #[arg(long)]
    pub key: Option<String>,
    /// What the key is unique within [default: the route]
    #[arg(long)]
    pub scope: Option<String>,
    /// The exact recipient
    #[arg(long, allow_negative_numbers = true)]
    pub destination: Option<String>,
    /// For a known key with other content: error, keep-first or replace
    #[arg(long, default_value = "error")]
    pub on_conflict: OnConflict,
    /// Start again if the key's intent has failed
    #[arg(long)]
    pub reopen_failed: bool,
    /// A header to pass on; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = header)]
    pub headers: Vec<(String, String)>,
    /// A time, or a duration from now
    #[arg(long, value_name = "WHEN", value_parser = ahead)]
    pub not_before: Option<SystemTime>,
    /// A time, or a duration from now
    #[arg(long, value_name = "WHEN", value_parser = ahead)]
    pub expires_at: Option<SystemTime>,
    /// Lowers the route's limit; 1 means never retry
    #[arg(long, value_name = "N")]
    pub max_attempts: Option<i32>,
    /// Intents with one ordering key go one at a time, in order
    #[arg(long, value_name = "KEY")]
    pub ordering_key: Option<String>,
    /// Who asks for it
    #[arg(long)]
    pub sender: Option<String>,
    /// How the sender was verified
    #[arg(long, value_name = "TEXT")]
    pub sender_evidence: Option<String>,
    /// The approval that covers it
    #[arg(long)]
    pub approval: Option<String>,
    /// From 0 (first) to 9 [default: 5]
    #[arg(long, value_name = "N")]
    pub priority: Option<i32>,
    /// Whose intent it is; tenants take turns
    #[arg(long)]
    pub tenant: Option<String>,
    /// Which of the route's operations to call
    #[arg(long)]
    pub operation: Option<String>,
    /// Go only once this intent is accepted
    #[arg(long, value_name = "ID", value_parser = id)]
    pub after: Option<Uuid>,
    /// Wait up to this long, such as 10s, until it is closed, held or unresolved; the exit status is 0 either way
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub wait: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Which intents")]
pub(super) struct Selection {
    #[arg(value_name = "ID", value_parser = id)]
    ids: Vec<Uuid>,
    /// May be repeated
    #[arg(long)]
    route: Vec<String>,
    /// May be repeated, or separated by commas
    #[arg(long, value_delimiter = ',')]
    state: Vec<State>,
    /// Such as worker-lost; may be repeated, or separated by commas
    #[arg(long, value_delimiter = ',', value_parser = reason)]
    reason: Vec<String>,
    /// The exact recipient
    #[arg(long, allow_negative_numbers = true)]
    destination: Option<String>,
    /// The host's key, in any scope
    #[arg(long)]
    key: Option<String>,
    /// Who asked for it
    #[arg(long)]
    sender: Option<String>,
    /// Whose intent it is
    #[arg(long)]
    tenant: Option<String>,
    /// The route's operation that it calls
    #[arg(long)]
    operation: Option<String>,
    /// From 0 (first) to 9
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..=9))]
    priority: Option<i32>,
    /// The status of the latest attempt's reply
    #[arg(long, value_name = "STATUS")]
    http_status: Option<u16>,
    /// Stored at or after this: a time, a date (UTC), or a duration ago, such as 2h
    #[arg(long, value_name = "WHEN", value_parser = ago)]
    since: Option<Time>,
    /// Stored before this
    #[arg(long, value_name = "WHEN", value_parser = ago)]
    until: Option<Time>,
}

impl From<Selection> for Filter {
    fn from(selection: Selection) -> Self {
        Self {
            ids: selection.ids,
            routes: selection.route,
            states: selection.state,
            reasons: selection.reason,
            destination: selection.destination,
            key: selection.key,
            sender: selection.sender,
            tenant: selection.tenant,
            operation: selection.operation,
            priority: selection.priority,
            http_status: selection.http_status.map(i32::from),
            since: selection.since,
            until: selection.until,
        }
    }
}

#[derive(Args)]
pub(super) struct List {
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Print at most this many; 0 for all, which is the default with --csv
    #[arg(long, default_value_t = 100, default_value_if("csv", "true", "0"), value_name = "N")]
    pub limit: usize,
    /// Start behind this id
    #[arg(long, value_name = "ID")]
    pub after: Option<Uuid>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub(super) struct Acting {
    /// Say what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Change nothing unless exactly this many intents match
    #[arg(long, value_name = "N")]
    pub expect: Option<usize>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub(super) struct Resolve {
    /// acknowledged, confirmed, undelivered, not-accepted (which allows a retry) or abandoned
    #[arg(long = "as", value_name = "STATUS", required_unless_present = "from")]
    pub finding: Option<Finding>,
    /// What you saw, and where; it goes on the record
    #[arg(long, value_name = "TEXT", required_unless_present = "from")]
    pub evidence: Option<String>,
    /// A CSV with the columns id and status, and perhaps receipt and attempt; all of it is applied, or none
    #[arg(long, value_name = "FILE", conflicts_with_all = ["finding", "attempt", "receipt", "Selection"])]
    pub from: Option<PathBuf>,
    /// The attempt that a refusal speaks for, or all: every one that has ended by now
    #[arg(long, value_name = "N")]
    pub attempt: Option<Attempts>,
    /// The provider's own name for the message
    #[arg(long)]
    pub receipt: Option<String>,
    #[command(flatten)]
    pub acting: Acting,
}

fn reason(text: &str) -> Result<String, String> {
    let code = text.to_ascii_lowercase().replace('-', "_");
    Some(code)
        .filter(|code| Reason::CODES.contains(&code.as_str()))
        .ok_or_else(|| format!("expected one of {}", Reason::CODES.join(", ")))
}

fn id(text: &str) -> Result<Uuid, &'static str> {
    text.parse().map_err(|_| "expected an intent's id; `sendproof list --key KEY` finds it from a key")
}

pub(super) fn header(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once(':').ok_or("expected NAME: VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn ago(text: &str) -> Result<Time, &'static str> {
    moment(text, Time::checked_sub_signed)
}

fn ahead(text: &str) -> Result<SystemTime, &'static str> {
    moment(text, Time::checked_add_signed).map(SystemTime::from)
}

fn moment(text: &str, shift: fn(Time, TimeDelta) -> Option<Time>) -> Result<Time, &'static str> {
    let time = || text.parse::<DateTime<Utc>>().ok();
    let date = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    let relative = || shift(Utc::now(), TimeDelta::from_std(humantime::parse_duration(text).ok()?).ok()?);
    time()
        .or_else(date)
        .or_else(relative)
        .ok_or("expected a time with its zone (2030-01-31T09:00:00Z), a date, or a duration (2h)")
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn any_text_is_refused_or_no_later_ago_than_ahead(
        text in arbitrary::text(&["2h", "2026-01-31", "2026-01-31T10:00:00+02:00", "262000years", "18446744073709551615s"])
    ) {
        if let (Ok(past), Ok(future)) = (ago(&text), ahead(&text)) {
            prop_assert!(SystemTime::from(past) <= future);
        }
    }
}
