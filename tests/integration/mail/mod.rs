//! The `smtp` kind.

mod evidence;
mod letters;
mod security;

use crate::support::*;

const LETTER: &str = r#"{"subject": "Hi", "text": "Hello"}"#;

/// These tests have many routes, and nothing to do with the broker.
fn lab() -> Lab {
    let lab = Lab::new();
    lab.unset("broker.url");
    lab
}

fn route(lab: &Lab, name: &str, url: &str, settings: &str) {
    lab.route(name, url, &format!("kind = 'smtp'\nfrom = 'The Shop <shop@example.com>'\n{settings}"));
}

fn plain_route(lab: &Lab, name: &str, server: &MailServer, settings: &str) {
    route(lab, name, &format!("smtp://{}", server.address), &format!("tls = 'off'\n{settings}"));
}

fn send(lab: &Lab, route: &str, payload: &str) -> Sent {
    lab.send_with(route, payload, "destination => 'ann@example.com'")
}
