//! `sendproof send`.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::arguments::Send;
use super::output::{self, Output};
use crate::config::Config;
use crate::decision::State;
use crate::operations::{self, SendAnswer, Waiters, with_warnings};
use crate::store::{Enqueued, Intent, Store};

/// One byte past the payload's limit is enough for the database to refuse it by name.
const READ_AT_MOST: u64 = 1024 * 1024 + 1;

#[derive(Serialize)]
struct Printed {
    #[serde(flatten)]
    answer: SendAnswer,
    /// Known only after a wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

/// `-` stands for standard input.
pub(super) fn read_payload(argument: OsString) -> std::io::Result<Vec<u8>> {
    let mut payload = argument.into_vec();
    if payload == b"-" {
        payload.clear();
        std::io::stdin().take(READ_AT_MOST).read_to_end(&mut payload)?;
    }
    Ok(payload)
}

pub(super) async fn send(store: &Store, config: &Config, send: Send, out: Output) -> anyhow::Result<()> {
    let intent = Intent {
        route: send.route,
        payload: read_payload(send.payload)?,
        destination: send.destination,
        key: send.key,
        scope: send.scope,
        on_conflict: send.on_conflict,
        reopen_failed: send.reopen_failed,
        headers: send.headers.into_iter().collect(),
        not_before: send.not_before,
        expires_at: send.expires_at,
        max_attempts: send.max_attempts,
        ordering_key: send.ordering_key,
        sender: send.sender,
        sender_evidence: send.sender_evidence,
        approval: send.approval,
        priority: send.priority,
        tenant: send.tenant,
        operation: send.operation,
        after: send.after,
    };
    let routes = [intent.route.clone()];
    let answers = operations::send(store, &[intent]).await?;
    let mut answer = with_warnings(store, answers, &routes, |route| config.routes.contains_key(route)).await.remove(0);
    if let Some(warning) = &answer.warning {
        output::note(&format!("warning: {warning}"));
    }
    let mut reason = None;
    if let Some(wait) = send.wait {
        match Waiters::new(store.clone(), CancellationToken::new()).intent(answer.enqueued.id, wait, |_| true).await {
            Ok(intent) => (answer.enqueued.state, reason) = (intent.state, Some(intent.reason)),
            // A script that took this for a failure to store might send again.
            Err(error) => output::note(&format!("warning: it is stored, but its present state is not known: {error}")),
        }
    }
    if !out.json && matches!(answer.enqueued.state, State::Held | State::Unresolved | State::Failed) {
        output::note(&format!("To see why: sendproof explain {}", answer.enqueued.id));
    }
    out.print(&Printed { answer, reason }, |Printed { answer, reason }| {
        let Enqueued { id, result, state } = answer.enqueued;
        output::plain(&format!("{id}  {result}  {state}  {}", reason.as_deref().unwrap_or_default()))
    })
}
