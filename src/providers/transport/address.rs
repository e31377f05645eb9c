//! The parts of an `http` or `https` URL. No error quotes one.

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str};
use url::{Position, Url};

/// All but RFC 3986's unreserved characters, so that a value stays one value in a path or a query.
pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn parse_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).context("not a valid URL")?;
    ensure!(matches!(url.scheme(), "http" | "https"), "must start with http:// or https://");
    ensure!(url.fragment().is_none(), "what follows `#` would not be sent; write it as %23");
    Ok(url)
}

pub(crate) fn host_header(url: &Url) -> anyhow::Result<HeaderValue> {
    HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]).context("not a valid host")
}

/// The URL's user and password as a header's value, if it has either.
pub(crate) fn basic_auth(url: &Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    Some(format!("Basic {}", STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>())))
}
