//! Everything before the first request byte: DNS, TCP, a proxy's tunnel and TLS.

use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use http::header::PROXY_AUTHORIZATION;
use http::{HeaderValue, Request, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{AlertDescription, CertificateError, ClientConfig};
use tokio::net::TcpStream;
use tokio_util::either::Either;
use tower_service::Service;
use url::{Host, Url};

use super::guard::{Guard, system_resolver};
use super::protocol::Tls;
use super::wire::Stream;
use super::{basic_auth, describe};

pub(crate) struct Connector {
    origin: Uri,
    tcp: HttpConnector,
    proxy: Option<Proxy>,
    tls: Option<Tls>,
    /// For a stranger's URL, with its host.
    guard: Option<(Guard, Host)>,
}

enum Proxy {
    Tunnel(Tunnel<HttpConnector>),
    /// Proxies commonly refuse to tunnel to any port but 443.
    Forward {
        address: Uri,
        credentials: Option<HeaderValue>,
    },
}

impl Connector {
    /// Connects straight to the host of `url`, trusting the system's roots and those in `ca_file`.
    pub(crate) fn new(url: &Url, ca_file: Option<&Path>) -> anyhow::Result<Self> {
        let uses_tls = url.scheme() == "https";
        ensure!(uses_tls || ca_file.is_none(), "`ca_file` is set, but the URL does not start with https://");
        Self::trusting(url, uses_tls.then(|| crate::tls::client_config(ca_file)).transpose()?)
    }

    /// Dials only the addresses that `guard` permits.
    pub(crate) fn guarded(url: &Url, trust: &Arc<ClientConfig>, guard: Guard) -> anyhow::Result<Self> {
        let direct = Self::trusting(url, (url.scheme() == "https").then(|| Arc::clone(trust)))?;
        Ok(Self { guard: Some((guard, url.host().context("has no host")?.to_owned())), ..direct })
    }

    fn trusting(url: &Url, trust: Option<Arc<ClientConfig>>) -> anyhow::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let tls = trust.map(|trust| {
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            anyhow::Ok(Tls::new(trust, ServerName::try_from(host.to_owned()).context("not a valid host for TLS")?))
        });
        Ok(Self { origin: origin(url)?, tcp, proxy: None, tls: tls.transpose()?, guard: None })
    }

    /// Shows this certificate to a server that asks for one.
    pub(crate) fn presenting(mut self, identity: CertifiedKey) -> anyhow::Result<Self> {
        self.tls.as_mut().context("is set, but the URL does not start with https://")?.present(identity);
        Ok(self)
    }

    pub(crate) fn through(mut self, proxy: &Url) -> anyhow::Result<Self> {
        ensure!(proxy.scheme() == "http", "must start with http://");
        let (address, credentials) = (origin(proxy)?, basic_auth(proxy).map(HeaderValue::try_from).transpose()?);
        self.proxy = Some(if self.tls.is_some() {
            Proxy::Tunnel(credentials.into_iter().fold(Tunnel::new(address, self.tcp.clone()), Tunnel::with_auth))
        } else {
            Proxy::Forward { address, credentials }
        });
        Ok(self)
    }

    /// A proxy that forwards must be told the whole URL.
    pub(super) fn address<B>(&self, request: &mut Request<B>) -> Result<(), String> {
        if let Some(Proxy::Forward { credentials, .. }) = &self.proxy {
            let mut parts = self.origin.clone().into_parts();
            parts.path_and_query = request.uri().path_and_query().cloned();
            *request.uri_mut() = Uri::from_parts(parts).map_err(|error| error.to_string())?;
            request.headers_mut().extend(credentials.clone().map(|value| (Some(PROXY_AUTHORIZATION), value)));
        }
        Ok(())
    }

    pub(super) async fn connect(&self) -> Result<Stream, String> {
        Ok(match &self.tls {
            Some(tls) => Either::Right(Box::new(tls.connect(|| self.reach()).await?)),
            None => Either::Left(self.reach().await?),
        })
    }

    async fn reach(&self) -> Result<TcpStream, String> {
        if let Some((guard, host)) = &self.guard {
            let mut tcp = HttpConnector::new_with_resolver(guard.addresses(host, system_resolver).await?);
            tcp.set_nodelay(true);
            // A name, since hyper would dial a literal address without asking its resolver.
            let any_name = format!("http://checked:{}", self.origin.port_u16().unwrap_or_default());
            return dial(tcp, &any_name.parse().map_err(|error| describe(&error))?).await;
        }
        let blame_proxy = |cause| format!("proxy: {cause}");
        match &self.proxy {
            Some(Proxy::Tunnel(tunnel)) => dial(tunnel.clone(), &self.origin).await.map_err(blame_proxy),
            Some(Proxy::Forward { address, .. }) => dial(self.tcp.clone(), address).await.map_err(blame_proxy),
            None => dial(self.tcp.clone(), &self.origin).await,
        }
    }
}

