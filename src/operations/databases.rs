//! The databases that an operation covers: one, or several that are asked side by side.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Failure, Waiters};
use crate::store::{Filter, IntentView, Store, Target};

/// How long an overview waits for one of several databases to show that it is up.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

/// There is at least one.
#[derive(Clone)]
pub(crate) struct Databases(Arc<[(Store, Waiters)]>);

/// Intents to act on, by database.
pub(super) type Targets = Vec<(Store, Vec<Target>)>;

impl Databases {
    pub fn new(members: impl Iterator<Item = (Store, Waiters)>) -> Self {
        Self(members.collect())
    }

    /// For a command, whose waits share its connections and end with it.
    pub fn of(stores: impl IntoIterator<Item = Store>) -> Self {
        Self::new(stores.into_iter().map(|store| (store.clone(), Waiters::new(store, CancellationToken::new()))))
    }

    pub fn stores(&self) -> impl ExactSizeIterator<Item = &Store> {
        self.0.iter().map(|(store, _)| store)
    }

    pub fn acting_as(&self, actor: &str, is_witness: bool) -> Self {
        Self::new(self.0.iter().map(|(store, waiters)| {
            let mut store = store.acting_as(actor);
            store.is_witness = is_witness;
            (store, waiters.clone())
        }))
    }

    fn names(&self) -> String {
        self.stores().filter_map(Store::name).collect::<Vec<_>>().join(", ")
    }

    /// With no name, all of them.
    pub fn named(&self, name: Option<&str>) -> Result<Self, Failure> {
        let Some(name) = name else { return Ok(self.clone()) };
        let found = self.0.iter().find(|(store, _)| store.database().name.as_deref() == Some(name));
        found.map(|member| Self([member.clone()].into())).ok_or_else(|| {
            Failure::Invalid(match self.names() {
                none if none.is_empty() => "`database` is given, and the configuration has no [databases]".into(),
                names => format!("`database` must be one of {names}"),
            })
        })
    }

    /// For what cannot cover several.
    pub fn only(&self) -> Result<&Store, Failure> {
        match &*self.0 {
            [(store, _)] => Ok(store),
            _ => Err(Failure::Invalid(format!(
                "name a database, with --database or `database`: one of {}",
                self.names()
            ))),
        }
    }

    pub fn waiters(&self, store: &Store) -> &Waiters {
        let member = self.0.iter().find(|(own, _)| own.database().name == store.database().name);
        &member.unwrap_or(&self.0[0]).1
    }

    /// Gives the answers that have come, as soon as they are `enough`, so that a database which is down delays nothing
    /// that the others can settle. Otherwise any failure is the result.
    pub(super) async fn gather<T, F>(
        &self,
        ask: impl Fn(Store) -> F,
        enough: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>, Failure>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        if let [(store, _)] = &*self.0 {
            return Ok(vec![ask(store.clone()).await?]);
        }
        // In tasks of their own, since a query that is dropped midway costs its connection.
        let mut asked: FuturesUnordered<_> = self.stores().map(|store| tokio::spawn(ask(store.clone()))).collect();
        let (mut answers, mut failure) = (Vec::new(), None);
        while let Some(ended) = asked.next().await {
            match ended.unwrap_or_else(|failed| Err(Failure::Refused(failed.to_string()))) {
                Ok(answer) => answers.push(answer),
                Err(error) => failure = failure.or(Some(error)),
            }
            if enough(&answers) {
                return Ok(answers);
            }
        }
        failure.map_or(Ok(answers), Err)
    }

    /// Those that answer, and the names of the others. A lone database is not tried.
    pub async fn reachable(&self) -> Result<(Self, Vec<String>), Failure> {
        if self.0.len() == 1 {
            return Ok((self.clone(), Vec::new()));
        }
        let tries =
            self.stores().cloned().map(|store| timeout(ANSWER_WITHIN, tokio::spawn(async move { store.now().await })));
        let (mut up, mut down) = (Vec::new(), Vec::new());
        for (member, tried) in self.0.iter().zip(join_all(tries).await) {
            if matches!(tried, Ok(Ok(Ok(_)))) { up.push(member.clone()) } else { down.extend(member.0.name()) }
        }
        if up.is_empty() { Err(Failure::Unreachable(down)) } else { Ok((Self(up.into()), down)) }
    }

    /// Oldest first, from behind the id `after`.
    pub async fn list(&self, filter: &Filter, after: Option<Uuid>, limit: i64) -> Result<Vec<IntentView>, Failure> {
        let ask = |store: Store| {
            let filter = filter.clone();
            async move { Ok(store.list(&filter, after, limit).await?) }
        };
        let pages = self.gather(ask, |pages| has_all(filter, pages.iter().map(Vec::len))).await?;
        let mut intents: Vec<_> = pages.into_iter().flatten().collect();
        intents.sort_by_key(|intent| intent.id);
        intents.truncate(usize::try_from(limit).unwrap_or(usize::MAX));
        Ok(intents)
    }

    /// The database that has this intent. A lone one is not asked.
    pub async fn store_of(&self, id: Uuid) -> Result<Store, Failure> {
        if let Ok(store) = self.only() {
            return Ok(store.clone());
        }
        let found = self.targets(&Filter { ids: vec![id], ..Filter::default() }).await?.pop();
        found.map(|(store, _)| store).ok_or(Failure::NotFound(id))
    }

    /// It leaves out the databases that have none.
    pub(super) async fn targets(&self, filter: &Filter) -> Result<Targets, Failure> {
        let ask = |store: Store| {
            let filter = filter.clone();
            async move { Ok((store.clone(), store.targets(&filter).await?)) }
        };
        let mut found =
            self.gather(ask, |found| has_all(filter, found.iter().map(|(_, targets)| targets.len()))).await?;
        found.retain(|(_, targets)| !targets.is_empty());
        Ok(found)
    }

    /// Sorts these by database, keeping their steps. It gives apart those that no database has within `confined`.
    pub(super) async fn locate(&self, targets: &[Target], confined: Filter) -> Result<(Targets, Vec<Target>), Failure> {
        let (mut left, mut located) = (targets.to_vec(), Vec::new());
        if targets.is_empty() {
            return Ok((located, left));
        }
        for (store, found) in
            self.targets(&Filter { ids: targets.iter().map(|target| target.id).collect(), ..confined }).await?
        {
            let here: HashSet<_> = found.iter().map(|target| target.id).collect();
            located.push((store, left.extract_if(.., |target| here.contains(&target.id)).collect()));
        }
        Ok((located, left))
    }
}

/// Whether every id that the filter names has been found.
fn has_all(filter: &Filter, counts: impl Iterator<Item = usize>) -> bool {
    !filter.ids.is_empty() && counts.sum::<usize>() >= filter.ids.len()
}
