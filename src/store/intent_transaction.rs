//! The one transaction in which our processes change intents: get a batch of records, decide, and write the batch.
//!
//! A record is either locked and read, or else remembered by a worker. A change to one that is only remembered is
//! written if its row has not moved, which spares the usual intent a lock and a second read.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use futures_util::try_join;
use tokio_postgres::Row;
use uuid::Uuid;

use super::params::{Args, column};
use super::records::{self, RecordRow, history_json};
use super::usual::{Usual, is_usual};
use super::{Store, only};
use crate::database::{DbError, Session};
use crate::decision::{Change, Changes, State, Time};
use crate::telemetry;

/// What to do about a row that another transaction has locked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Locking {
    Wait,
    Skip,
}

/// The route's lock. A pause takes it alone, and so do claims that depend on each other.
#[derive(Clone, Copy, Default)]
pub(crate) struct RouteLock<'a> {
    pub route: Option<&'a str>,
    pub alone: bool,
}

/// The arguments of `sendproof._note_batch`.
#[derive(Default)]
pub(crate) struct BatchNotes<'a> {
    pub route: &'a str,
    /// The batch's claim, when its attempts lapse, and their intents.
    pub claim: (i64, Time),
    pub claimed: Vec<Uuid>,
    pub ended_claims: &'a [(i64, Time)],
    pub finished_tickets: &'a [Uuid],
}

/// It dereferences to its [`Changes`]. Dropping it rolls back, at the price of its connection.
pub(crate) struct Transaction {
    pub(super) session: Session,
    database: Option<std::sync::Arc<str>>,
    changes: Changes,
    /// True from a restore or failover until it is dealt with.
    pub is_restore_pending: bool,
    /// Whether the route whose lock it has is paused, and whether any of its gates has something to remember.
    pub is_paused: bool,
    pub has_gates: bool,
    are_remembered_locked: bool,
    /// The changes of state that have been written, by route, for the metrics.
    moves: BTreeMap<String, BTreeMap<State, u64>>,
}

impl Deref for Transaction {
    type Target = Changes;

    fn deref(&self) -> &Changes {
        &self.changes
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Changes {
        &mut self.changes
    }
}

impl Store {
    pub async fn begin(&self) -> Result<Transaction, DbError> {
        self.begin_under(RouteLock::default()).await
    }

    pub async fn begin_under(&self, lock: RouteLock<'_>) -> Result<Transaction, DbError> {
        Ok(Transaction::begin_with(self, lock, None).await?.0)
    }

