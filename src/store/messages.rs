//! What a worker reads and writes beside the records.

use std::collections::BTreeMap;

use bytes::Bytes;
use tokio_postgres::types::Json;
use uuid::Uuid;

use super::params::column;
use super::rows::{self, Columns};
use super::{Ledger, Store};
use crate::database::DbError;

/// The parts of an intent that never change.
pub(crate) struct Fetched {
    pub id: Uuid,
    pub destination: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Absent if it is larger than was asked for, or erased.
    pub payload: Option<Bytes>,
}

impl Store {
    pub async fn messages(&self, ids: &[Uuid], up_to_bytes: i32) -> Result<Vec<Fetched>, DbError> {
        let rows = self.query("select * from sendproof._messages($1, $2)", args![ids, up_to_bytes]).await?;
        let fetched = rows.iter().map(|row| {
            let mut columns = Columns::of(row);
            Ok(Fetched {
                id: columns.take()?,
                destination: columns.take()?,
                headers: columns.take::<Option<Json<_>>>()?.map(|json| json.0).unwrap_or_default(),
                payload: columns.take::<Option<&[u8]>>()?.map(Bytes::copy_from_slice),
            })
        });
        fetched.collect()
    }
}

impl Ledger {
    /// Tells a row that is only locked from one that is gone.
    pub async fn existing(&self, ids: &[Uuid]) -> Result<Vec<Uuid>, DbError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        rows::ids(&self.session.query("select id from sendproof.progress where id = any ($1)", args![ids]).await?)
    }

    pub async fn keep_excerpts(&self, excerpts: &[(Uuid, &str)]) -> Result<(), DbError> {
        if !excerpts.is_empty() {
            let (ids, texts) = (column(excerpts, |(id, _)| *id), column(excerpts, |(_, text)| *text));
            self.session.query(sql!("excerpts_upsert"), args![ids, texts]).await?;
        }
        Ok(())
    }
}
