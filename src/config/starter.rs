//! The file that `sendproof init` writes.

use std::path::Path;

use super::{ConfigError, Kind, Profile, Route};

const SECTIONS: &str = include_str!("starter.toml");

const HTTP: &str = r#"# The path and the query may use {destination} and {id}.
url = "http://127.0.0.1:8080/orders"
# headers = { Authorization = { env = "ORDERS_AUTHORIZATION" } }
# timeout = "30s"
# concurrency = 64
# max_attempts = 10
# backoff = { initial = "1s", max = "10m" }
# A 5xx leaves an intent unresolved. List one here only if this provider never sends it after accepting.
# statuses = { retry = [503] }
"#;
const TELEGRAM: &str = "token = { env = \"TELEGRAM_TOKEN\" }\n";
const SLACK: &str = "token = { env = \"SLACK_TOKEN\" }\n";
const SMTP: &str = r#"url = "smtp://shop@mail.example.com:587"
password = { env = "SMTP_PASSWORD" }
from = "Shop <shop@example.com>"
"#;
const AMQP: &str = r#"url = "amqp://127.0.0.1"
exchange = "events"
"#;
const WEBHOOKS: &str = r##"# 32 bytes in base64, from `openssl rand -base64 32`. It encrypts the endpoints' secrets.
secrets_key = { env = "HOOKS_KEY" }
# portal = { name = "Acme", colour = "#0f766e", frame_origins = ["https://app.example.com"] }
"##;

/// With one route of this kind.
pub(crate) fn starter(kind: &str) -> Result<String, ConfigError> {
    let (name, kind, keys) = match Kind::from(kind.to_owned()) {
        Kind::Http => ("orders", "http", HTTP.to_owned()),
        Kind::Telegram => ("telegram", "telegram", TELEGRAM.to_owned()),
        Kind::Slack => ("slack", "slack", SLACK.to_owned()),
        Kind::Smtp => ("smtp", "smtp", SMTP.to_owned()),
        Kind::Amqp => ("amqp", "amqp", AMQP.to_owned()),
        Kind::Webhooks => ("hooks", "webhooks", WEBHOOKS.to_owned()),
        Kind::Hosted(_) | Kind::Other(_) => {
            let unknown = || ConfigError::invalid("--kind", Kind::unknown(kind, &[]));
            let (kind, text) = Profile::built_in_file(kind).ok_or_else(unknown)?;
            (kind, kind, keys_of(&Profile::parse(Path::new(kind), text)?))
        }
    };
    let call = if kind == "webhooks" { "publish" } else { "send" };
    Ok(format!(
        "{SECTIONS}# Hosts choose a route by its name: select * from sendproof.{call}('{name}', …);\n[routes.{name}]\nkind = \"{kind}\"\n{keys}"
    ))
}

/// The required settings first, and the others as comments.
fn keys_of(profile: &Profile) -> String {
    let mut keys = String::new();
    if profile.api_url.is_none() {
        keys += "# Your server.\napi_url = \"https://example.org\"\n";
    }
    let mut settings: Vec<_> = profile.settings.iter().collect();
    settings.sort_by_key(|(_, setting)| !setting.is_required());
    for (name, setting) in settings {
        let value = match &setting.env {
            Some(variable) => format!("{{ env = \"{variable}\" }}"),
            None => toml::Value::from(setting.example.as_str()).to_string(),
        };
        let (comment, table) =
            (if setting.is_required() { "" } else { "# " }, if Route::has_key_for(name) { "" } else { "options." });
        keys += &format!("# {}\n{comment}{table}{name} = {value}\n", setting.about);
    }
    keys
}