    pub async fn begin_locking(&self, ids: &[Uuid], locking: Locking) -> Result<Transaction, DbError> {
        let mut transaction = self.begin().await?;
        transaction.lock(ids, locking).await?;
        Ok(transaction)
    }
}

impl Transaction {
    /// Begins, and runs a first statement in the same round trip.
    pub(super) async fn begin_with(
        store: &Store,
        lock: RouteLock<'_>,
        first: Option<(&str, Args<'_>)>,
    ) -> Result<(Self, Vec<Row>), DbError> {
        let session = store.database.session().await?;
        session.mark_open();
        let actor = &*store.actor;
        let ((), started, rows) = try_join!(
            session.batch("begin isolation level read committed"),
            async {
                session.query("select * from sendproof._start($1, $2, $3)", args![actor, lock.route, lock.alone]).await
            },
            async { if let Some((sql, args)) = first { session.query(sql, args).await } else { Ok(Vec::new()) } },
        )?;
        let started = only(started)?;
        let transaction = Self {
            session,
            database: store.database.name.clone(),
            changes: Changes::new(started.try_get("now")?, started.try_get("owner")?),
            is_restore_pending: started.try_get("is_restore_pending")?,
            is_paused: started.try_get("is_paused")?,
            has_gates: started.try_get("has_gates")?,
            are_remembered_locked: false,
            moves: BTreeMap::new(),
        };
        Ok((transaction, rows))
    }

    /// Locks and reads these records.
    pub async fn lock(&mut self, ids: &[Uuid], locking: Locking) -> Result<(), DbError> {
        if ids.is_empty() {
            return Ok(());
        }
        let statement = records::select_from("sendproof._lock_records($1, $2)");
        for row in self.session.query(&statement, args![ids, locking == Locking::Wait]).await? {
            self.changes.add(records::read(&row)?, false);
        }
        Ok(())
    }

    /// Locks every remembered record, and reads those again that have moved.
    pub async fn lock_remembered(&mut self) -> Result<(), DbError> {
        self.are_remembered_locked = true;
        let moved = self.lock_unmoved(|_| true).await?;
        self.lock(&moved, Locking::Skip).await
    }

    /// Locks these remembered records. It forgets those that have moved or are locked, and gives their ids.
    async fn lock_unmoved(&mut self, is_wanted: impl Fn(&Change) -> bool) -> Result<Vec<Uuid>, DbError> {
        let mut wanted: Vec<_> =
            self.records.values().filter(|change| change.is_remembered && is_wanted(change)).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        wanted.sort_unstable_by_key(|change| change.record.id);
        let mut ids = column(&wanted, |change| change.record.id);
        let (seqs, times) = (column(&wanted, |change| change.stored.seq), column(&wanted, |change| change.stored.at));
        let rows = self.session.query("select sendproof._lock_known($1, $2, $3)", args![ids, seqs, times]).await?;
        let locked: foldhash::HashSet<_> = only(rows)?.try_get::<_, Vec<Uuid>>(0)?.into_iter().collect();
        ids.retain(|id| !locked.contains(id));
        for id in &ids {
            self.records.remove(id);
        }
        Ok(ids)
    }

    /// Locks the remembered records whose change is not a usual one. It drops the changes of those that have moved,
    /// and gives their ids.
    pub async fn lock_unusual(&mut self) -> Result<Vec<Uuid>, DbError> {
        let now = self.now;
        if self.are_remembered_locked {
            return Ok(Vec::new());
        }
        self.are_remembered_locked = true;
        self.lock_unmoved(|change| change.is_changed && !is_usual(change, now)).await
    }

    /// Writes what was decided and forgets the records, so that a long transaction stays small.
    pub async fn write(&mut self) -> Result<(), DbError> {
        self.write_then(None, None).await?;
        self.records.clear();
        Ok(())
    }

    pub async fn commit(mut self) -> Result<(), DbError> {
        self.commit_with(None).await.map(drop)
    }

    /// Rolls back after an error, which keeps the connection where dropping would not.
    pub async fn commit_if_ok<T, E: From<DbError>>(self, outcome: Result<T, E>) -> Result<T, E> {
        match outcome {
            Ok(_) => self.commit().await?,
            Err(_) => _ = self.roll_back().await,
        }
        outcome
    }

    /// Gives what was written. A remembered record that had moved is left out.
    pub async fn commit_batch(mut self, notes: &BatchNotes<'_>) -> Result<Changes, DbError> {
        self.commit_with(Some(notes)).await?;
        Ok(self.changes)
    }

    async fn commit_with(&mut self, notes: Option<&BatchNotes<'_>>) -> Result<(), DbError> {
        fail_point!("before_commit");
        self.write_then(notes, Some("commit")).await?;
        fail_point!("after_commit");
        self.session.mark_idle();
        telemetry::with_database(self.database.clone(), || {
            for (route, moves) in &self.moves {
                for (&state, &count) in moves {
                    telemetry::count_transitions(route, state, count);
                }
            }
        });
        Ok(())
    }

    pub async fn roll_back(self) -> Result<(), DbError> {
        self.session.batch("rollback").await?;
        self.session.mark_idle();
        Ok(())
    }

    /// One round trip. If a write fails, the server turns the `commit` behind it into a rollback.
    async fn write_then(&mut self, notes: Option<&BatchNotes<'_>>, last: Option<&str>) -> Result<(), DbError> {
        self.lock_unusual().await?;
        let mut changed: Vec<_> = self.records.values().filter(|change| change.is_changed).collect();
        // Neighbours in the indexes are then written together.
        changed.sort_unstable_by_key(|change| change.record.id);
        let (mut usual, mut others, mut notified) = (Usual::default(), Vec::new(), Vec::new());
        for change in changed {
            if is_usual(change, self.now) {
                usual.add(change);
                notified.extend(change.is_notified.then_some(change));
            } else {
                others.push(change);
            }
        }

        let session = &self.session;
        let (moved, ..) = try_join!(
            usual.write(session, self.now),
            self.write_in_full(&others),
            self.notify(&notified),
            self.note_batch(notes),
            async { if let Some(last) = last { session.batch(last).await } else { Ok(()) } },
        )?;
        for id in &moved {
            self.records.remove(id);
        }
        self.count_moves();
        Ok(())
    }

    async fn write_in_full(&self, changes: &[&Change]) -> Result<(), DbError> {
        if changes.is_empty() {
            return Ok(());
        }
        let rows = column(changes, |change| RecordRow::of(&change.record, self.now));
        let steps = changes.iter().flat_map(|change| change.steps.iter().map(|row| (change.record.id, row)));
        let steps: Vec<_> = steps.map(|(id, row)| history_json(id, row, &self.owner)).collect();
        let (rows, steps) = (tokio_postgres::types::Json(rows), tokio_postgres::types::Json(steps));
        self.session.query("select sendproof._write_json($1, $2)", args![rows, steps]).await.map(drop)
    }

    /// For usual changes. The full write notifies by itself.
    async fn notify(&self, changes: &[&Change]) -> Result<(), DbError> {
        if changes.is_empty() {
            return Ok(());
        }
        let (ids, seqs) =
            (column(changes, |change| change.record.id), column(changes, |change| change.record.last_step.seq));
        self.session.query("select sendproof._notify($1, $2)", args![ids, seqs]).await.map(drop)
    }

    async fn note_batch(&self, notes: Option<&BatchNotes<'_>>) -> Result<(), DbError> {
        let Some(BatchNotes { route, claim, claimed, ended_claims, finished_tickets }) = notes else { return Ok(()) };
        let (ended, lapses_at): (Vec<_>, Vec<_>) = ended_claims.iter().copied().unzip();
        let statement = "select sendproof._note_batch($1, $2, $3, $4, $5, $6, $7)";
        let args = args![*route, claim.0, claim.1, *claimed, ended, lapses_at, *finished_tickets];
        self.session.query(statement, args).await.map(drop)
    }

    fn count_moves(&mut self) {
        for Change { record, steps, is_known_route, .. } in self.changes.records.values() {
            let label = if *is_known_route { &record.route } else { telemetry::UNKNOWN_ROUTE };
            for row in steps.iter().filter(|row| row.state != row.was) {
                let moves = match self.moves.get_mut(label) {
                    Some(moves) => moves,
                    None => self.moves.entry(label.to_owned()).or_default(),
                };
                *moves.entry(row.state).or_default() += 1;
            }
        }
    }
}
