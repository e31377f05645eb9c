//! Enqueueing, for hosts that have no transaction to join.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Shared;
use super::body::{SMALL_BYTES, parse};
use super::call::Call;
use super::problem::Problem;
use crate::decision::Time;
use crate::decision::schema::{StateSchema, code_schema};
use crate::operations::{Caller, Failure, Right, SendAnswer, with_warnings};
use crate::store::{Intent, OnConflict, Stored};

const LARGEST_BATCH: usize = 1000;
const MOST_HEADERS: usize = 100;

code_schema!(
    OnConflictSchema,
    OnConflict,
    "What to do when a key is known with another route, destination or payload."
);
code_schema!(StoredSchema, Stored, "What became of a call.");

/// The answer of `sendproof.send`.
#[derive(ToSchema)]
#[schema(as = Enqueued)]
#[expect(dead_code, reason = "it only describes `SendAnswer`")]
struct EnqueuedSchema {
    id: uuid::Uuid,
    result: StoredSchema,
    state: StateSchema,
    /// Present if no process has ever had the route. The intent is stored all the same.
    warning: Option<String>,
}

/// The arguments of `sendproof.send`. It needs `payload` or `payload_base64`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewIntent {
    #[schema(min_length = 1, max_length = 100)]
    route: String,
    /// A string is sent as its characters, and any other JSON value but null as it is written. At most 1 MiB.
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    /// For a payload that is not text.
    payload_base64: Option<String>,
    destination: Option<String>,
    /// The event's stable identity. Without one, every call is a new intent.
    #[schema(min_length = 1)]
    key: Option<String>,
    /// What the key is unique within: the route, by default.
    scope: Option<String>,
    #[schema(value_type = Option<OnConflictSchema>)]
    on_conflict: Option<OnConflict>,
    reopen_failed: Option<bool>,
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    headers: Option<Box<RawValue>>,
    #[schema(value_type = Option<String>, format = DateTime)]
    not_before: Option<Time>,
    #[schema(value_type = Option<String>, format = DateTime)]
    expires_at: Option<Time>,
    #[schema(minimum = 1)]
    max_attempts: Option<i32>,
    ordering_key: Option<String>,
    /// 0 goes first and 9 last. The default is 5.
    #[schema(minimum = 0, maximum = 9)]
    priority: Option<i32>,
    /// Whose intent it is. Within a priority, tenants take turns.
    tenant: Option<String>,
    /// Which of the route's operations to call.
    operation: Option<String>,
    /// It goes only once this intent is accepted, and is cancelled if that ends otherwise.
    after: Option<uuid::Uuid>,
    sender: Option<String>,
    sender_evidence: Option<String>,
    approval: Option<String>,
    /// Needed where there are several.
    database: Option<String>,
}

/// The bytes that `payload` or `payload_base64` stands for.
pub(super) fn payload_of(json: Option<Box<RawValue>>, base64: Option<String>) -> Result<Option<Vec<u8>>, Problem> {
    let bytes = match (json.as_deref().map(RawValue::get), base64) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => Err("give payload or payload_base64, not both".to_owned()),
        (None, Some(text)) => STANDARD.decode(text).map_err(|why| format!("payload_base64: {why}")),
        (Some(json), None) if json.starts_with('"') => {
            serde_json::from_str(json).map(String::into_bytes).map_err(|why| format!("payload: {why}"))
        }
        (Some(json), None) => Ok(json.into()),
    };
    bytes.map(Some).map_err(Problem::invalid)
}

/// Many small headers take far more memory parsed than written, so the text is measured first.
fn headers_of(json: &RawValue) -> Result<BTreeMap<String, String>, Problem> {
    let parsed = (json.get().len() <= SMALL_BYTES).then(|| serde_json::from_str(json.get()).ok()).flatten();
    parsed.filter(|headers: &BTreeMap<_, _>| headers.len() <= MOST_HEADERS).ok_or_else(|| {
        Problem::invalid(format!("headers must be an object of at most {MOST_HEADERS} strings and 8192 bytes"))
    })
}

/// With the database that it names.
fn intent_of(json: &[u8]) -> Result<(Intent, Option<String>), Problem> {
    let given: NewIntent = parse(json)?;
    let payload = payload_of(given.payload, given.payload_base64)?;
    let intent = Intent {
        route: given.route,
        payload: payload.ok_or_else(|| Problem::invalid("payload or payload_base64 is required, and not null"))?,
        destination: given.destination,
        key: given.key,
        scope: given.scope,
        on_conflict: given.on_conflict.unwrap_or_default(),
        reopen_failed: given.reopen_failed.unwrap_or_default(),
        headers: given.headers.as_deref().map(headers_of).transpose()?.unwrap_or_default(),
        not_before: given.not_before.map(Into::into),
        expires_at: given.expires_at.map(Into::into),
        max_attempts: given.max_attempts,
        ordering_key: given.ordering_key,
        priority: given.priority,
        tenant: given.tenant,
        operation: given.operation,
        after: given.after,
        sender: given.sender,
        sender_evidence: given.sender_evidence,
        approval: given.approval,
    };
    Ok((intent, given.database))
}

