//! The `[api.oidc]` section: who vouches for the people who sign in to the console.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use url::{Host, Url};

use super::source::Source;
use super::{ConfigError, Role, Secret};

/// The roles that a person can have. One with several gets the first.
const WIDEST_FIRST: [Role; 5] = [Role::Operator, Role::Approver, Role::Host, Role::Witness, Role::Viewer];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Oidc {
    /// Kept as written, since an ID token must name it letter for letter.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Secret,
    /// From a value of `claim` to the role that it gives.
    pub roles: BTreeMap<String, Role>,
    #[serde(default = "default_claim")]
    pub claim: String,
    /// Asked for beside `openid`.
    #[serde(default = "default_scopes")]
    pub scopes: Vec<String>,
    pub ca_file: Option<PathBuf>,
}

fn default_claim() -> String {
    "groups".into()
}

fn default_scopes() -> Vec<String> {
    vec!["email".into(), "profile".into()]
}

impl Oidc {
    /// Those of a claim's values that give a role, each with it, and the widest first.
    pub fn grants<'a>(&self, values: &'a [String]) -> impl Iterator<Item = (&'a String, Role)> {
        WIDEST_FIRST.into_iter().flat_map(move |role| {
            values.iter().filter(move |value| self.roles.get(*value) == Some(&role)).map(move |value| (value, role))
        })
    }

    /// Also checks all that needs no secret.
    pub(super) fn anchor(&mut self, source: &Source, public_url: Option<&str>) -> Result<(), ConfigError> {
        self.client_secret.anchor(source.folder());
        self.ca_file = self.ca_file.take().map(|path| source.folder().join(path));
        let require = |holds, key, problem: &str| if holds { Ok(()) } else { Err(source.error(key, problem)) };
        let is_root = public_url.is_some_and(|url| Url::parse(url).is_ok_and(|url| url.path() == "/"));
        require(is_root, "api.oidc", "needs api.public_url, with no path: the issuer sends people back to it")?;
        require(
            Url::parse(&self.issuer).is_ok_and(|url| is_issuer(&url)),
            "api.oidc.issuer",
            "must be an https URL with no credentials or query; http is only for loopback",
        )?;
        require(!self.client_id.is_empty(), "api.oidc.client_id", "must not be empty")?;
        require(!self.claim.is_empty(), "api.oidc.claim", "must not be empty")?;
        let is_word = |scope: &String| !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic());
        require(self.scopes.iter().all(is_word), "api.oidc.scopes", "each scope must be one word")?;
        require(!self.roles.is_empty(), "api.oidc.roles", "must not be empty, or nobody could sign in")?;
        let has_service = self.roles.values().any(|role| *role == Role::Service);
        require(!has_service, "api.oidc.roles", "the role `service` is sendproof's own")
    }
}

fn is_issuer(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    (url.scheme() == "https" || (url.scheme() == "http" && is_loopback))
        && url.username().is_empty()
        && url.query().or(url.fragment()).or(url.password()).is_none()
}
