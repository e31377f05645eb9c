//! `sendproof endpoints` and `sendproof publish`.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;
use uuid::Uuid;

use super::arguments::header;
use super::output::{self, Output, cell, fields, table, time};
use super::sending::read_payload;
use crate::config::{Config, ConfigError, Kind};
use crate::endpoints::{Endpoint, Health};
use crate::operations::{Databases, EndpointSettings, Endpoints, WithSecret};
use crate::providers::Webhooks;
use crate::store::{NewEvent, Store};

#[derive(Subcommand)]
pub(super) enum EndpointsCommand {
    /// Add an endpoint, and print its secret
    Add {
        route: String,
        /// Whose endpoint it is
        #[arg(long)]
        tenant: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// List a route's endpoints
    List {
        route: String,
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<String>,
        /// healthy, failing or disabled
        #[arg(long)]
        health: Option<Health>,
    },
    /// Print one endpoint
    Show {
        #[command(flatten)]
        which: Which,
        /// Also print its secret
        #[arg(long)]
        secret: bool,
    },
    /// Change an endpoint; the value none clears a description, a rate or a declaration
    Change {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        settings: Settings,
    },
    /// Send an endpoint nothing more; its intents that still wait will fail
    Disable(Which),
    /// Let a disabled endpoint have events again
    Enable(Which),
    /// Remove an endpoint and its secrets
    Delete(Which),
    /// Give an endpoint a new secret, and print it
    Rotate {
        #[command(flatten)]
        which: Which,
        /// For how long the old secret also signs
        #[arg(long, default_value = "24h", value_name = "DURATION", value_parser = humantime::parse_duration)]
        overlap: Duration,
    },
    /// Send an endpoint a test event
    Test(Which),
    /// Print a link to a tenant's portal
    PortalLink {
        route: String,
        /// Whoever has the link acts as this tenant
        #[arg(long)]
        tenant: String,
        /// At most 7d [default: 1h]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        expires_in: Option<Duration>,
    },
    /// Encrypt every endpoint under the first of the route's secrets_key, so that the others can be removed
    Reseal { route: String },
}

#[derive(Args)]
pub(super) struct Which {
    route: String,
    id: Uuid,
}

#[derive(Args)]
pub(super) struct Settings {
    /// Where its events go
    #[arg(long)]
    url: Option<String>,
    /// A note for its owner
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Such as invoice.*; may be repeated, or separated by commas [default: all]
    #[arg(long = "event-type", value_name = "PATTERN", value_delimiter = ',')]
    event_types: Option<Vec<String>>,
    /// May be repeated; they take the place of all that it had
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = header)]
    headers: Option<Vec<(String, String)>>,
    /// Such as 10/s
    #[arg(long)]
    rate: Option<String>,
    /// For how long its owner says that it drops a repeated id; doubt is then replayed
    #[arg(long, value_name = "DURATION")]
    deduplicates_for: Option<String>,
}

impl From<Settings> for EndpointSettings {
    fn from(given: Settings) -> Self {
        let or_none =
            |text: Option<String>| text.map(|text| Some(text).filter(|text| !text.eq_ignore_ascii_case("none")));
        Self {
            url: given.url,
            description: or_none(given.description),
            event_types: given.event_types,
            headers: given.headers.map(|headers| headers.into_iter().collect()),
            rate: or_none(given.rate),
            deduplicates_for: or_none(given.deduplicates_for),
            ..Self::default()
        }
    }
}

fn open(databases: &Databases, config: &Config, name: &str) -> Result<Endpoints, ConfigError> {
    let route = config.routes.get(name).filter(|route| route.kind == Kind::Webhooks);
    let route = route
        .ok_or_else(|| ConfigError::invalid("ROUTE", "the configuration has no such route of the webhooks kind"))?;
    Ok(Endpoints {
        databases: databases.clone(),
        route: name.to_owned(),
        webhooks: Arc::new(Webhooks::new(name, route)?),
        tenant: None,
    })
}

