//! Acting on intents and routes as a token.

use uuid::Uuid;

use super::{Caller, Right};
use crate::operations::{self, Action, Choices, Failure, Guards, Report, Row, act};
use crate::store::{Filter, NamedApproval, Target};

impl Caller {
    /// Those that are legal now, and within the role.
    pub async fn choices(&self, id: Uuid) -> Result<Choices, Failure> {
        let mut choices = operations::choices::choices(&self.need_sight_of(id).await?, id).await?;
        choices.actions.retain(|action| self.may(action.right()));
        Ok(choices)
    }

    /// Acts on what a filter matches, which must name something. Ids go to [`Self::act_on`].
    pub async fn act(&self, filter: Filter, action: &Action, guards: Guards) -> Result<Report, Failure> {
        self.need(action.right())?;
        act::require_selection(&filter)?;
        let filter = if filter.ids.is_empty() { action.narrow(filter) } else { filter };
        let targets = self.databases.targets(&self.confine(filter)?).await?;
        act::act_on(&targets, action, guards, &|_, _| {}).await
    }

    /// Changes nothing if one of them does not exist. One with a `seq` is refused if it has moved since that step.
    pub async fn act_on(&self, targets: &[Target], action: &Action, guards: Guards) -> Result<Report, Failure> {
        self.need(action.right())?;
        let named = Filter { ids: targets.iter().map(|target| target.id).collect(), ..Filter::default() };
        act::require_selection(&named)?;
        let (located, unseen) = self.databases.locate(targets, self.confine(Filter::default())?).await?;
        if let Some(unseen) = unseen.first() {
            return Err(Failure::NotFound(unseen.id));
        }
        act::act_on(&located, action, guards, &|_, _| {}).await
    }

    /// How many of the targets this caller has already put through this action, as a form that is sent twice does.
    pub async fn count_done(&self, targets: &[Target], action: &Action) -> Result<usize, Failure> {
        let mut count = 0;
        for (store, targets) in self.databases.locate(targets, self.confine(Filter::default())?).await?.0 {
            count += store.own_steps(&targets).await?.iter().filter(|step| action.leaves(step)).count();
        }
        Ok(count)
    }

    pub fn is_actor(&self, owner: &str) -> bool {
        self.databases.stores().any(|store| store.is_actor(owner))
    }

    /// Resolves the rows of a provider's export: all of them, or none.
    pub async fn import(&self, rows: Vec<Row>, evidence: &str, guards: Guards) -> Result<Report, Failure> {
        rows.iter().try_for_each(|row| self.need(row.finding.right()))?;
        let targets: Vec<_> = rows.iter().map(|row| Target { id: row.id, seq: None }).collect();
        let unseen = self.databases.locate(&targets, self.confine(Filter::default())?).await?.1;
        if let Some(row) = unseen.first().and_then(|target| rows.iter().find(|row| row.id == target.id)) {
            return Err(Failure::Refused(format!(
                "{} of {} rows name no intent, so nothing was changed; the first is line {}",
                unseen.len(),
                rows.len(),
                row.line
            )));
        }
        operations::import(&self.databases, rows, evidence, guards, &|_, _| {}).await
    }

    pub async fn approve(&self, approval: &NamedApproval) -> Result<(), Failure> {
        self.need(Right::Approve).and(self.need_all_senders()).and(self.need_route(&approval.route))?;
        Ok(self.store()?.approve(approval).await?)
    }

    pub async fn probe(&self, route: &str, is_configured: bool) -> Result<i32, Failure> {
        self.need(Right::Operate).and(self.need_all_senders()).and(self.need_route(route))?;
        operations::probe(&self.databases, route, is_configured).await
    }

    pub async fn set_paused(&self, routes: &[String], paused: bool, configured: &[String]) -> Result<(), Failure> {
        self.need(Right::Operate).and(self.need_all_senders())?;
        routes.iter().try_for_each(|route| self.need_route(route))?;
        operations::set_paused(&self.databases, routes, paused, |route| configured.contains(route)).await
    }
}
