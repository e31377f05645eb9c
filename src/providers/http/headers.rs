//! Whose headers a request carries: ours first, then the route's, then the host's.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::providers::Invalid;
use crate::providers::transport::Spellings;

pub(super) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
pub(super) const ATTEMPT: HeaderName = HeaderName::from_static("sendproof-attempt");

/// Servers commonly refuse more than these.
const MOST_HEADERS: usize = 100;
const HOST_HEADER_BYTES: usize = 64 * 1024;

/// Ours, and those that would change how the request is framed or where it goes.
pub(super) fn is_reserved(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "idempotency-key"
            | "sendproof-attempt"
            | "host"
            | "content-length"
            | "transfer-encoding"
            | "connection"
            | "keep-alive"
            | "upgrade"
            | "expect"
            | "te"
            | "trailer"
            | "proxy-authorization"
            | "proxy-connection"
    )
}

pub(super) fn add_from_route(headers: &mut HeaderMap, name: &str, value: &str) -> anyhow::Result<()> {
    let name = HeaderName::try_from(name).ok().context("not a valid header name")?;
    ensure!(!is_reserved(&name), "a route cannot set this header");
    ensure!(!headers.contains_key(&name), "the route sets the {name} header twice");
    ensure!(headers.len() < MOST_HEADERS, "a route can set at most {MOST_HEADERS} headers");
    let mut value = HeaderValue::try_from(value).ok().context("the value has a line break or control character")?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(())
}

/// Leaves out any that is reserved or already set.
pub(super) fn add_from_host(
    headers: &mut HeaderMap,
    spellings: &mut Spellings,
    host: &BTreeMap<String, String>,
) -> Result<(), Invalid> {
    each_from_host(host, |written, name, value| {
        if !is_reserved(&name) && !headers.contains_key(&name) {
            headers.insert(name, value);
            spellings.add(written);
        }
    })
}

pub(super) fn check_from_host(host: &BTreeMap<String, String>) -> Result<(), Invalid> {
    each_from_host(host, |_, _, _| ())
}

fn each_from_host(
    host: &BTreeMap<String, String>,
    mut take: impl FnMut(&str, HeaderName, HeaderValue),
) -> Result<(), Invalid> {
    let bytes: usize = host.iter().map(|(name, value)| name.len() + value.len()).sum();
    if host.len() > MOST_HEADERS || bytes > HOST_HEADER_BYTES {
        return Err(Invalid(format!(
            "an intent can have at most {MOST_HEADERS} headers, of {HOST_HEADER_BYTES} bytes"
        )));
    }
    for (written, value) in host {
        let name =
            HeaderName::try_from(written).map_err(|_| Invalid("a header's name is not valid in HTTP".to_owned()))?;
        let value = HeaderValue::try_from(value)
            .map_err(|_| Invalid("a header's value has a line break or control character".to_owned()))?;
        take(written, name, value);
    }
    Ok(())
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn a_hosts_header_is_never_reserved_and_never_two_lines(
        name in arbitrary::text(&["Host", "Idempotency-Key", "traceparent"]),
        value in arbitrary::text(&["value", "a\r\nHost: b"]),
    ) {
        let (mut headers, host) = (HeaderMap::new(), BTreeMap::from([(name, value)]));
        prop_assert_eq!(add_from_host(&mut headers, &mut Spellings::default(), &host), check_from_host(&host));
        for (name, value) in &headers {
            prop_assert!(!is_reserved(name) && !value.as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)));
        }
    }
}