pub(super) async fn run(
    databases: &Databases,
    config: &Config,
    command: EndpointsCommand,
    out: Output,
) -> anyhow::Result<()> {
    let of = |route: &str| open(databases, config, route);
    let print = |endpoint: Endpoint| out.print(&endpoint, |endpoint| text(endpoint, None));
    let reveal = |found: WithSecret| out.print(&found, |found| text(&found.endpoint, Some(&found.secret)));
    let switch = |enabled| EndpointSettings { enabled: Some(enabled), ..EndpointSettings::default() };
    match command {
        EndpointsCommand::Add { route, tenant, settings } => {
            reveal(of(&route)?.create(EndpointSettings { tenant: Some(tenant), ..settings.into() }).await?)
        }
        EndpointsCommand::List { route, tenant, health } => {
            out.print(&of(&route)?.list(tenant, health, None, i64::MAX).await?, |endpoints| list_text(endpoints))
        }
        EndpointsCommand::Show { which, secret: true } => reveal(of(&which.route)?.with_secret(which.id).await?),
        EndpointsCommand::Show { which, .. } => print(of(&which.route)?.get(which.id).await?),
        EndpointsCommand::Change { which, settings } => {
            print(of(&which.route)?.change(which.id, settings.into()).await?)
        }
        EndpointsCommand::Disable(which) => print(of(&which.route)?.change(which.id, switch(false)).await?),
        EndpointsCommand::Enable(which) => print(of(&which.route)?.change(which.id, switch(true)).await?),
        EndpointsCommand::Rotate { which, overlap } => reveal(of(&which.route)?.rotate(which.id, overlap).await?),
        EndpointsCommand::Delete(Which { route, id }) => {
            of(&route)?.delete(id).await?;
            out.print(&json!({ "deleted": id }), |_| format!("Deleted endpoint {id}."))
        }
        EndpointsCommand::Test(which) => {
            let id = of(&which.route)?.send_test(which.id).await?;
            out.print(&json!({ "id": id }), |_| format!("Stored a test event. See `sendproof show {id}`."))
        }
        EndpointsCommand::PortalLink { route, tenant, expires_in } => {
            let (path, expires_at) = of(&route)?.portal_link(Some(tenant), expires_in)?;
            let url = config.base_url() + &path;
            out.print(&json!({ "url": url, "expires_at": expires_at }), |_| url.clone())
        }
        EndpointsCommand::Reseal { route } => {
            let (resealed, unreadable) = of(&route)?.reseal().await?;
            out.print(&json!({ "resealed": resealed, "unreadable": unreadable }), |_| {
                format!("Resealed {resealed} endpoints.")
            })?;
            anyhow::ensure!(
                unreadable == 0,
                "{unreadable} endpoints are encrypted under a key that secrets_key does not list"
            );
            Ok(())
        }
    }
}

fn text(endpoint: &Endpoint, secret: Option<&String>) -> String {
    let endpoint = endpoint.clone();
    fields([
        ("id", Some(endpoint.id.to_string())),
        ("database", endpoint.database),
        ("tenant", Some(endpoint.tenant)),
        ("url", Some(endpoint.url)),
        ("description", endpoint.description),
        ("event types", Some(endpoint.event_types.join(", "))),
        ("headers", Some(endpoint.header_names.join(", ")).filter(|names| !names.is_empty())),
        ("rate", endpoint.rate.map(String::from)),
        ("deduplicates for", endpoint.deduplicates_for.map(|window| humantime::format_duration(window).to_string())),
        ("declared by", endpoint.declared_by),
        ("health", Some(endpoint.health.to_string())),
        ("failing since", endpoint.failing_since.map(time)),
        ("disabled for", endpoint.disabled_reason.map(|reason| reason.to_string())),
        ("secret", secret.cloned()),
    ])
}

fn list_text(endpoints: &[Endpoint]) -> String {
    let row = |endpoint: &Endpoint| {
        vec![endpoint.id.to_string(), endpoint.tenant.clone(), endpoint.health.to_string(), endpoint.url.clone()]
    };
    table(&["id", "tenant", "health", "url"], endpoints.iter().map(row))
}

#[derive(Args)]
pub(super) struct Publish {
    route: String,
    /// The bytes to send, or - to read them from standard input
    payload: OsString,
    /// Whose endpoints get it
    #[arg(long)]
    tenant: String,
    /// Such as invoice.paid
    #[arg(long, value_name = "TYPE")]
    event_type: String,
    /// The event's stable identity; the same key stores nothing new
    #[arg(long)]
    key: Option<String>,
}

pub(super) async fn publish(store: &Store, given: Publish, out: Output) -> anyhow::Result<()> {
    let Publish { route, payload, tenant, event_type, key } = given;
    let event = NewEvent {
        route,
        tenant,
        event_type,
        payload: read_payload(payload)?,
        key,
        sender: None,
        sender_evidence: None,
    };
    let transaction = store.begin().await?;
    let intents = transaction.publish(&event).await?;
    transaction.commit().await?;
    if intents.is_empty() {
        output::note("No enabled endpoint of that route and tenant subscribes to it, so nothing was stored.");
    }
    out.print(&json!({ "intents": intents }), |_| {
        let rows = intents
            .iter()
            .map(|row| vec![row.id.to_string(), cell(row.endpoint), row.result.to_string(), row.state.to_string()]);
        table(&["id", "endpoint", "result", "state"], rows)
    })
}
