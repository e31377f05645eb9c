//! Who a link stands for, and the frame of every page.

use std::sync::Arc;

use askama::Template;
use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use uuid::Uuid;

use crate::api::Shared;
use crate::api::body::{SMALL_BYTES, read_body};
use crate::api::html::fields::Fields;
use crate::api::html::{render, words};
use crate::api::problem::Problem;
use crate::config::{Colour, Portal};
use crate::operations::{Endpoints, PortalPass};

const USUAL_COLOUR: Colour = Colour([0x0f, 0x76, 0x6e]);
const EXPIRED: &str = "this link has expired, or is not valid; open the page again from your account";

#[derive(Clone)]
pub(super) struct Frame {
    pub name: String,
    /// The path of the first page. Empty if the link is no good.
    pub home: String,
    pub style: String,
    ancestors: String,
}

/// A request with a good link.
pub(super) struct Visit {
    pub frame: Frame,
    pub endpoints: Endpoints,
    /// The ids in the path, and nil where it has none.
    pub id: Uuid,
    pub delivery: Uuid,
    /// Of the form, or else of the query.
    pub fields: Fields,
}

#[derive(Deserialize)]
struct Segments {
    route: String,
    link: String,
    id: Option<String>,
    delivery: Option<String>,
}

#[derive(Template)]
#[template(path = "portal_trouble.html")]
struct Trouble<'a> {
    frame: &'a Frame,
    detail: String,
}

impl Frame {
    fn new(portal: &Portal) -> Self {
        let Colour(rgb) = portal.colour.unwrap_or(USUAL_COLOUR);
        let (brand, ink) = (hex::encode(rgb), if is_light(rgb) { "000" } else { "fff" });
        let origins: Vec<_> = portal.frame_origins.iter().map(|origin| origin.trim_end_matches('/')).collect();
        Self {
            name: portal.name.clone().unwrap_or_default(),
            home: String::new(),
            style: format!(":root {{ --brand: #{brand}; --on-brand: #{ink}; }}\n{}", include_str!("portal.css"))
                .replace('\r', ""),
            ancestors: if origins.is_empty() { "'none'".into() } else { origins.join(" ") },
        }
    }

    /// Gives any reply the portal's headers, and makes a page of an error.
    pub fn finish(&self, reply: Result<Response, Problem>) -> Response {
        let mut response =
            reply.unwrap_or_else(|problem| render(problem.status, &Trouble { frame: self, detail: problem.detail }));
        let (style, ancestors) = (STANDARD.encode(digest(&SHA256, self.style.as_bytes())), &self.ancestors);
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{style}'; img-src data:; form-action 'self'; base-uri 'none'; \
             frame-ancestors {ancestors}"
        );
        let policy = HeaderValue::try_from(policy).unwrap_or(HeaderValue::from_static("frame-ancestors 'none'"));
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
        response.headers_mut().insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
        response
    }

    /// `rest` follows the link.
    pub fn go_to(&self, rest: &str) -> Response {
        Redirect::to(&format!("{}{rest}", self.home)).into_response()
    }
}

/// Whether black stands out more against it than white does, by WCAG's relative luminance.
fn is_light(rgb: [u8; 3]) -> bool {
    let [red, green, blue] = rgb.map(|part| ((f64::from(part) / 255.0 + 0.055) / 1.055).powf(2.4));
    0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179
}

impl FromRequest<Arc<Shared>> for Visit {
    type Rejection = Response;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let expired = |frame: &Frame| frame.finish(Err(Problem::new(StatusCode::FORBIDDEN, EXPIRED)));
        let path = Path::<Segments>::from_request_parts(&mut parts, shared).await.ok();
        let Some((known, Path(path))) = path.and_then(|path| Some((shared.webhooks.get(&path.route)?, path))) else {
            return Err(expired(&Frame::new(&Portal::default())));
        };
        let (mut frame, webhooks) = (Frame::new(&known.portal), known.webhooks.current());
        let pass = PortalPass::read(&webhooks.keys, &path.route, &path.link).ok_or_else(|| expired(&frame))?;
        frame.home = format!("/portal/{}/{}", path.route, path.link);

        let read = async {
            let is_action = !parts.method.is_safe();
            shared.lasting.portal_use.count(&path.route, &pass.tenant, is_action)?;
            let [id, delivery] =
                [&path.id, &path.delivery].map(|text| text.as_deref().map_or(Ok(Uuid::nil()), str::parse));
            let ids = id
                .ok()
                .zip(delivery.ok())
                .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "there is no such page"))?;
            let query = parts.uri.query().unwrap_or_default().as_bytes();
            Ok((ids, if is_action { Fields::read(&read_body(body, SMALL_BYTES).await?) } else { Fields::read(query) }))
        };
        let ((id, delivery), fields) = read.await.map_err(|problem| frame.finish(Err(problem)))?;
        let databases = shared.databases.named(pass.database.as_deref()).map_err(|_| expired(&frame))?;
        let databases = databases.acting_as(&format!("portal {}", pass.tenant), false);
        let endpoints = Endpoints { databases, route: path.route, webhooks, tenant: Some(pass.tenant) };
        Ok(Self { frame, endpoints, id, delivery, fields })
    }
}
