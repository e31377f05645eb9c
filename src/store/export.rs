//! Reading closed records for `audit export`. It follows `closings`, which has a row for each later step too.

use uuid::Uuid;

use super::Store;
use super::params::column;
use crate::database::DbError;
use crate::decision::Time;

const INTENTS: i64 = 1000;

/// A row of `closings`.
pub(crate) struct Closing {
    at: Time,
    number: i64,
    ids: Vec<Uuid>,
}

impl Store {
    /// Those behind `after`. Unless `with_exported`, only those that no export has had.
    pub async fn closings_to_export(
        &self,
        after: Option<&Closing>,
        until: Time,
        with_exported: bool,
    ) -> Result<Vec<Closing>, DbError> {
        let (at, number) = after.map_or((Time::UNIX_EPOCH, 0), |last| (last.at, last.number));
        let rows = self.query(sql!("list_closings"), args![at, number, until, with_exported, INTENTS]).await?;
        rows.iter()
            .map(|row| Ok(Closing { at: row.try_get(0)?, number: row.try_get(1)?, ids: row.try_get(2)? }))
            .collect()
    }

    /// Each as one line of JSON.
    pub async fn records_to_export(&self, closings: &[Closing]) -> Result<Vec<String>, DbError> {
        let ids: Vec<_> = closings.iter().flat_map(|closing| &closing.ids).copied().collect();
        let session = self.database.session().await?;
        session.mark_open();
        session
            .batch("begin read only; set local timezone = 'UTC'; set local enable_seqscan = off; set local jit = off")
            .await?;
        let rows = session.query(sql!("export_records"), args![ids, self.name()]).await?;
        session.batch("commit").await?;
        session.mark_idle();
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    pub async fn note_exported(&self, closings: &[Closing]) -> Result<(), DbError> {
        let (times, numbers) = (column(closings, |closing| closing.at), column(closings, |closing| closing.number));
        self.write("select sendproof.mark_exported($1, $2)", args![times, numbers]).await.map(drop)
    }
}
