//! The `[api]` section, and the roles that its tokens share with database users.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;

use super::source::Source;
use super::{ConfigError, Oidc, Secret, limits};
use crate::decision::codes;

codes! {
    pub(crate) enum Role {
        Host = "host",
        Viewer = "viewer",
        Approver = "approver",
        Operator = "operator",
        Service = "service",
        Witness = "witness",
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Api {
    pub listen: SocketAddr,
    /// Where providers reach this listener.
    pub public_url: Option<String>,
    pub tokens: Vec<Token>,
    pub oidc: Option<Oidc>,
}

impl Default for Api {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 8464).into(), public_url: None, tokens: Vec::new(), oidc: None }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Token {
    /// Goes on the record of whatever it does.
    pub name: String,
    pub role: Role,
    pub token: Secret,
    pub sender: Option<String>,
    /// It sends and reads only as this tenant.
    pub tenant: Option<String>,
    pub routes: Option<Vec<String>>,
    /// The one scope that its keys stand in.
    pub scope: Option<String>,
    /// The one of `[databases]` that it can use.
    pub database: Option<String>,
}

impl Api {
    /// Also checks all that needs no secret.
    pub(super) fn anchor(&mut self, source: &Source) -> Result<(), ConfigError> {
        if let Some(text) = &mut self.public_url {
            let is_plain = |url: &url::Url| {
                matches!(url.scheme(), "http" | "https")
                    && url.username().is_empty()
                    && url.query().or(url.fragment()).or(url.password()).is_none()
            };
            let url = text.parse().ok().filter(is_plain);
            let problem = "must be like https://outbox.example.com, with no credentials or query";
            *text =
                url.ok_or_else(|| source.error("api.public_url", problem))?.as_str().trim_end_matches('/').to_owned();
        }
        if let Some(oidc) = &mut self.oidc {
            oidc.anchor(source, self.public_url.as_deref())?;
        }
        let mut names = BTreeSet::new();
        for (number, token) in (1..).zip(&mut self.tokens) {
            token.token.anchor(source.folder());
            let is_short_text = |text: &str| (1..=100).contains(&text.len()) && !text.contains(char::is_control);
            let checks = [
                limits::require(is_short_text(&token.name), || "`name` must be 1 to 100 bytes of text"),
                limits::require(names.insert(token.name.clone()), || "another token has this name"),
                limits::require(token.role != Role::Service, || "the role `service` is sendproof's own"),
                limits::require(token.sender.as_deref() != Some(""), || "`sender` must not be empty"),
                limits::require(
                    token.tenant.as_ref().is_none_or(|tenant| (1..=512).contains(&tenant.len())),
                    || "`tenant` must be 1 to 512 bytes",
                ),
                limits::require(
                    token.scope.as_ref().is_none_or(|scope| (1..=512).contains(&scope.len())),
                    || "`scope` must be 1 to 512 bytes",
                ),
                limits::require(
                    token.routes.as_ref().is_none_or(|routes| !routes.is_empty()),
                    || "`routes` must not be empty",
                ),
            ];
            let problem = checks.into_iter().find_map(Result::err);
            problem.map_or(Ok(()), |problem| Err(source.error("api.tokens", format!("token {number}: {problem}"))))?;
        }
        Ok(())
    }
}
