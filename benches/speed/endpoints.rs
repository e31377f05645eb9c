//! A `webhooks` route with its default settings, and one endpoint for each of many tenants.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::net::TcpSocket;
use tokio_util::task::AbortOnDropHandle;

use crate::drain::{await_arrivals, await_results, ensure_acknowledged, ensure_sent_once};
use crate::process::{Process, free_address};
use crate::sink::{Nginx, Sink};
use crate::site::{PAYLOAD, ROUTE, Site};
use crate::{Options, RUNTIME, pause};

const EVENTS_EACH: u64 = 5;
/// Together these outlast the route's `timeout`, so they meet the moment at which the hanging attempts all end.
const NEW_EVENTS: u64 = 40;
const NEW_EVENT_EVERY: Duration = Duration::from_millis(400);
/// Enough to share each flush of the WAL.
const CALLS_AT_ONCE: usize = 32;
/// The last digits of the tenants whose endpoints are in trouble.
const DEAD: u64 = 3;
const HANGING: u64 = 7;

const TOKEN: &str = "the-token-of-the-benchmark";
const SETTINGS: &str = "secrets_key = 'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA='
                        allow_networks = ['127.0.0.1/32']
                        allow_http = true";

/// What the healthy endpoints get while the others are in trouble.
pub struct Isolation {
    pub per_second: f64,
    pub share_of_all_healthy: f64,
    pub slowest_new_event: Duration,
}

pub fn isolation(options: &Options, tenants: u64) -> Result<Isolation> {
    ensure!(tenants >= 10, "it needs at least 10 endpoints");
    let (all_healthy, _) = drain_healthy(options, tenants, EVENTS_EACH)?;

    // A port that is bound, and not listened on, refuses connections and can go to nobody else.
    let (sink, dead, (hanging, _listening)) = (Nginx::start()?, bound_socket()?, listen_in_silence()?);
    let dead_address = dead.local_addr()?;
    let site = site_with_endpoints(options, tenants, |tenant| match tenant % 10 {
        DEAD => format!("http://{dead_address}/"),
        HANGING => format!("http://{hanging}/"),
        _ => sink.url().to_owned(),
    })?;
    load(&site, tenants, EVENTS_EACH)?;
    let healthy: Vec<_> = (0..tenants).filter(|tenant| ![DEAD, HANGING].contains(&(tenant % 10))).collect();
    let backlog = healthy.len() as u64 * EVENTS_EACH;
    let (per_second, mut processes) = drain(&site, &sink, backlog)?;

    let mut slowest_new_event = Duration::ZERO;
    for number in 0..NEW_EVENTS {
        let tenant = healthy[number as usize * healthy.len() / NEW_EVENTS as usize];
        let called_at = SystemTime::now();
        publish(&site, &format!("(values ({}, {tenant}))", tenants * EVENTS_EACH + number))?;
        await_arrivals(&sink, backlog + number + 1, &mut processes)?;
        slowest_new_event = slowest_new_event.max(sink.last_arrival()?.duration_since(called_at)?);
        pause(NEW_EVENT_EVERY)?;
    }

    for (digit, trouble, tried) in [(DEAD, "dead", "state <> 'unresolved'"), (HANGING, "hanging", "reason = 'timeout'")]
    {
        let theirs = format!("sendproof.intents where tenant::int % 10 = {digit}");
        let has_backlog = !site.database.is_empty(&format!("{theirs} and state in ('pending', 'queued', 'held')"))?;
        ensure!(has_backlog, "the {trouble} endpoints' backlog ended before the last new event");
        let was_tried = !site.database.is_empty(&format!("{theirs} and attempts > 0 and {tried}"))?;
        ensure!(was_tried, "no attempt found an endpoint {trouble}");
    }
    ensure_sent_once(&sink, backlog + NEW_EVENTS)?;
    ensure_acknowledged(&site, ROUTE, backlog + NEW_EVENTS)?;
    Ok(Isolation { per_second, share_of_all_healthy: per_second / all_healthy, slowest_new_event })
}

/// Gives the requests a second, and the worker's peak megabytes.
pub fn drain_healthy(options: &Options, tenants: u64, events_each: u64) -> Result<(f64, f64)> {
    let (sink, count) = (Nginx::start()?, tenants * events_each);
    let site = site_with_endpoints(options, tenants, |_| sink.url().to_owned())?;
    load(&site, tenants, events_each)?;
    let (per_second, [worker, _relay]) = drain(&site, &sink, count)?;
    await_results(&site)?;
    ensure_sent_once(&sink, count)?;
    ensure_acknowledged(&site, ROUTE, count)?;
    Ok((per_second, worker.peak_megabytes()?))
}

/// The clock starts with the relay, since endpoints in trouble could also delay the first healthy request.
fn drain(site: &Site, sink: &Nginx, count: u64) -> Result<(f64, [Process; 2])> {
    let (worker, _) = site.start("worker")?;
    let began = SystemTime::now();
    let mut processes = [worker, site.start("relay")?.0];
    await_arrivals(sink, count, &mut processes)?;
    Ok((count as f64 / sink.last_arrival()?.duration_since(began)?.as_secs_f64(), processes))
}

fn site_with_endpoints(options: &Options, tenants: u64, url_of: impl Fn(u64) -> String) -> Result<Site<'_>> {
    let (mut site, api) = (Site::migrated(options)?, free_address()?);
    site.sections = format!("[api]\nlisten = '{api}'\ntokens = [{{ name = 'a', role = 'host', token = '{TOKEN}' }}]");
    (site.kind, site.route_settings) = ("webhooks", SETTINGS);
    site.configure(1, "", 0)?;
    let _api = site.start("api")?;

    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(60)).build()?;
    let create = async |tenant: u64| {
        pause(Duration::ZERO)?;
        let endpoint = json!({ "tenant": tenant.to_string(), "url": format!("{}{tenant}", url_of(tenant)) });
        let request = client.post(format!("http://{api}/v1/routes/{ROUTE}/endpoints")).bearer_auth(TOKEN);
        let reply = request.json(&endpoint).send().await?;
        let (status, body) = (reply.status(), reply.text().await?);
        ensure!(status.is_success(), "a new endpoint got {status}: {body}");
        Ok(())
    };
    RUNTIME.block_on(stream::iter(0..tenants).map(&create).buffer_unordered(CALLS_AT_ONCE).try_collect::<()>())?;
    site.database.execute("analyze sendproof.endpoints")?;
    Ok(site)
}

fn load(site: &Site, tenants: u64, events_each: u64) -> Result<()> {
    publish(site, &format!("(select n, n % {tenants} from generate_series(0, {tenants} * {events_each} - 1) n)"))?;
    site.database.execute("vacuum analyze")
}

/// `events` is SQL for rows of a number and a tenant.
fn publish(site: &Site, events: &str) -> Result<()> {
    site.database.execute(&format!(
        "select count(*) from {events} e (n, tenant),
                              sendproof.publish('{ROUTE}', e.tenant::text, 'order.paid', {PAYLOAD}, n::text)"
    ))
}

fn bound_socket() -> Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    Ok(socket)
}

/// Reads every request and answers none, until the handle is dropped.
fn listen_in_silence() -> Result<(SocketAddr, AbortOnDropHandle<()>)> {
    let _runtime = RUNTIME.enter();
    let listener = bound_socket()?.listen(4096)?;
    let address = listener.local_addr()?;
    let accepting = tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await });
        }
    });
    Ok((address, AbortOnDropHandle::new(accepting)))
}
