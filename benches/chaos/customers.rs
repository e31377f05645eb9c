//! The tenants of the route `webhooks`. Each has one endpoint, and keeps changing it over the API.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use reqwest::{Client, Method};
use serde_json::{Value, json};

use crate::workload::{self, TENANTS, TOKEN};
use crate::{RUNTIME, clock};

const LONGEST_START: Duration = Duration::from_secs(60);

pub struct Customers {
    client: Client,
    url: String,
    provider: SocketAddr,
    /// By tenant. An upgrade's campaign has none.
    pub endpoints: Vec<String>,
    pub changes: AtomicUsize,
}

impl Customers {
    pub fn add_endpoints(api_port: u16, provider: SocketAddr) -> Result<Self> {
        let client = Client::builder().no_proxy().timeout(Duration::from_secs(5)).build()?;
        let url = format!("http://127.0.0.1:{api_port}/v1/routes/webhooks/endpoints");
        let mut customers = Self { client, url, provider, endpoints: Vec::new(), changes: AtomicUsize::new(0) };
        if !clock::began_upgraded() {
            return Ok(customers);
        }
        let start = Instant::now();
        while customers.call(Method::GET, "", None)?.is_none() {
            ensure!(start.elapsed() < LONGEST_START && !clock::is_over(), "the API did not start");
            clock::pause(Duration::from_millis(100));
        }
        for tenant in 0..TENANTS {
            let window = workload::deduplicates(tenant).then_some("10m");
            let new =
                json!({ "tenant": tenant.to_string(), "url": customers.url_of(tenant, 0), "deduplicates_for": window });
            // Only once: a second try could give the tenant two.
            let stored = customers.call(Method::POST, "", Some(&new))?.context("the API did not add an endpoint")?;
            customers.endpoints.push(stored["id"].as_str().context("an endpoint has no id")?.to_owned());
        }
        Ok(customers)
    }

    /// Goes on until the faults are over, and leaves the endpoint enabled.
    pub fn keep_changing(&self, tenant: u32, seed: u64) -> Result<()> {
        let (mut dice, path) =
            (Rng::with_seed(seed ^ u64::from(tenant) << 8), format!("/{}", self.endpoints[tenant as usize]));
        for round in 1.. {
            let is_last = clock::is_calm();
            let patch = |body| (Method::PATCH, path.clone(), body);
            // The low rate leaves intents waiting, for the disabling to find.
            let mut changes = vec![
                patch(json!({ "rate": "1/s" })),
                (Method::POST, format!("{path}/rotate"), json!({ "overlap": "1s" })),
            ];
            if workload::is_disabled_at_times(tenant) {
                changes.extend([false, true].map(|enabled| patch(json!({ "enabled": enabled }))));
            }
            changes.extend([patch(json!({ "rate": null })), patch(json!({ "url": self.url_of(tenant, round) }))]);
            if is_last {
                // A restore may have brought back any earlier setting.
                changes = vec![patch(json!({ "enabled": true, "rate": null }))];
            }
            for (method, path, body) in changes {
                clock::hold(Duration::from_millis(dice.u64(200..1200)));
                while self.call(method.clone(), &path, Some(&body))?.is_none() {
                    ensure!(!clock::is_over(), clock::CutShort);
                    clock::pause(Duration::from_millis(500));
                }
                self.changes.fetch_add(usize::from(!clock::is_calm()), Relaxed);
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// To the provider, each `replay-` path is an endpoint that knows only the ids that it accepted itself.
    fn url_of(&self, tenant: u32, round: u32) -> String {
        let manner = if workload::deduplicates(tenant) { "replay" } else { "plain" };
        format!("http://{}/webhooks/{tenant}/{manner}-{round}", self.provider)
    }

    /// None if an outage got in the way.
    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Option<Value>> {
        let mut request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(TOKEN);
        if let Some(body) = body {
            request = request.json(body);
        }
        RUNTIME.block_on(async {
            let Ok(reply) = request.send().await else { return Ok(None) };
            let (status, text) = (reply.status(), reply.text().await);
            let Some(text) = text.ok().filter(|_| !status.is_server_error()) else { return Ok(None) };
            ensure!(status.is_success(), "a call on an endpoint got {status}: {text}");
            Ok(Some(serde_json::from_str(&text)?))
        })
    }
}