fn origin(url: &Url) -> anyhow::Result<Uri> {
    let (host, port) = url.host_str().zip(url.port_or_known_default()).context("has no host")?;
    format!("{}://{host}:{port}", url.scheme()).parse().context("not a valid host")
}

async fn dial<S>(mut service: S, origin: &Uri) -> Result<TcpStream, String>
where
    S: Service<Uri, Response = TokioIo<TcpStream>, Error: Error + 'static>,
{
    poll_fn(|context| service.poll_ready(context)).await.map_err(|error| describe(&error))?;
    service.call(origin.clone()).await.map(TokioIo::into_inner).map_err(|error| describe(&error))
}

fn tls_error(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

/// Whether the server sent one of the alerts that refuse a client's certificate, or its absence.
pub(super) fn refuses_our_certificate(error: &io::Error) -> bool {
    matches!(
        tls_error(error),
        Some(rustls::Error::AlertReceived(
            AlertDescription::CertificateRequired
                | AlertDescription::BadCertificate
                | AlertDescription::UnsupportedCertificate
                | AlertDescription::CertificateRevoked
                | AlertDescription::CertificateExpired
                | AlertDescription::CertificateUnknown
                | AlertDescription::UnknownCA
        ))
    )
}

pub(crate) fn describe_tls(error: &io::Error) -> String {
    match tls_error(error) {
        _ if refuses_our_certificate(error) => {
            format!("the server wants a client certificate that it trusts ({error})")
        }
        // TLS 1.2 has no alert of its own for a missing certificate.
        Some(rustls::Error::AlertReceived(AlertDescription::HandshakeFailure)) => {
            format!("the server wants a client certificate or other ciphers ({error})")
        }
        Some(refusal) if crate::tls::is_marked_as_ca(refusal) => {
            "the certificate is marked as a CA's; a self-signed one goes in `ca_file`".to_owned()
        }
        // rustls would quote our host and the names that the peer chose.
        Some(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {
            "the certificate is for another host".to_owned()
        }
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "the certificate's issuer is not trusted; a private CA goes in `ca_file`".to_owned()
        }
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_guarded_connector_dials_its_own_listener_only_where_loopback_is_allowed() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let trust = crate::tls::client_config(None).unwrap();
        for host in ["127.0.0.1", "localhost"] {
            let url = format!("http://{host}:{}/", listener.local_addr().unwrap().port()).parse().unwrap();
            let reach = async |guard| Connector::guarded(&url, &trust, guard).unwrap().reach().await;
            assert_eq!(reach(Guard::default()).await.unwrap_err(), "the host has no public address");
            let dialled = reach(Guard { allowed: vec!["127.0.0.1/32".parse().unwrap()] }).await.unwrap();
            // A refused try that had connected would be ahead of it.
            assert_eq!(listener.accept().await.unwrap().1, dialled.local_addr().unwrap());
        }
    }
}
