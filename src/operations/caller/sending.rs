//! Sending as a token.

use std::collections::HashSet;

use super::{Caller, Right, own_or_named};
use crate::operations::Failure;
use crate::store::{Enqueued, Filter, Intent, OnConflict, Stored, Transaction};

impl Caller {
    /// A route's keys stand in the scope of its name. A key that a stranger takes there keeps the real event from
    /// being stored. This is asked before any key is looked at, so the answer tells nothing of which are taken.
    async fn need_no_other_routes_scope(&self, intents: &[Intent]) -> Result<(), Failure> {
        let scopes = intents.iter().filter(|intent| intent.key.is_some()).filter_map(|intent| intent.scope.as_ref());
        let beyond: HashSet<_> = scopes.filter(|scope| self.need_route(scope).is_err()).collect();
        if beyond.is_empty() {
            return Ok(());
        }
        // Other processes may serve routes that this one's configuration lacks.
        let registered = self.store()?.routes().await?;
        let mut routes = self.named_routes.iter().chain(registered.iter().map(|route| &route.name));
        if routes.any(|route| beyond.contains(route)) {
            return Err(Failure::Forbidden("this token may not take a key in another route's scope".into()));
        }
        Ok(())
    }

    /// Or a token could learn another's outcome from what becomes of its own intent.
    async fn need_sight_of_prerequisites(&self, intents: &[Intent]) -> Result<(), Failure> {
        let ids: Vec<_> = intents.iter().filter_map(|intent| intent.after).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let seen = self.store()?.targets(&self.confine(Filter { ids: ids.clone(), ..Filter::default() })?).await?;
        match ids.iter().find(|&&id| seen.iter().all(|target| target.id != id)) {
            Some(id) => Err(Failure::Invalid(format!("after names no intent: there is none with the id {id}"))),
            None => Ok(()),
        }
    }

    /// Stores all of them or none.
    pub async fn send(&self, mut intents: Vec<Intent>) -> Result<Vec<Enqueued>, Failure> {
        self.need(Right::Send)?;
        for intent in &mut intents {
            self.need_route(&intent.route)?;
            intent.sender = own_or_named("sender", &self.sender, intent.sender.take())?;
            intent.tenant = own_or_named("tenant", &self.tenant, intent.tenant.take())?;
            intent.scope = own_or_named("scope", &self.scope, intent.scope.take())?;
            if self.sender.is_some() {
                intent.sender_evidence.get_or_insert_with(|| format!("API token {}", self.name));
            }
        }
        self.need_no_other_routes_scope(&intents).await?;
        self.need_sight_of_prerequisites(&intents).await?;
        let transaction = self.store()?.begin().await?;
        let (mut answers, is_batch) = (Vec::with_capacity(intents.len()), intents.len() > 1);
        for (index, mut intent) in intents.into_iter().enumerate() {
            // The key may be another's, so nothing is done to its intent until that is known.
            let on_conflict = std::mem::replace(&mut intent.on_conflict, OnConflict::KeepFirst);
            let mut answer = transaction.enqueue(&intent).await.map_err(|error| match error.invalid_argument() {
                Some(why) if is_batch => Failure::Invalid(format!("intents[{index}]: {why}")),
                _ => error.into(),
            })?;
            let mut is_ours = self.owns(&transaction, answer).await?;
            if is_ours && answer.result == Stored::Conflict && on_conflict == OnConflict::Replace {
                transaction.replace_only(answer.id).await?;
                answer = transaction.enqueue(&Intent { on_conflict, ..intent }).await?;
                is_ours = self.owns(&transaction, answer).await?;
            }
            if !is_ours || (answer.result == Stored::Conflict && on_conflict == OnConflict::Error) {
                transaction.roll_back().await?;
                return Err(Failure::KeyTaken { index, first: is_ours.then_some(answer) });
            }
            answers.push(answer);
        }
        transaction.commit().await?;
        Ok(answers)
    }

    async fn owns(&self, transaction: &Transaction, answer: Enqueued) -> Result<bool, Failure> {
        if matches!(answer.result, Stored::New | Stored::Replaced) {
            return Ok(true);
        }
        let (route, sender, tenant) = transaction.origin(answer.id).await?;
        Ok(self.sees(&route, sender.as_deref(), tenant.as_deref()))
    }
}
