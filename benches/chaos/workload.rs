//! The routes, and which intent goes on which.

use std::net::SocketAddr;
use std::time::Duration;

use crate::checker::Order;
use crate::{callbacks, clock};

pub const TIMEOUT: Duration = Duration::from_secs(2);
pub const SETTLE: Duration = Duration::from_secs(10);
/// Long enough for an attempt to lapse. It must stay under `SETTLE`, which is where the promises end.
pub const LONGEST_FREEZE: Duration = Duration::from_secs(8);
pub const MAX_ATTEMPTS: u32 = 20;
pub const HOSTS: u32 = 2;
pub const BATCH: u32 = 200;
pub const ROUTES: [&str; 10] =
    ["plain", "callback", "replay", "lookup", "ordered", "approval", "repeats", "matrix", "whatsapp", "webhooks"];
/// Each is named after its kind, which release 0.1.0 lacks.
const NEWER_ROUTES: [&str; 3] = ["matrix", "whatsapp", "webhooks"];
pub const LOOKUP_ROUTES: [&str; 2] = ["lookup", "ordered"];
/// It holds the URL of the route `replay`.
pub const URL_FILE: &str = "replay.url";
/// Of the route `webhooks`.
pub const TENANTS: u32 = 8;
pub const TOKEN: &str = "the-token-of-the-campaign";
const SECRETS_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
/// SQL for the number in an intent's key. `publish` adds the endpoint to it.
pub const KEY: &str = "split_part(key, ':', 1)::int";

pub fn route(key: u32) -> &'static str {
    match key % 20 {
        7 if clock::began_upgraded() => "webhooks",
        8 if clock::began_upgraded() => "matrix",
        9 if clock::began_upgraded() => "whatsapp",
        0..10 => "plain",
        10 => "callback",
        11..13 => "replay",
        13..16 => "lookup",
        16..18 => "ordered",
        18 => "approval",
        _ => "repeats",
    }
}

/// Every fortieth intent begins a chain of three, on three routes.
fn prerequisite(key: u32) -> Option<u32> {
    match key % 40 {
        _ if !clock::began_upgraded() => None,
        8 => Some(key - 7),
        13 => Some(key - 5),
        _ => None,
    }
}

/// Whether its host first stores a draft under its key, which must never be sent.
pub fn has_draft(key: u32) -> bool {
    clock::began_upgraded() && key % 40 == 2
}

pub fn tenant(key: u32) -> u32 {
    key / 20 % TENANTS
}

pub fn deduplicates(tenant: u32) -> bool {
    tenant % 2 == 1
}

pub fn is_disabled_at_times(tenant: u32) -> bool {
    tenant < TENANTS / 2
}

pub fn host(key: u32) -> u32 {
    key / BATCH % HOSTS
}

pub fn order(key: u32) -> Order {
    let route = route(key);
    // The two of a pair lie in one batch, or in the batches of two hosts.
    let gap = BATCH * 3 / 5;
    // All of the route `repeats` comes in pairs, and half of `replay`.
    let is_paired = matches!(key % 20, 12 | 19);
    Order {
        message: if is_paired && key / gap % 2 == 1 { key - gap } else { key },
        // Only one host writes to a lane, since transactions that overlap have no order.
        lane: (route == "ordered").then(|| (key / 2000 * 8 + key / 20 % 8) * HOSTS + host(key)),
        max_attempts: if key.is_multiple_of(23) && route != "webhooks" { 1 } else { MAX_ATTEMPTS },
        after: prerequisite(key),
        forbidden: route == "approval" && (key / 20).is_multiple_of(50),
        may_be_disabled: route == "webhooks" && is_disabled_at_times(tenant(key)),
    }
}

pub fn is_approved_late(key: u32) -> bool {
    (key / 20).is_multiple_of(3)
}

pub fn configuration(provider: SocketAddr, api_port: u16) -> String {
    let (timeout, settle) = (TIMEOUT.as_secs(), SETTLE.as_secs());
    let lookup = format!(
        "lookup = {{ url = 'http://{provider}/{{id}}', settle = '{settle}s', every = '1s', rate = '1000/s', confirm = false }}"
    );
    let repeats = "repeats = { within = '24h', then = 'suppress' }";
    let mut text = format!(
        "[broker]\nrepublish_after = '3s'\n[metrics]\nlisten = '127.0.0.1:0'\n[api]\nlisten = '127.0.0.1:{api_port}'\n"
    );
    if clock::began_upgraded() {
        text += &format!("tokens = [{{ name = 'customers', role = 'host', token = '{TOKEN}' }}]\n");
    }
    for name in ROUTES.into_iter().filter(|name| clock::began_upgraded() || !NEWER_ROUTES.contains(name)) {
        // The provider knows an intent by the start of the path, and a route by its end.
        let hosted = |path: &str| {
            format!(
                "kind = '{name}'\napi_url = 'http://{provider}'\ntoken = 'example'\noperations.send = 'POST /{{id}}/{path}'\n\
                 statuses = {{ retry = [429], rejected = [422] }}\nrate = false\ndestination_rate = false\nconcurrency = 64"
            )
        };
        let address = match name {
            "matrix" => hosted("replay-0"),
            "whatsapp" => hosted("events"),
            "webhooks" => format!(
                "kind = 'webhooks'\nsecrets_key = '{SECRETS_KEY}'\nallow_networks = ['127.0.0.1/32']\nallow_http = true"
            ),
            "callback" => format!("url = 'http://{provider}/{{id}}/callback'"),
            "replay" => format!("url = {{ file = '{URL_FILE}' }}"),
            _ => format!("url = 'http://{provider}/{{id}}'"),
        };
        let own = match name {
            "plain" => "breaker = false\nconcurrency = 128".into(),
            "approval" => "breaker = { after = 3, cooldown = '200ms' }\nallow = [{ approval = true }]".into(),
            "callback" => format!("breaker = false\ncallback_secret = '{}'", callbacks::secret()),
            "replay" => format!("breaker = false\nreplay_within = '10m'\n{repeats}"),
            "matrix" => "breaker = false\nreplay_within = '10m'".into(),
            "whatsapp" => {
                format!("breaker = false\nphone_number_id = '1'\ncallback_secret = '{}'", callbacks::secret())
            }
            "webhooks" => "breaker = { after = 3, cooldown = '200ms' }\nconcurrency = 64".into(),
            "repeats" => format!("breaker = false\n{repeats}"),
            _ => format!("breaker = false\n{lookup}"),
        };
        text += &format!(
            "[routes.{name}]\n{address}\ntimeout = '{timeout}s'\nmax_attempts = {MAX_ATTEMPTS}\n\
             backoff = {{ initial = '100ms', max = '1s' }}\n{own}\n"
        );
    }
    text
}
