//! How long the console takes to serve each page, beside many intents.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Client;

use crate::drain::await_arrivals;
use crate::median;
use crate::process::free_address;
use crate::sink::{Nginx, Sink};
use crate::site::{Intents, ROUTE, Site};
use crate::until;

const TOKEN: &str = "the-token-of-the-benchmark";
const TRIES: usize = 5;

/// `site` has `closed` records. It gains a tenth as many that are scheduled, and a hundredth as many doubts.
/// Gives the slowest page, and its median time in seconds.
pub fn slowest_page(site: &mut Site, closed: u64) -> Result<(&'static str, f64)> {
    let api = free_address()?;
    site.sections =
        format!("[api]\nlisten = '{api}'\ntokens = [{{ name = 'a', role = 'operator', token = '{TOKEN}' }}]");
    add_doubts(site, closed / 100)?;
    site.load(Intents { not_before: "now() + interval '30 days'", ..Intents::due(closed / 10) })?;
    site.database.execute("vacuum analyze")?;
    let _api = site.start("api")?;

    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none()).build()?;
    let signed_in = client.post(format!("http://{api}/sign-in")).body(format!("token={TOKEN}")).send()?;
    let cookie =
        signed_in.headers().get("set-cookie").context("no session")?.to_str()?.split(';').next().unwrap_or_default();
    let id: String =
        site.database.row("select id::text from sendproof.intents where state = 'unresolved' limit 1")?.get(0);
    let pages = [
        ("the overview", "/?span=24h", "Oldest doubt"),
        ("the inbox", "/inbox", "by route, cause and time"),
        ("what is held", "/inbox?view=held", "Nothing is held"),
        ("what is on its way", "/inbox?view=moving", "Next page"),
        ("what was accepted", "/inbox?view=accepted", "Next page"),
        ("what failed", "/inbox?view=failed", "Nothing has failed"),
        ("a filter that matches nothing", "/inbox?view=accepted&destination=nobody", "Nothing matches"),
        ("a search for a key", "/inbox?q=7", "/intents/"),
        ("a search that finds nothing", "/inbox?q=nothing", "Nothing was found"),
        ("an intent", &format!("/intents/{id}"), "Timeline"),
        ("pausing", "/switch?to=pause", ROUTE),
    ];
    let mut slowest = ("", 0.0);
    for (name, path, words) in pages {
        let time = |_| {
            let began = Instant::now();
            let page = client
                .get(format!("http://{api}{path}"))
                .header("cookie", cookie)
                .send()?
                .error_for_status()?
                .text()?;
            ensure!(page.contains(words), "{name} does not say {words:?}");
            Ok(began.elapsed().as_secs_f64())
        };
        let seconds = median((0..TRIES).map(time).collect::<Result<Vec<_>>>()?);
        eprintln!("{seconds:.3} s for {name}");
        if seconds > slowest.1 {
            slowest = (name, seconds);
        }
    }
    Ok(slowest)
}

/// The route is told that its provider's 200 proves nothing.
fn add_doubts(site: &mut Site, count: u64) -> Result<()> {
    let sink = Nginx::start()?;
    site.route_settings = "statuses.unresolved = [200]\nbreaker = false";
    site.configure(1, sink.url(), 256)?;
    site.load(Intents::due(count))?;
    let mut processes = [site.start("worker")?.0, site.start("relay")?.0];
    await_arrivals(&sink, count, &mut processes)?;
    until("the last results", || site.database.is_empty("sendproof.intents where state = 'attempted'"))
}