async fn store(
    caller: &Caller,
    shared: &Shared,
    given: Vec<(Intent, Option<String>)>,
) -> Result<Vec<SendAnswer>, Failure> {
    let (intents, databases): (Vec<_>, BTreeSet<_>) = given.into_iter().unzip();
    if databases.len() > 1 {
        return Err(Failure::Invalid(
            "a batch is one transaction, so its intents must name the same `database`".into(),
        ));
    }
    let caller = caller.in_database(databases.first().and_then(Option::as_deref))?;
    let routes: Vec<_> = intents.iter().map(|intent| intent.route.clone()).collect();
    let answers = caller.send(intents).await?;
    Ok(with_warnings(caller.store()?, answers, &routes, |route| shared.routes.contains(route)).await)
}

fn status_of(answers: &[SendAnswer]) -> StatusCode {
    if answers.iter().any(|answer| matches!(answer.enqueued.result, Stored::New | Stored::Replaced)) {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    }
}

/// Store an intent
///
/// It answers at commit, and never waits for the provider. For hosts and operators.
#[utoipa::path(post, path = "/v1/intents", tag = "send", request_body = NewIntent, responses(
    (status = 201, description = "Stored", body = EnqueuedSchema),
    (status = 200, description = "The key is known", body = EnqueuedSchema),
))]
pub(super) async fn send(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    body: Body,
) -> Result<(StatusCode, Json<SendAnswer>), Problem> {
    caller.need(Right::Send)?;
    let (json, _room) = shared.lasting.room.read(&caller.name, body).await?;
    let mut answers = store(&caller, &shared, vec![intent_of(&json)?]).await?;
    Ok((status_of(&answers), Json(answers.remove(0))))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Batch {
    #[serde(deserialize_with = "bounded")]
    #[schema(value_type = Vec<NewIntent>, max_items = 1000)]
    intents: Vec<Box<RawValue>>,
}

/// Stops at the limit, before a long list takes memory.
fn bounded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Box<RawValue>>, D::Error> {
    struct Items;
    impl<'de> Visitor<'de> for Items {
        type Value = Vec<Box<RawValue>>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list of intents")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let items = std::iter::from_fn(|| list.next_element().transpose()).take(LARGEST_BATCH + 1);
            let items: Self::Value = items.collect::<Result<_, _>>()?;
            if items.len() > LARGEST_BATCH {
                return Err(A::Error::custom(format!("a batch has at most {LARGEST_BATCH} intents")));
            }
            Ok(items)
        }
    }
    deserializer.deserialize_seq(Items)
}

#[derive(Serialize, ToSchema)]
pub(super) struct BatchAnswer {
    /// In the order of the request.
    #[schema(value_type = Vec<EnqueuedSchema>)]
    intents: Vec<SendAnswer>,
}

/// Store several intents, all or none
#[utoipa::path(post, path = "/v1/intents/batch", tag = "send", request_body = Batch, responses(
    (status = 201, description = "At least one is new", body = BatchAnswer),
    (status = 200, description = "Every key is known", body = BatchAnswer),
))]
pub(super) async fn send_batch(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    body: Body,
) -> Result<(StatusCode, Json<BatchAnswer>), Problem> {
    caller.need(Right::Send)?;
    let (json, _room) = shared.lasting.room.read(&caller.name, body).await?;
    let items = parse::<Batch>(&json)?.intents.into_iter().enumerate();
    let intents = items.map(|(index, item)| intent_of(item.get().as_bytes()).map_err(|problem| problem.at(index)));
    let intents = intents.collect::<Result<_, _>>()?;
    let answers = store(&caller, &shared, intents).await.map_err(|failure| match failure {
        Failure::KeyTaken { index, .. } => Problem::from(failure).at(index),
        _ => failure.into(),
    })?;
    Ok((status_of(&answers), Json(BatchAnswer { intents: answers })))
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn any_body_is_refused_or_keeps_its_payload_byte_for_byte(
        body in arbitrary::bytes(&[
            r#"{"route": "r", "payload": {"n": [1.0, "\"["]}, "headers": {"a": "b"}, "expires_at": "2030-01-01T00:00:00Z"}"#,
            r#"{"route": "r", "payload": "a\n\u00e9", "on_conflict": "keep_first"}"#,
        ])
    ) {
        let (Ok((intent, _)), Ok(whole)) = (intent_of(&body), serde_json::from_slice::<serde_json::Value>(&body)) else { return Ok(()) };
        match whole["payload"].as_str() {
            Some(text) => prop_assert_eq!(intent.payload, text.as_bytes()),
            None => prop_assert!(body.windows(intent.payload.len()).any(|written| written == intent.payload)),
        }
    }
}
