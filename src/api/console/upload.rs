//! Settling doubts from a provider's CSV export: upload it, see what it would do, and apply it.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::acting::{DRY_RUN, changed, to_the_end};
use super::consequence::{self, Consequence};
use super::fields::invalid;
use super::page::{Page, Trouble, render};
use super::session::Visit;
use super::verb::Verb;
use super::{notice, words};
use crate::api::Shared;
use crate::api::problem::Problem;
use crate::operations::{Action, Caller, Failure, Guards, Resolution, Right, Row, read_csv};
use crate::store::{Filter, Target};

/// The preview carries the file in base64, and must fit a large body.
const FILE_MIB: usize = 5;
const SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "upload.html")]
struct Upload {
    visit: Visit,
    /// Why the last file was refused.
    fault: Option<String>,
}

#[derive(Template)]
#[template(path = "upload_preview.html")]
struct Preview {
    visit: Visit,
    name: String,
    rows: Vec<Row>,
    unchanged: usize,
    consequences: Vec<Consequence>,
    /// What the form sends back.
    content: String,
    evidence: String,
    count: usize,
}

impl Preview {
    fn sends(&self) -> bool {
        self.consequences.iter().any(|consequence| consequence.sends)
    }
}

/// Each field's file name, and its content.
#[derive(Default)]
struct Form(HashMap<String, (String, Bytes)>);

impl Form {
    async fn read(headers: &HeaderMap, body: Bytes) -> Result<Self, multer::Error> {
        let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        let body = futures_util::stream::iter([Ok::<_, Infallible>(body)]);
        let (mut parts, mut form) = (multer::Multipart::new(body, multer::parse_boundary(kind)?), Self::default());
        while let Some(part) = parts.next_field().await? {
            let [name, file] = [part.name(), part.file_name()].map(|name| name.unwrap_or_default().to_owned());
            form.0.insert(name, (file, part.bytes().await?));
        }
        Ok(form)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned())
    }
}

pub(super) async fn ask(visit: Visit) -> Page {
    visit.caller.need(Right::GiveEvidence)?;
    Ok(render(StatusCode::OK, &Upload { visit, fault: None }))
}

pub(super) async fn receive(State(shared): State<Arc<Shared>>, visit: Visit, headers: HeaderMap, body: Body) -> Page {
    visit.caller.need(Right::GiveEvidence)?;
    let read = shared.lasting.room.read(&visit.caller.name, body).await;
    let (body, _room) =
        read.map_err(|problem| if problem.status == StatusCode::PAYLOAD_TOO_LARGE { too_large() } else { problem })?;
    let form = Form::read(&headers, body).await.map_err(Problem::invalid)?;
    visit.check_proof(form.text("proof"))?;
    match form.0.get("file") {
        Some((name, bytes)) => preview(visit, name, bytes).await,
        None => apply(visit, &form).await,
    }
}

fn too_large() -> Problem {
    let why = format!("the file is over the limit of {FILE_MIB} MiB; split it, or use `sendproof resolve --from`");
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why)
}

async fn preview(visit: Visit, name: &str, bytes: &[u8]) -> Page {
    if bytes.len() > FILE_MIB * 1024 * 1024 {
        return Err(too_large().into());
    }
    let name: String = name.chars().filter(|character| !character.is_control()).take(200).collect();
    // The mark tells this upload's steps from those of any other.
    let evidence = format!("listed in {name} (upload {:08x})", fastrand::u32(..));
    let tried = async {
        let rows = read_csv(bytes)?;
        if rows.is_empty() {
            return Err(Failure::Invalid("the file has no rows below its header".into()));
        }
        Ok((visit.caller.import(rows.clone(), &evidence, DRY_RUN).await?, rows))
    };
    let (report, rows) = match tried.await {
        Err(Failure::Invalid(why) | Failure::Refused(why)) => {
            return Ok(render(StatusCode::BAD_REQUEST, &Upload { visit, fault: Some(why) }));
        }
        tried => tried?,
    };
    let named = visit
        .caller
        .list(Filter { ids: rows.iter().map(|row| row.id).collect(), ..Filter::default() }, None, i64::MAX)
        .await?;
    let routes: BTreeSet<_> = named.iter().map(|intent| intent.route.as_str()).collect();
    let (consequences, content) = (consequence::of(Verb::Resolve, &report, &routes), STANDARD.encode(bytes));
    let (unchanged, count) = (report.unchanged, changed(&report));
    Ok(render(StatusCode::OK, &Preview { visit, name, rows, unchanged, consequences, content, evidence, count }))
}

async fn apply(visit: Visit, form: &Form) -> Page {
    let field = |name| form.text(name).ok_or_else(|| invalid(name, "it is required"));
    let rows = read_csv(&STANDARD.decode(field("content")?).map_err(|why| invalid("content", why))?)?;
    let (evidence, count) = (field("evidence")?, field("count")?.parse().map_err(|why| invalid("count", why))?);
    if !to_the_end(carry_out(visit.caller.clone(), rows, evidence, count)).await? {
        let why = "the records have changed since the preview, so it no longer holds; upload the file again";
        return Err(Trouble::new(StatusCode::CONFLICT, why));
    }
    Ok(notice::go_to("/inbox", &visit, &Verb::Resolve.notice(count)))
}

/// Says whether the file is applied, by this request or by its double.
async fn carry_out(caller: Caller, rows: Vec<Row>, evidence: String, count: usize) -> Result<bool, Failure> {
    // A row names no step, so sent again it could be taken for a later attempt.
    if count_done(&caller, &rows, &evidence).await? >= count {
        return Ok(true);
    }
    let applied = async {
        if changed(&caller.import(rows.clone(), &evidence, DRY_RUN).await?) != count {
            return Ok(false);
        }
        caller.import(rows.clone(), &evidence, Guards::default()).await.map(|_| true)
    };
    let applied = applied.await;
    if matches!(applied, Ok(true)) || count_done(&caller, &rows, &evidence).await? >= count {
        return Ok(true);
    }
    applied
}

/// How many of the rows are on the record with this upload's evidence.
async fn count_done(caller: &Caller, rows: &[Row], evidence: &str) -> Result<usize, Failure> {
    let mut done = 0;
    for finding in rows.iter().map(|row| row.finding).collect::<BTreeSet<_>>() {
        let ids: BTreeSet<_> = rows.iter().filter(|row| row.finding == finding).map(|row| row.id).collect();
        let targets: Vec<_> = ids.into_iter().map(|id| Target { id, seq: None }).collect();
        let action = Action::Resolve(Resolution { finding, evidence: evidence.into(), attempt: None, receipt: None });
        done += caller.count_done(&targets, &action).await?;
    }
    Ok(done)
}
