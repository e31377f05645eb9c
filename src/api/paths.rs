//! Every path of the API, and the OpenAPI document that is made from them.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use bytes::Bytes;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{OpenApi, PartialSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::problem::{MEDIA_TYPE, ProblemDetails};
use super::{Shared, acting, callbacks, reading, routing, sending, webhooks};

#[derive(OpenApi)]
#[openapi(components(schemas(ProblemDetails)), security(("token" = [])))]
struct Document;

const EVERY_ERROR: &[(&str, &str)] = &[
    ("400", "The request is malformed, or a value is past its limit"),
    ("401", "There is no valid token or signature"),
    ("403", "It is beyond the token's role, sender, tenant or routes"),
    ("503", "The database cannot be used, or the server is busy"),
];
const PATH_ERRORS: &[(&str, &str)] = &[("404", "It does not exist, or the token may not see it")];
const POST_ERRORS: &[(&str, &str)] = &[
    ("408", "The body came too slowly"),
    ("409", "The records do not allow it, and nothing was changed"),
    ("413", "The body is too large"),
];

pub(super) fn router() -> Router<Arc<Shared>> {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(sending::send, reading::list))
        .routes(routes!(sending::send_batch))
        .routes(routes!(reading::show))
        .routes(routes!(reading::explain))
        .routes(routes!(reading::evidence))
        .routes(routes!(reading::payload))
        .routes(routes!(reading::changes))
        .merge(acting::router())
        .routes(routes!(routing::give_approval))
        .routes(routes!(routing::list_routes))
        .routes(routes!(routing::pause))
        .routes(routes!(routing::resume))
        .routes(routes!(routing::probe))
        .routes(routes!(callbacks::receive, callbacks::shake_hands))
        .merge(webhooks::router())
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    for (path, item) in &mut document.paths.paths {
        let of_path = if path.contains('{') { PATH_ERRORS } else { &[] };
        item.get.iter_mut().chain(&mut item.delete).for_each(|get| add_errors(get, &[EVERY_ERROR, of_path]));
        item.post
            .iter_mut()
            .chain(&mut item.patch)
            .for_each(|post| add_errors(post, &[EVERY_ERROR, of_path, POST_ERRORS]));
    }
    let with_token = document.paths.paths.iter_mut().filter(|(path, _)| !path.starts_with("/v1/evidence"));
    for operation in
        with_token.flat_map(|(_, item)| [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete]).flatten()
    {
        let database = ParameterBuilder::new()
            .name("database")
            .parameter_in(ParameterIn::Query)
            .description(Some("Keeps to one of `[databases]`."))
            .schema(Some(String::schema()));
        operation.parameters.get_or_insert_default().push(database.build().into());
    }
    let json = Bytes::from(document.to_json().expect("the document's keys are all strings"));
    router.route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], json)))
}

fn add_errors(operation: &mut Operation, errors: &[&[(&str, &str)]]) {
    for (status, meaning) in errors.concat() {
        let content = Content::new(Some(Ref::from_schema_name("ProblemDetails")));
        let response = ResponseBuilder::new().description(meaning).content(MEDIA_TYPE, content).build();
        operation.responses.responses.insert(status.to_owned(), response.into());
    }
}
