//! A client of the `[api]` listener.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::{Lab, Port};

#[derive(Clone)]
pub struct Api {
    pub url: String,
    _port: Option<Arc<Port>>,
    client: Client,
}

/// A Standard Webhooks secret, made of one repeated byte.
#[derive(Clone, Copy)]
pub struct WebhookKey(pub u8);

impl WebhookKey {
    pub fn secret(self) -> String {
        format!("whsec_{}", STANDARD.encode([self.0; 32]))
    }

    pub fn sign(self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let signed = [format!("{id}.{timestamp}.").as_bytes(), body].concat();
        format!("v1,{}", STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &[self.0; 32]), &signed)))
    }
}

impl Api {
    /// Turns the listener on, for the next process that starts.
    pub fn of(lab: &Lab) -> Self {
        let port = Port::reserve();
        lab.set("api.listen", port.address().to_string());
        let api = Self::at(port.address());
        Self { _port: Some(Arc::new(port)), ..api }
    }

    pub fn at(address: SocketAddr) -> Self {
        let client = Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        Self { url: format!("http://{address}"), _port: None, client }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    /// A callback that was signed `age` seconds ago.
    pub fn call_back(&self, route: &str, key: WebhookKey, age: i64, body: &Value) -> (u16, Value) {
        answer(self.callback(route, key, age, body))
    }

    pub fn callback(&self, route: &str, key: WebhookKey, age: i64, body: &Value) -> RequestBuilder {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let (timestamp, body) = (now.saturating_add_signed(-age).to_string(), body.to_string());
        let signature = format!("v1,AAAA {}", key.sign("m-1", &timestamp, body.as_bytes()));
        let request = self.request(Method::POST, &format!("/v1/evidence/{route}")).header("webhook-id", "m-1");
        request.header("webhook-timestamp", timestamp).header("webhook-signature", signature).body(body)
    }
}

/// The status, and the body as JSON.
pub fn answer(request: RequestBuilder) -> (u16, Value) {
    let reply = request.send().unwrap();
    (reply.status().as_u16(), serde_json::from_slice(&reply.bytes().unwrap()).unwrap())
}
