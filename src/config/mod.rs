//! `sendproof.toml` and the environment variables that override it.

mod api;
mod auth;
mod callback;
mod contradictions;
mod databases;
mod error;
mod file;
mod kind;
mod limits;
mod lookup;
mod oidc;
mod operation;
pub(crate) mod profile;
mod replies;
mod route;
mod secret;
mod settings;
mod source;
mod spelling;
mod starter;
mod switch;
#[cfg(test)]
mod tests;
mod webhooks;

pub(crate) use api::{Api, Role, Token};
pub(crate) use auth::{Auth, OAuth2};
pub(crate) use callback::{BodyFormat, CallbackForm, Scheme};
pub(crate) use databases::Database;
pub(crate) use error::ConfigError;
pub(crate) use file::ConfigFile;
pub(crate) use kind::{Kind, MailTls, Method, PayloadFormat};
pub(crate) use lookup::Lookup;
pub(crate) use oidc::Oidc;
pub(crate) use operation::RequestLine;
pub(crate) use profile::Profile;
pub(crate) use replies::{Patterns, Receipt, ReplyRule, ReplyVerdict, Statuses, scalar_text};
pub(crate) use route::Route;
pub(crate) use secret::Secret;
pub(crate) use settings::{Broker, Config, Retention};
pub(crate) use spelling::expected_one_of;
pub(crate) use starter::starter;
pub(crate) use webhooks::{Colour, Portal, SecretList};
