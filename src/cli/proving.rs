//! `explain`, `evidence` and `audit verify`.

use std::process::ExitCode;

use uuid::Uuid;

use super::each_database::{self, Finished, checked};
use super::looking::history_text;
use super::meter::Meter;
use super::output::{Output, fields, plain, table, time};
use crate::config::Config;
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
        ("Was the event accepted?", answer(explanation.event_accepted)),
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

pub(super) async fn verify(config: &Config, out: Output) -> anyhow::Result<ExitCode> {
    each_database::run(config, out, async |store| {
        let (store, meter) = (checked(store).await?, Meter::start());
        let audit = operations::verify(&store, &|done, all| meter.show(done, all)).await?;
        let read = format!("Read {} intents and {} steps", audit.intents, audit.steps);
        let text = if audit.faulty == 0 {
            format!("{read}. Every chain is whole, every step legal, and every retry follows proof.")
        } else {
            let faults = audit.faults.iter().map(|found| vec![found.id.to_string(), found.fault.clone()]);
            format!("{}\n\n{read}. {} intents have a fault.", table(&["id", "fault"], faults), audit.faulty)
        };
        Ok(Finished { is_well: audit.faulty == 0, ..Finished::new(audit, text) })
    })
    .await
}
