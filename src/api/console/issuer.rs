//! Speaking to the OIDC issuer. It is discovered anew for each step of a sign-in, so one that is down stops no
//! process, and new keys work at once.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata};
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;
use url::Url;

use crate::config;

const REPLY_WITHIN: Duration = Duration::from_secs(10);
const REPLY_BYTES: usize = 1024 * 1024;
/// Anyone can start a sign-in, and must not be able to flood the issuer through us.
const REQUESTS_AT_ONCE: usize = 16;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub(super) struct Issuer {
    pub settings: config::Oidc,
    redirect_url: RedirectUrl,
    http: Http,
}

/// The random values that tie the issuer's answer to one sign-in.
#[derive(Serialize, Deserialize)]
pub(super) struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

impl Issuer {
    pub fn new(settings: &config::Oidc, redirect_url: String) -> anyhow::Result<Self> {
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(Arc::unwrap_or_clone(crate::tls::client_config(settings.ca_file.as_deref())?))
            .https_only(Url::parse(&settings.issuer)?.scheme() == "https")
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            // A code works once, so it must not be lost on a connection that the issuer has just closed.
            .pool_max_idle_per_host(0)
            .build()?;
        let http = Http { client, places: Semaphore::new(REQUESTS_AT_ONCE) };
        Ok(Self { settings: settings.clone(), redirect_url: RedirectUrl::new(redirect_url)?, http })
    }

    async fn discover(&self) -> anyhow::Result<Client> {
        let url = IssuerUrl::new(self.settings.issuer.clone())?;
        let metadata = CoreProviderMetadata::discover_async(url, &self.http).await.context("discovery failed")?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let id = ClientId::new(self.settings.client_id.clone());
        let secret = ClientSecret::new(self.settings.client_secret.read()?.expose_secret().to_owned());
        Ok(CoreClient::from_provider_metadata(metadata, id, Some(secret))
            .set_redirect_uri(self.redirect_url.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody }))
    }

    /// Where to send the browser, and what to remember until it is back.
    pub async fn authorize(&self) -> anyhow::Result<(Url, Challenge)> {
        let client = self.discover().await?;
        let (pkce, verifier) = PkceCodeChallenge::new_random_sha256();
        // The library adds `openid` itself.
        let scopes = self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes)
            .set_pkce_challenge(pkce)
            .url();
        let (state, nonce, verifier) = (state.secret().clone(), nonce.secret().clone(), verifier.secret().clone());
        Ok((url, Challenge { state, nonce, verifier }))
    }

    /// Trades a code for an ID token, verifies that, and gives its claims.
    pub async fn redeem(&self, code: String, challenge: Challenge) -> anyhow::Result<Value> {
        let client = self.discover().await?;
        let request = client.exchange_code(AuthorizationCode::new(code))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(challenge.verifier));
        let reply = request.request_async(&self.http).await.context("the code was not exchanged")?;
        let token = reply.id_token().context("the reply holds no ID token")?;
        token.claims(&client.id_token_verifier(), &Nonce::new(challenge.nonce)).context("the ID token is not valid")?;
        // The library's type keeps only the standard claims, and any claim may hold the roles.
        let token = token.to_string();
        let payload = token.split('.').nth(1).context("the ID token has no payload")?;
        Ok(serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload)?)?)
    }
}

struct Http {
    client: reqwest::Client,
    places: Semaphore,
}

impl Http {
    async fn fetch(&self, request: HttpRequest) -> anyhow::Result<HttpResponse> {
        let _place = self.places.acquire().await?;
        let mut reply = self.client.execute(request.try_into()?).await?;
        let mut response = HttpResponse::default();
        *response.status_mut() = reply.status();
        *response.headers_mut() = reply.headers().clone();
        while let Some(chunk) = reply.chunk().await? {
            anyhow::ensure!(response.body().len() + chunk.len() <= REPLY_BYTES, "the reply is too long");
            response.body_mut().extend_from_slice(&chunk);
        }
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = io::Error;
    type Future = BoxFuture<'c, io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let fetched = tokio::time::timeout(REPLY_WITHIN, self.fetch(request)).await?;
            fetched.map_err(|error| io::Error::other(format!("{error:#}")))
        })
    }
}
