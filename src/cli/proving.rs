//! `explain` and `evidence`.

use uuid::Uuid;

use super::looking::history_text;
use super::output::{Output, fields, plain, table, time};
use crate::operations::{self, Explanation, Pack};
use crate::store::Store;

pub(super) async fn explain(store: &Store, id: Uuid, out: Output) -> anyhow::Result<()> {
    out.print(&operations::explain(store, id).await?, |explanation| {
        format!("{id} is {} ({}).\n\n{}", explanation.state, plain(&explanation.reason), explanation_text(explanation))
    })
}

fn explanation_text(explanation: &Explanation) -> String {
    let crossings = explanation.boundaries.iter().map(|crossing| {
        vec![crossing.boundary.to_string(), crossing.status.as_str().replace('_', " "), crossing.detail.clone()]
    });
    let answer = |is_so| Some(if is_so { "yes" } else { "no" }.to_owned());
    let answers = fields([
        ("Was the event stored?", answer(explanation.event_accepted)),
        ("Was sending permitted?", answer(explanation.permitted)),
        ("Was it attempted?", answer(explanation.attempted)),
        ("Is there evidence of delivery?", answer(explanation.delivery_evidence)),
    ]);
    let next = explanation.next.as_ref().map(|next| format!("\n\nNext: {}", plain(next))).unwrap_or_default();
    format!("{}\n\n{answers}{next}", table(&[], crossings))
}

pub(super) async fn evidence(store: &Store, id: Uuid, out: Output) -> anyhow::Result<()> {
    out.print(&operations::pack(store, id).await?, pack_text)
}

fn pack_text(pack: &Pack) -> String {
    let pattern = pack.recipient.pattern.as_ref().map(|pattern| format!(", matching {pattern}")).unwrap_or_default();
    let record = fields([
        ("id", Some(pack.id.to_string())),
        ("as of", Some(time(pack.as_of))),
        ("state", Some(format!("{} ({})", pack.state, pack.reason))),
        ("route", Some(pack.route.clone())),
        ("route version", pack.route_version.clone()),
        ("scope", Some(pack.scope.clone())),
        ("key", pack.key.clone()),
        ("fingerprint", Some(pack.fingerprint.clone())),
        ("sender", pack.sender.clone()),
        ("sender evidence", pack.sender_evidence.clone()),
        ("recipient class", Some(format!("{}{pattern}", pack.recipient.kind))),
        ("approval", pack.approval.clone()),
        ("approval expires", pack.approval_expires_at.map(time)),
        ("attempts", Some(pack.attempts.to_string())),
        ("receipt", pack.receipt.clone()),
        ("last hash", pack.history.last().and_then(|step| step.hash.clone())),
    ]);
    format!("{record}\n\n{}\n\n{}", history_text(&pack.history), explanation_text(&pack.explanation))
}
