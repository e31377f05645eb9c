//! People's actions. They go through the public functions, which every role that may act is granted.

use uuid::Uuid;

use super::params::column;
use super::{Store, Transaction, only};
use crate::database::DbError;
use crate::decision::{Event, Evidence, Source};

/// An event for an intent, which must still be at step `seq`.
pub(crate) struct Order<'a> {
    pub id: Uuid,
    pub seq: i32,
    pub event: &'a Event,
}

/// The arguments of `sendproof.resolve`.
#[derive(Default)]
struct Resolve<'a> {
    status: &'a str,
    evidence: Option<&'a str>,
    attempt: Option<i32>,
    receipt: Option<&'a str>,
    all_attempts: bool,
}

impl<'a> Resolve<'a> {
    fn of(event: &'a Event) -> Option<Self> {
        Some(match event {
            Event::Evidence(Evidence { status, attempt, receipt, text, .. }) => Self {
                status: status.as_str(),
                evidence: text.as_deref(),
                attempt: *attempt,
                receipt: receipt.as_deref(),
                all_attempts: false,
            },
            Event::RefuseAll { why } => {
                Self { status: "not_accepted", evidence: Some(why), all_attempts: true, ..Self::default() }
            }
            Event::Abandon { why } => Self { status: "abandoned", evidence: Some(why), ..Self::default() },
            _ => return None,
        })
    }
}

impl Transaction {
    /// Carries out the orders in turn, and says of each whether it was. They must all be for the same function.
    pub async fn carry_out(&self, orders: &[Order<'_>]) -> Result<Vec<bool>, DbError> {
        let (ids, seqs) = (column(orders, |order| order.id), column(orders, |order| order.seq));
        let each = |function| format!("select sendproof.{function} from unnest($1, $2) o (id, seq)");
        let rows = match orders.first().map(|order| order.event) {
            None => Vec::new(),
            Some(Event::Cancel) => self.session.query(&each("cancel(id, seq)"), args![ids, seqs]).await?,
            Some(Event::Erase) => self.session.query(&each("erase(id, seq)"), args![ids, seqs]).await?,
            Some(Event::Reopen) => self.session.query(&each("retry(id, seq)"), args![ids, seqs]).await?,
            Some(Event::Release) => self.session.query(&each("release(id, seq)"), args![ids, seqs]).await?,
            Some(Event::Replay) => self.session.query(&each("replay(id, seq)"), args![ids, seqs]).await?,
            Some(Event::Approve { until }) => {
                self.session.query(&each("approve_intent(id, $3, seq)"), args![ids, seqs, *until]).await?
            }
            Some(event) => {
                let is_witness = matches!(event, Event::Evidence(Evidence { source: Source::Witness, .. }));
                let calls: Vec<_> = orders.iter().filter_map(|order| Resolve::of(order.event)).collect();
                let (statuses, texts) = (column(&calls, |call| call.status), column(&calls, |call| call.evidence));
                let (attempts, receipts) = (column(&calls, |call| call.attempt), column(&calls, |call| call.receipt));
                let all_attempts = column(&calls, |call| call.all_attempts);
                if is_witness {
                    self.session.batch("set local sendproof.as_witness = on").await?;
                }
                let args = args![ids, seqs, statuses, texts, attempts, receipts, all_attempts];
                self.session.query(sql!("resolve_each"), args).await?
            }
        };
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

impl Store {
    /// Whose word the evidence that is given here counts as.
    pub async fn source(&self) -> Result<Source, DbError> {
        let is_operator: bool = only(self.query("select sendproof._is_operator()", args![]).await?)?.try_get(0)?;
        Ok(if is_operator && !self.is_witness { Source::Operator } else { Source::Witness })
    }

    /// In one transaction. The locks are taken in order, so that two calls cannot deadlock.
    pub async fn set_paused(&self, routes: &[String], paused: bool) -> Result<(), DbError> {
        let statement = "select sendproof.pause(route, $2) from (select unnest($1) as route order by 1) routes";
        self.write(statement, args![routes, paused]).await.map(drop)
    }

    /// Gives the number of open breakers.
    pub async fn probe(&self, route: &str) -> Result<i32, DbError> {
        Ok(only(self.write("select sendproof.probe($1)", args![route]).await?)?.try_get(0)?)
    }
}
